"""One process of one system, inside that system's environment. run.py starts it with JOB_FILE RESULT_FILE."""

import json
import subprocess
import sys
import time
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any

from systems import SYSTEMS, System


def probe(system: System, job: dict[str, Any]) -> dict[str, Any]:
    if job["load"] or not system.persists:
        for bank, turns in job["banks"].items():
            system.retain(bank, turns)
    answers: list[dict[str, Any]] = []
    for question in job["questions"]:
        started = time.perf_counter()
        turns = system.recall(question["bank"], question["text"], question["asked_at"])
        answers.append({"ms": 1000 * (time.perf_counter() - started), "turns": turns})
        if len(answers) == 1:
            first_recall_at = time.time()
        elif time.time() > job["deadline"]:
            break
    result = {
        "answers": answers,
        "first_recall_at": first_recall_at,
        "resident_mb": int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(system.pid())])) / 1024,
    }
    if job["fresh_turns"]:
        started = time.perf_counter()
        system.retain("fresh", job["fresh_turns"])
        result["retained_per_second"] = len(job["fresh_turns"]) / (time.perf_counter() - started)
    return result | {"missing": system.missing(), "versions": {x: version(x) for x in system.packages}}


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text("utf-8"))
    with closing(SYSTEMS[job["system"]](Path(job["store"]))) as system:
        result = probe(system, job)
    Path(sys.argv[2]).write_text(json.dumps(result), "utf-8")


if __name__ == "__main__":
    main()
