"""The same banks in a folder and on servers: recall's quality and cost, and what a bank takes up there.

python benchmarks/deployment.py LOCOMO_FOLDER

It starts a PostgreSQL and a Chroma server of its own, on loopback. Chroma's figures need Linux's /proc.
"""

import io
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import corpora
from measures import ask, options, percent, table

from hindsight_core import Hindsight
from hindsight_core.testing import HashEmbedder

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.servers import Chroma, Postgres, run_sql

BANKS, TURNS = 200, 100
_BYTES = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--only", nargs="+", default=["quality", "speed", "size"])
    arguments = parser.parse_args()
    banks = corpora.locomo(arguments.locomo, arguments.split)
    with Postgres(fsync=True) as postgres, Chroma() as chroma, ExitStack() as stack:
        if "size" in arguments.only:
            size(postgres, chroma, [item for bank in banks for item in bank.items])
        folder, urls = (
            stack.enter_context(TemporaryDirectory()),
            {"database_url": postgres.url(), "chroma_url": chroma.url},
        )
        embedded = stack.enter_context(Hindsight(folder, reranker=corpora.RERANKER))
        served = stack.enter_context(Hindsight(**urls, reranker=corpora.RERANKER))
        with corpora.open_store(arguments.cache, arguments.embedder, banks) as cached:
            for bank in banks:
                cached.banks.export(bank.bank_id, stream := io.BytesIO())
                for memory in (embedded, served):
                    memory.banks.import_(io.BytesIO(stream.getvalue()))
                    memory.flush()
        stores = {"embedded": embedded, "on servers": served}
        if "quality" in arguments.only:
            quality(stores, banks, arguments.budgets)
        if "speed" in arguments.only:
            speed(stores, banks[0])


def size(postgres: Postgres, chroma: Chroma, turns: list[dict[str, object]]) -> None:
    """With stand-in vectors that are as long as the default embedder's."""

    def taken() -> list[float]:
        process = Path("/proc", str(chroma.process.pid))
        return [
            float(run_sql(url, _BYTES)[0][0]) / 1e3,
            sum(file.stat().st_blocks * 512 for file in chroma.folder.rglob("*")) / 1e3,
            int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e3,
            len(os.listdir(process / "fd")),
        ]

    url = postgres.new_database()
    with Hindsight(database_url=url, chroma_url=chroma.new_database(), embedder=HashEmbedder(384)) as memory:
        before = taken()
        for number in range(BANKS):
            start = number * TURNS % (len(turns) - TURNS)
            memory.retain_batch(f"user {number}", turns[start : start + TURNS])
        memory.flush()
        each = [f"{(now - then) / BANKS:.0f}" for now, then in zip(taken(), before, strict=True)]
    head = ["PostgreSQL, kB", "Chroma's disk, kB", "Chroma's memory, kB", "Chroma's descriptors"]
    table([f"each of {BANKS} banks", *head], [[f"{TURNS} turns", *each]])


def quality(stores: dict[str, Hindsight], banks: list[corpora.Corpus], budgets: list[str]) -> None:
    rows = []
    for name, memory in stores.items():
        answers = (
            [x for bank in banks for x in ask(memory, bank, bank.questions, limit=10, budget=budget)]
            for budget in budgets
        )
        rows.append([name, *(percent(x.recall(10) for x in each) for each in answers)])
    table(["recall@10", *budgets], rows)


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
