"""This package and its peers, one after another, on the same turns and questions.

python benchmarks/peers/run.py LOCOMO_FOLDER WORK_FOLDER [--conversations 44] [--sample 40]
python benchmarks/peers/run.py LONGMEMEVAL_FOLDER WORK_FOLDER --longmemeval 16

WORK_FOLDER keeps the peers' environments and loaded stores, and gets results.json for report.py.
"""

import argparse
import hashlib
import json
import math
import os
import platform
import random
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import mean, median
from typing import Any

from environments import INSTALLS, QUIET, python_for
from postgres import postgres
from systems import EMBEDDER, RERANKER, SYSTEMS

sys.path.append(str(Path(__file__).parents[1]))
import corpora

Json = dict[str, Any]


class Bench:
    def __init__(self, work: Path, banks: list[corpora.Corpus], seed: int) -> None:
        self.work = work
        # A store holds absolute paths, so it is always used here and only kept elsewhere.
        self.live = work / "live"
        self.banks = {
            x.bank_id: [item | {"timestamp": item["timestamp"].isoformat()} for item in x.items]
            for x in banks
        }
        # An assistant's turns are many times as long.
        self.fresh_turns = 20 if banks[0].group == "longmemeval" else 100
        self.asked = [(bank, question) for bank in banks for question in bank.questions]
        random.Random(seed).shuffle(self.asked)

    def load(self, peer: str) -> None:
        """Fill the peer's store unless it is kept. Ours is always filled anew, as our code changes."""
        kept = self._kept(peer)
        python_for(peer, self.work)
        if kept.exists() and peer != "ours":
            return
        print(f"loading {peer}", flush=True)
        # Its last variant is the one that downloads every model.
        system = [x for x in SYSTEMS if peer_of(x) == peer][-1]
        with self._store(peer, None) as settings:
            self._probe(system, settings, 1, load=True)
        shutil.rmtree(kept, ignore_errors=True)
        kept.parent.mkdir(exist_ok=True)
        self.live.rename(kept)

    def measure(self, system: str, count: int, deadline: float) -> Json:
        load_average = os.getloadavg()[0]
        with self._store(peer_of(system), self._kept(peer_of(system))) as settings:
            settings["HF_HUB_OFFLINE"] = "1"
            # Two starts, so that nobody is charged for files that weren't in the page cache.
            first = self._probe(system, settings, 1)
            fresh = next(iter(self.banks.values()))[: self.fresh_turns]
            result = self._probe(system, settings, count, deadline=deadline, fresh_turns=fresh)
        answers = [
            {"ms": answer["ms"], **{f"at_{k}": share(answer["turns"][:k], x.evidence) for k in (10, 20)}}
            for answer, (_, x) in zip(result.pop("answers"), self.asked, strict=False)
        ]
        return result | {
            "first_recall_s": min(first["first_recall_s"], result["first_recall_s"]),
            "recall_at_10": mean(x["at_10"] for x in answers),
            "recall_at_20": mean(x["at_20"] for x in answers),
            "median_ms": median(x["ms"] for x in answers[1:]),
            "load_average": load_average,
            "answers": answers,
        }

    def _kept(self, peer: str) -> Path:
        made_from = repr((sorted(self.banks), EMBEDDER, INSTALLS.get(peer)))
        return self.work / "stores" / f"{peer}-{hashlib.sha256(made_from.encode()).hexdigest()[:8]}"

    @contextmanager
    def _store(self, peer: str, kept: Path | None) -> Iterator[dict[str, str]]:
        """A copy of the kept store, or an empty one, with the settings that lead to it."""
        shutil.rmtree(self.live, ignore_errors=True)
        if kept:
            subprocess.run(["cp", "-a", kept, self.live], check=True)  # copytree would lose the owner
        else:
            self.live.mkdir()
        with ExitStack() as stack:
            settings = {"FASTEMBED_CACHE_PATH": str(self.work / "fastembed")}
            if peer == "vectorize":
                environment = python_for(peer, self.work).parents[1]
                settings["HINDSIGHT_API_DATABASE_URL"] = stack.enter_context(postgres(environment, self.live))
            yield settings

    def _probe(self, system: str, settings: dict[str, str], count: int, **more: Any) -> Json:
        questions = [
            {"bank": bank.bank_id, "text": x.text, "asked_at": bank.asked_at.isoformat()}
            for bank, x in self.asked[:count]
        ]
        job = {"system": system, "store": str(self.live), "banks": self.banks, "questions": questions}
        job |= {"load": False, "deadline": math.inf, "fresh_turns": [], **more}
        job_file, result_file, log = (self.work / x for x in ("job.json", "probe.json", f"{system}.log"))
        job_file.write_text(json.dumps(job), "utf-8")
        command = [python_for(peer_of(system), self.work), Path(__file__).with_name("probe.py")]
        # The user's own settings could point a system at their real store.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("HINDSIGHT_", "MEM0_"))}
        # Without bytecode, every start would be charged for compiling its libraries.
        inherited.pop("PYTHONDONTWRITEBYTECODE", None)
        with log.open("w") as output:
            started = time.time()
            process = subprocess.Popen(
                [*command, job_file, result_file],
                cwd=self.work,
                env=inherited | QUIET | settings,
                stdout=output,
                stderr=output,
                process_group=0,
            )
            try:
                process.wait()
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # with any server that it left
        if process.returncode:
            sys.exit(f"{system} failed. See {log}")
        result: Json = json.loads(result_file.read_text("utf-8"))
        result["first_recall_s"] = result.pop("first_recall_at") - started
        return result


def peer_of(system: str) -> str:
    return system.partition("-")[0]


def share(turns: list[str], evidence: frozenset[str]) -> float:
    return len(evidence.intersection(turns)) / len(evidence)


def main() -> None:
    arguments = _arguments()
    # So that being terminated also stops the servers.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Terminated."))
    if arguments.longmemeval:
        banks = [corpora.longmemeval_pooled(arguments.folder, arguments.longmemeval)]
    else:
        banks = [x for x in corpora.locomo(arguments.folder, "report") if x.name in arguments.conversations]
    bench = Bench(arguments.work.resolve(), banks, arguments.seed)
    bench.work.mkdir(parents=True, exist_ok=True)
    chosen = [x for x in SYSTEMS if x in arguments.systems]
    for peer in dict.fromkeys(map(peer_of, chosen)):
        bench.load(peer)
    if arguments.load_only:
        return
    deadline = time.time() + 60 * arguments.minutes
    results: Json = {
        "data": "LongMemEval" if arguments.longmemeval else "LoCoMo",
        "conversations": [x.name for x in banks],
        "turns": sum(len(x.items) for x in banks),
        "seed": arguments.seed,
        "models": [EMBEDDER, RERANKER],
        "machine": f"{len(os.sched_getaffinity(0))} of {os.cpu_count()} {platform.machine()} cores, "
        f"Python {platform.python_version()}",
        "systems": {},
    }
    output = arguments.output or bench.work / "results.json"
    for system in chosen:
        started = time.time()
        sampled = system == "vectorize" or arguments.sample_all
        result = bench.measure(system, arguments.sample if sampled else len(bench.asked), deadline)
        results["systems"][system] = result
        output.write_text(json.dumps(results, indent=1), "utf-8")
        print(
            f"{system}: {len(result['answers'])} questions, {time.time() - started:.0f} s in all", flush=True
        )
    print(f"wrote {output}")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("folder", type=Path)
    add("work", type=Path)
    add("--conversations", nargs="+", choices=corpora.HALVES["report"], default=["44"])
    add("--longmemeval", type=int, metavar="QUESTIONS", help="pool these questions' conversations")
    add("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    add("--sample", type=int, default=40, help="questions for Vectorize's Hindsight; the rest get all")
    add("--sample-all", action="store_true", help="give every system only the sample")
    add("--seed", type=int, default=0)
    add("--minutes", type=float, default=math.inf, help="cut the questions short this long after loading")
    add("--load-only", action="store_true")
    add("--output", type=Path)
    arguments = parser.parse_args()
    if arguments.sample < 2:
        parser.error("--sample must be at least 2, as the first question only times the start")
    if arguments.work.resolve().is_relative_to(Path(__file__).resolve().parents[2]):
        parser.error("the work folder must be outside the repository, as it will hold the data's text")
    return arguments


if __name__ == "__main__":
    main()
