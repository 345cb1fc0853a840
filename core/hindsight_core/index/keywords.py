"""Postings for BM25."""

from array import array
from bisect import bisect_left
from collections import Counter

import numpy as np
from numpy.typing import NDArray


class Postings:
    """For each term, the rows that hold it and how often."""

    def __init__(self) -> None:
        # Row and count alternate in one array, which halves the objects kept per term.
        self._by_term: dict[str, array[int]] = {}
        # For each row, the terms that no earlier live row holds.
        self._introduced: dict[int, list[str]] = {}

    def add(self, row: int, terms: list[str]) -> int:
        """Index a row, and say how many of its terms are new to the bank."""
        new = []
        for term, count in Counter(terms).items():
            if (pairs := self._by_term.get(term)) is None:
                pairs = self._by_term[term] = array("i")
                new.append(term)
            pairs.append(row)
            pairs.append(count)
        if new:
            self._introduced[row] = new
        return len(new)

    def drop(self, row: int, alive: NDArray[np.bool_]) -> list[int]:
        """For each term that a dead row introduced, the row that now does, as if it had never been there."""
        heirs = []
        for term in self._introduced.pop(row, ()):
            if heir := next((other for other in self._by_term[term][::2] if alive[other]), 0):
                self._introduced.setdefault(heir, []).append(term)
                heirs.append(heir)
            else:
                del self._by_term[term]
        return heirs

    def also(self, row: int, terms: list[str]) -> None:
        """Index an earlier row under those of these known terms that it lacks."""
        for term in set(terms):
            pairs = self._by_term[term]
            place = 2 * bisect_left(range(len(pairs) // 2), row, key=lambda at: pairs[2 * at])
            if place == len(pairs) or pairs[place] != row:
                pairs[place:place] = array("i", (row, 1))

    def of(self, term: str) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Rows in rising order, dead ones included, and the term's count in each."""
        pairs = np.array(self._by_term.get(term, ()), dtype=np.int32)
        return pairs[0::2], pairs[1::2]
