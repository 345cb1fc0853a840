"""Postings for BM25."""

from array import array
from collections import Counter

import numpy as np
from numpy.typing import NDArray


class Postings:
    """For each term, the rows that hold it and how often."""

    def __init__(self) -> None:
        # Row and count alternate in one array, which halves the objects kept per term.
        self._by_term: dict[str, array[int]] = {}

    def add(self, row: int, terms: list[str]) -> int:
        """Index a row, and say how many of its terms are new to the bank."""
        known = len(self._by_term)
        for term, count in Counter(terms).items():
            if (pairs := self._by_term.get(term)) is None:
                pairs = self._by_term[term] = array("i")
            pairs.append(row)
            pairs.append(count)
        return len(self._by_term) - known

    def of(self, term: str) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Rows in rising order, dead ones included, and the term's count in each."""
        pairs = np.array(self._by_term.get(term, ()), dtype=np.int32)
        return pairs[0::2], pairs[1::2]
