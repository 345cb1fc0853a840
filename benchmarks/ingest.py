"""Peak memory of ingesting a generated ChatGPT export.

    python -m benchmarks.ingest [MEGABYTES ...]

Most of an export's bulk is search results, metadata and abandoned branches, as here. Each run has a
process of its own, and a hashing embedder. The second of each size adds nothing, so it shows reading alone.
"""

import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

_WORDS = ["budget", "garden", "train", "lease", "recipe", "invoice", "holiday", "meeting", "piano", "roof"]
_TURNS = 6


def conversation(number: int, chance: random.Random) -> dict[str, Any]:
    def node(parent: str, role: str, words: int, results: int) -> dict[str, Any]:
        found = [{"url": f"https://example.org/{n}", "snippet": "lorem ipsum " * 30} for n in range(results)]
        message = {
            "author": {"role": role},
            "create_time": 1_700_000_000 + 3600 * number,
            "content": {"content_type": "text", "parts": [" ".join(chance.choices(_WORDS, k=words))]},
            "metadata": {"search_result_groups": found},
        }
        return {"parent": parent, "message": message}

    mapping, last = {"root": {"parent": None, "message": None}}, "root"
    for turn in range(_TURNS):
        role = "assistant" if turn % 2 else "user"
        mapping[f"abandoned-{turn}"] = node(last, role, 400, 10)
        mapping[f"turn-{turn}"] = node(last, role, 25, 30)
        last = f"turn-{turn}"
    return {"id": str(number), "title": f"Chat {number}", "mapping": mapping, "current_node": last}


def generate(path: Path, megabytes: int) -> None:
    chance, number = random.Random(0), 0
    with path.open("w") as file:
        while file.tell() < megabytes * 1e6:
            file.write(("," if number else "[") + json.dumps(conversation(number, chance)))
            number += 1
        file.write("]")


def peak_megabytes() -> int:
    return round(
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    )


def measure(path: Path) -> None:
    from hindsight_core import Hindsight, ingest_files
    from hindsight_core.testing import HashEmbedder

    with Hindsight(path.with_name("store"), embedder=HashEmbedder(), reranker=None, llm=False) as memory:
        start = time.perf_counter()
        report = ingest_files(memory, "bank", path)
        seconds = time.perf_counter() - start
    assert not report.problems, report.problems
    size = path.stat().st_size / 1e6
    print(f"{size:.0f} MB: {report.memories_added:,} added, {seconds:.0f} s, peak {peak_megabytes()} MB")


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["--measure"]:
        measure(Path(arguments[1]))
        return
    for megabytes in map(int, arguments or ["10", "100"]):
        with tempfile.TemporaryDirectory() as folder:
            generate(path := Path(folder) / "conversations.json", megabytes)
            for _ in range(2):
                subprocess.run([sys.executable, "-m", "benchmarks.ingest", "--measure", path], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
