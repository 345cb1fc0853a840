"""Recall's quality through the public API, and the tables that the benchmarks print."""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

from corpora import Asked, Corpus
from remembering import CACHE

from hindsight_core import Hindsight
from hindsight_core.providers.local import DEFAULT_EMBEDDER
from hindsight_core.recall.floor import AUTOMATIC_FLOOR

FLOORS = (AUTOMATIC_FLOOR, 0.3)


@dataclass(frozen=True)
class Answer:
    asked: Asked
    # Each result's document and score.
    results: list[tuple[str | None, float]]

    def recall(self, k: int, floor: float = 0) -> float:
        found = {document for document, score in self.results[:k] if score >= floor}
        return len(found & self.asked.evidence) / len(self.asked.evidence)

    def is_empty(self, floor: float) -> bool:
        return all(score < floor for _, score in self.results)


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--split", choices=("report", "fit"), default="report")
    parser.add_argument("--budgets", nargs="+", choices=("low", "mid", "high"), default=["low", "mid"])
    parser.add_argument("--embedder", default=DEFAULT_EMBEDDER, help='a hub name, or "hash"')
    parser.add_argument("--cache", type=Path, default=CACHE)
    return parser


def ask(memory: Hindsight, corpus: Corpus, questions: Iterable[Asked], **arguments: Any) -> list[Answer]:
    bank_id = corpus.bank_id
    arguments |= {"types": ["world", "experience"], "query_timestamp": corpus.asked_at}
    return [
        Answer(asked, [(x.document_id, x.score) for x in memory.recall(bank_id, asked.text, **arguments)])
        for asked in questions
    ]


def unanswerable(texts: Iterable[str]) -> list[Asked]:
    return [Asked(text, frozenset(), "off-topic") for text in texts]


def percent(values: Iterable[float]) -> str:
    return f"{100 * mean(map(float, values)):.1f}"


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n|", " | ".join(head), "|\n" + "|---" * len(head) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
