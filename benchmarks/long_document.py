"""Recall within one long text, retained whole. A result is right if it holds the question's phrase.

python benchmarks/long_document.py
"""

import json
from datetime import UTC, datetime

import corpora
from corpora import DATA, Corpus
from measures import options, percent, table


def main() -> None:
    arguments = options(__doc__).parse_args()
    text = (DATA / "handbook.md").read_text("utf-8")
    questions = json.loads((DATA / "handbook_questions.json").read_text("utf-8"))
    bank = Corpus(
        "handbook", "document", [{"content": text, "timestamp": datetime(2025, 3, 1, tzinfo=UTC)}], []
    )
    rows = []
    with corpora.open_store(arguments.cache, arguments.embedder, [bank]) as memory:
        passages = len(
            memory.recall(bank.bank_id, "station", budget="low", max_tokens=10**6, types=["world"])
        )
        for budget in arguments.budgets:
            hits = [
                [phrase in x.text for x in memory.recall(bank.bank_id, asked, limit=10, budget=budget)]
                for asked, phrase in questions
            ]
            rows.append([budget, *(percent(any(x[:k]) for x in hits) for k in (1, 3, 10))])
    table([f"{len(questions)} questions, {passages} passages", "top 1", "top 3", "top 10"], rows)


if __name__ == "__main__":
    main()
