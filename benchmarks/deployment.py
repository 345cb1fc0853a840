"""The same banks in a folder and on servers: recall's quality and cost, and what a bank takes up there.

python -m tests.support.servers python benchmarks/deployment.py LOCOMO_FOLDER

The first part starts an empty PostgreSQL and Chroma, and names them in the environment.
"""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import corpora
import psycopg
from measures import ask, percent, table

from hindsight_core import Hindsight

BUDGETS = ("low", "mid")
_BYTES = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("locomo", type=Path)
    banks = corpora.locomo(parser.parse_args().locomo, "report")
    with (
        TemporaryDirectory() as folder,
        Hindsight(folder, database_url=False) as embedded,
        Hindsight() as served,
    ):
        if served.path is not None or served.banks.list():
            parser.error("HINDSIGHT_MEMORY_DATABASE_URL must name an empty database")
        stores = {"embedded": embedded, "on servers": served}
        for memory in stores.values():
            for bank in banks:
                memory.retain_batch(bank.bank_id, bank.items)
            memory.flush()
        size(sum(len(bank.items) for bank in banks))
        quality(stores, banks)
        speed(stores, banks[0])


def size(turns: int) -> None:
    with psycopg.connect(os.environ["HINDSIGHT_MEMORY_DATABASE_URL"], autocommit=True) as connection:
        connection.execute("VACUUM")
        (stored,) = connection.execute(_BYTES).fetchone()
    table(["turns", "kB a turn in PostgreSQL, with indexes"], [[turns, f"{stored / turns / 1000:.1f}"]])


def quality(stores: dict[str, Hindsight], banks: list[corpora.Corpus]) -> None:
    rows = []
    for name, memory in stores.items():
        answers = (
            [x for bank in banks for x in ask(memory, bank, bank.questions, limit=10, budget=budget)]
            for budget in BUDGETS
        )
        rows.append([name, *(percent(x.recall(10) for x in each) for each in answers)])
    table(["recall@10", *BUDGETS], rows)


def speed(stores: dict[str, Hindsight], bank: corpora.Corpus) -> None:
    """The stores take turns, so that both meet the same load."""
    bank_id, texts = bank.bank_id, [x.text for x in bank.questions]
    for memory in stores.values():
        memory.recall(bank_id, texts[0], budget="low")
        memory.flush()
        served_by = (
            memory.recall(bank_id, texts[0], budget="low", trace=True).trace.arms["semantic"].served_by
        )
        assert served_by.get("chroma"), served_by
    calls: dict[str, Callable[[Hindsight, str], object]] = {
        "`recall`, `low`": lambda memory, text: memory.recall(bank_id, text, limit=10, budget="low"),
        "`recall`, `mid`": lambda memory, text: memory.recall(bank_id, text, limit=10),
        "`retain`": lambda memory, text: memory.retain(bank_id, text),
    }
    rows = []
    for name, call in calls.items():
        pairs = [[_timed(call, memory, text) for memory in stores.values()] for text in texts]
        here, there = map(median, zip(*pairs, strict=True))
        rows.append([name, f"{here:.1f}", f"{there:.1f}", f"{there / here:.2f}"])
    table(["median ms", *stores, "ratio"], rows)


def _timed(call: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    call(*arguments)
    return 1000 * (time.perf_counter() - started)


if __name__ == "__main__":
    main()
