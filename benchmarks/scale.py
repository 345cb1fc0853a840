"""Speed and memory as a bank grows, over many banks, from a cold start and on several threads.

python benchmarks/scale.py LOCOMO_FOLDER WORK_FOLDER

Stores are built once in WORK_FOLDER, and each measure runs in a process of its own. filler.py says how
they are filled. Queries and the timed writes use the real embedder. Memory figures need Linux's /proc.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from corpora import locomo
from filler import Filler
from measures import table

from hindsight_core import Hindsight
from hindsight_core.providers.local import LocalEmbedder

SIZES = (1_000, 10_000, 100_000)
BANKS = 1_000
_COLD = """
import sys
from hindsight_core import Hindsight
memory = Hindsight(sys.argv[1])
assert memory.recall("b", "What did they do last weekend?", limit=10, budget=sys.argv[2])
print(flush=True)
"""


def build(work: Path, turns: list[dict[str, Any]], conversation: list[dict[str, Any]]) -> None:
    if (work / "built").exists():
        return
    filler = Filler(turns)
    with Hindsight(work / "locomo") as memory:
        memory.retain_batch("b", conversation)
        memory.flush()
    plans = {str(size): {"b": size} for size in SIZES} | {"banks": {f"u{n}": 50 for n in range(BANKS)}}
    for name, sizes in plans.items():
        filler.fill(work / name, sizes)
        print("built", name, file=sys.stderr)
    (work / "built").touch()


def timed(call: Callable[..., object], *arguments: object, **keywords: object) -> float:
    started = time.perf_counter()
    call(*arguments, **keywords)
    return 1000 * (time.perf_counter() - started)


def process() -> dict[str, int]:
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return {
        "peak MB": int(status["VmHWM"].split()[0]) // 1024,
        "threads": int(status["Threads"]),
        "descriptors": len(os.listdir("/proc/self/fd")),
    }


def warmed(memory: Hindsight, question: str) -> Hindsight:
    memory.recall("b", question, budget="low")
    memory.flush()
    return memory


def latency(work: Path, questions: list[str], turns: list[dict[str, Any]]) -> None:
    """The sizes take turns, so that all meet the same load."""
    times: dict[int, list[list[float]]] = {size: [] for size in SIZES}
    with ExitStack() as stack:
        stores = {
            size: warmed(stack.enter_context(Hindsight(work / str(size))), questions[0]) for size in SIZES
        }
        for question, turn in zip(questions[:60], turns, strict=False):
            for size, memory in stores.items():
                settled = timed(memory.recall, "b", question, limit=10, budget="low")
                written = timed(
                    memory.retain, "b", turn["content"], speaker=turn["speaker"], session_id="new"
                )
                times[size].append(
                    [settled, written, timed(memory.recall, "b", question, limit=10, budget="low")]
                )
    medians = {size: np.median(rows, axis=0) for size, rows in times.items()}
    rows = [
        [f"{size:,}", *(f"{x:.1f} ({x / y:.2f}×)" for x, y in zip(ms, medians[SIZES[0]], strict=True))]
        for size, ms in medians.items()
    ]
    table(["memories", "recall at `low`, ms", "retain, ms", "recall right after it, ms"], rows)


def footprint(store: Path, questions: list[str]) -> dict[str, Any]:
    with Hindsight(store) as memory:
        warmed(memory, questions[0])
        for question in questions[:20]:
            memory.recall("b", question)
        return process() | {"disk MB": round(sum(x.stat().st_size for x in store.rglob("*")) / 1e6)}


def visit(store: Path, questions: list[str]) -> dict[str, Any]:
    with Hindsight(store) as memory:
        figures, times = {}, []
        for number in range(BANKS):
            times.append(
                timed(memory.recall, f"u{number}", questions[number % len(questions)], limit=10, budget="low")
            )
            if number + 1 in (100, BANKS):
                memory.recall(f"u{number}", questions[0])
                memory.flush()
                figures[str(number + 1)] = process() | {"first recall of a bank, ms": round(median(times), 1)}
        return figures


def cold(store: Path, budget: str) -> float:
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", _COLD, store, budget], stdout=subprocess.PIPE) as child:
        assert child.stdout and child.stdout.readline()
        return time.perf_counter() - started


def threads(store: Path, questions: list[str]) -> None:
    rows = []
    with Hindsight(store) as memory:
        warmed(memory, questions[0])
        for budget, asked in (("low", questions * 2), ("mid", questions[:40])):
            rates = []
            for count in (1, 8):
                with ThreadPoolExecutor(count) as pool:
                    calls = (pool.submit(memory.recall, "b", x, limit=10, budget=budget) for x in asked)
                    rates.append(
                        1000 * len(asked) / timed(lambda calls: [x.result() for x in list(calls)], calls)
                    )
            rows.append([budget, *(f"{rate:.0f}" for rate in rates)])
    table(["recalls a second", "1 thread", "8 threads"], rows)


def bulk(turns: list[dict[str, Any]]) -> None:
    embedder, texts = LocalEmbedder(), [f"{x['speaker']}: {x['content']}" for x in turns]
    items = [{name: x[name] for name in ("content", "speaker", "timestamp", "session_id")} for x in turns]
    with TemporaryDirectory() as folder, Hindsight(folder) as memory:
        memory.retain("warm-up", texts[0])
        memory.flush()
        alone = timed(embedder.embed_passages, texts)
        whole = timed(memory.retain_batch, "b", items) + timed(memory.flush)
    rates = [f"{1000 * len(turns) / ms:.0f}" for ms in (alone, whole)]
    table(
        ["turns", "embedded a second", "retained and indexed a second", "share"],
        [[len(turns), *rates, f"{alone / whole:.0%}"]],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", nargs="*", default=["latency", "memory", "cold", "threads", "bulk"])
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    corpora, work = locomo(arguments.locomo, "report"), arguments.work
    turns, questions = [x for corpus in corpora for x in corpus.items], [x.text for x in corpora[0].questions]
    if arguments.child:
        print(
            json.dumps(
                (visit if arguments.child == "banks" else footprint)(work / arguments.child, questions)
            )
        )
        return

    def in_child(name: str) -> dict[str, Any]:
        command = [sys.executable, __file__, arguments.locomo, work, "--child", name]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    build(work, turns, corpora[0].items)
    if "latency" in arguments.only:
        latency(work, questions, turns)
    if "memory" in arguments.only:
        found = {name: in_child(name) for name in ("locomo", *map(str, SIZES))}
        table(["bank", *found["locomo"]], [[name, *figures.values()] for name, figures in found.items()])
        found = in_child("banks")
        table(
            ["banks visited", *found["100"]], [[name, *figures.values()] for name, figures in found.items()]
        )
    if "cold" in arguments.only:
        stores = ("locomo", str(SIZES[-1]))
        rows = [
            [x, *(f"{median(cold(work / x, budget) for _ in range(3)):.2f}" for budget in ("low", "mid"))]
            for x in stores
        ]
        table(["seconds from a new process to its first recall", "`low`", "`mid`"], rows)
    if "threads" in arguments.only:
        threads(work / "locomo", questions)
    if "bulk" in arguments.only:
        bulk(turns[:2000])


if __name__ == "__main__":
    main()
