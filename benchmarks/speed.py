"""CPU time and memory as ratios: against the first release, against bare Chroma, and as a bank grows.

python benchmarks/speed.py LOCOMO_FOLDER LONGMEMEVAL_FOLDER FIRST_RELEASE_CHECKOUT WORK_FOLDER

Each figure comes from a new process on one core, and the things compared take turns. Stores and results are
kept in WORK_FOLDER, so a run that was stopped goes on. Delete results.json there to measure again, and the
whole folder after a change to the heads' weights. filler.py says how large banks are filled. Needs Linux.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

from corpora import locomo, longmemeval
from filler import Filler
from measures import table

import hindsight_core

PROBE = Path(__file__).with_name("speed_probe.py")
SMALL, PROFILE_LINES = 1_000, 5_000
Figures = dict[str, dict[str, float]]


class Run:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.work = arguments, arguments.work.absolute()
        self.work.mkdir(parents=True, exist_ok=True)
        self.code = {
            "now": Path(hindsight_core.__file__).parents[1],
            "first": arguments.first_release / "core",
        }
        self.corpora = locomo(arguments.locomo, "report")
        self.questions = [asked.text for asked in self.corpora[0].questions[: arguments.questions]]
        self._file = self.work / "results.json"
        self._results = json.loads(self._file.read_text("utf-8")) if self._file.exists() else {}

    @cached_property
    def filler(self) -> Filler:
        return Filler([item for corpus in self.corpora for item in corpus.items])

    def once(self, name: str, measure: Callable[[], Any]) -> Any:
        """What `measure` returns, or returned in an earlier run."""
        if name not in self._results:
            self._results[name] = measure()
            self._file.with_suffix(".new").write_text(json.dumps(self._results, indent=1), "utf-8")
            self._file.with_suffix(".new").replace(self._file)
        return self._results[name]

    def probe(self, measure: str, release: str, store: Path, given: object) -> dict[str, float]:
        (file := self.work / "input.json").write_text(json.dumps(given, default=str), "utf-8")
        environment = os.environ | {"PYTHONPATH": str(self.code[release])}
        command = [sys.executable, PROBE, measure, store, file]
        return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)

    def by_turns(self, measure: str, sides: dict[str, tuple[str, Path]], rounds: int) -> Figures:
        """For each side, which is a release and a store, the median of each of the probe's figures."""

        def measured() -> Figures:
            taken = [
                {side: self.probe(measure, *where, self.questions) for side, where in sides.items()}
                for _ in range(rounds)
            ]
            return {
                side: {key: median(one[side][key] for one in taken) for key in taken[0][side]}
                for side in sides
            }

        return self.once(" ".join([measure, *(store.name for _, store in sides.values())]), measured)

    def ingested(self, name: str, release: str, items: list[dict[str, Any]]) -> tuple[Path, float]:
        """A store of the items, and the seconds of CPU that it took."""
        store = self.work / f"{name}-{release}"

        def ingest() -> float:
            shutil.rmtree(store, ignore_errors=True)
            return self.probe("ingest", release, store, items)["s"]

        return store, self.once(f"ingest {store.name}", ingest)

    def in_both(self, name: str, items: list[dict[str, Any]]) -> dict[str, tuple[str, Path]]:
        return {release: (release, self.ingested(name, release, items)[0]) for release in self.code}

    def filled(self, size: int) -> tuple[str, Path]:
        """A store of that size, which one process has recalled from."""
        store = self.work / str(size)
        self.once(f"fill {size}", lambda: self.filler.fill(store, {"b": size}))
        self.once(f"very first recall {size}", lambda: self.probe("first_recall", "now", store, []))
        return "now", store


def row(what: str, ours: float, theirs: float, target: str = "") -> list[str]:
    return [what, f"{ours:,.2f}", f"{theirs:,.2f}", f"{ours / theirs:.2f}", target]


def recall(run: Run) -> list[list[str]]:
    sides = run.in_both("locomo", run.corpora[0].items)
    now, first = run.by_turns("warm", sides, 2).values()
    beside = run.by_turns("beside_chroma", {"now": sides["now"]}, 3)["now"]
    return [
        row("default recall / first release's, ms", now["default"], first["default"], "0.25"),
        row("`Binding.context` / first release's, ms", now["context"], first["context"]),
        row("recall at `low` / bare Chroma, ms", beside["low"], beside["bare"], "2"),
        row("peak memory with a LoCoMo bank / first release's, MB", now["MB"], first["MB"], "300 MB"),
    ]


def cold(run: Run) -> list[list[str]]:
    sides = run.in_both("locomo", run.corpora[0].items)
    recalled, embedded = (run.by_turns(name, sides, 5) for name in ("first_recall", "first_embedding"))
    return [
        row("first recall / first release's, s", recalled["now"]["s"], recalled["first"]["s"], "0.6"),
        row("first embedding / first release's, s", embedded["now"]["s"], embedded["first"]["s"]),
    ]


def ingest(run: Run) -> list[list[str]]:
    histories = longmemeval(run.arguments.longmemeval, "fit")[: run.arguments.histories]
    rows = []
    for name, corpora, target in (("LongMemEval", histories, "0.4"), ("LoCoMo", run.corpora[:1], "")):
        names = [corpus.name if target else "locomo" for corpus in corpora]
        taken = [
            [run.ingested(store, release, corpus.items)[1] for release in run.code]
            for store, corpus in zip(names, corpora, strict=True)
        ]
        rows.append(
            row(f"taking in {name} / first release's, s", *map(sum, zip(*taken, strict=True)), target)
        )
    return rows


def lasting_statements() -> list[dict[str, Any]]:
    """Distinct things that a user says of themselves, one an hour."""
    openings = ("I love", "I collect", "I can't stand", "I always buy", "My sister makes", "I'm allergic to")
    kinds = ["red", "old", "tiny", "Danish", "woollen", "cheap", "striped", "handmade", "heavy", "scented"]
    things = ["hats", "clocks", "rugs", "candles", "boots", "stamps", "teapots", "kites", "soaps", "lamps"]
    places = ["Ghent", "Oslo", "Turin", "Lyon", "Porto", "Graz", "Cork", "Riga", "Bern", "Split"]
    start = datetime(2025, 1, 1, tzinfo=UTC)
    return [
        {
            "content": f"{opening} {kind} {thing} from {place}.",
            "role": "user",
            "session_id": str(number // 10),
        }
        | {"timestamp": start + timedelta(hours=number)}
        for number, (place, kind, thing, opening) in enumerate(product(places, kinds, things, openings))
        if number < PROFILE_LINES
    ]


def profile(run: Run) -> list[list[str]]:
    now, first = run.by_turns("warm", run.in_both("profile", lasting_statements()), 1).values()
    what = f"`Binding.context` with {PROFILE_LINES:,} lasting statements / first release's, ms"
    return [row(what, now["context"], first["context"])]


def scale(run: Run) -> list[list[str]]:
    rows = []
    for size in run.arguments.sizes:
        sides = {"large": run.filled(size), "small": run.filled(SMALL)}
        (large, small), started = (
            run.by_turns("warm", sides, 3).values(),
            run.by_turns("first_recall", sides, 3),
        )
        of = f"on {size:,} / on {SMALL:,}"
        rows += [
            row(f"recall at `low` {of}, ms", large["low"], small["low"], "3 at a million"),
            row(f"peak memory {of}, MB", large["MB"], small["MB"], "3 GB at a million"),
            row(f"first recall {of}, s", started["large"]["s"], started["small"]["s"], "2 at 100,000"),
        ]
    return rows


PARTS = {part.__name__: part for part in (recall, cold, ingest, profile, scale)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("locomo", "longmemeval", "first_release", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sizes", nargs="+", type=int, default=[100_000])
    parser.add_argument("--questions", type=int, default=30)
    parser.add_argument("--histories", type=int, default=1, help="of LongMemEval")
    run = Run(parser.parse_args())
    rows = (one for name in run.arguments.only for one in PARTS[name](run))
    table(["measure", "this", "that", "ratio", "target"], rows)


if __name__ == "__main__":
    main()
