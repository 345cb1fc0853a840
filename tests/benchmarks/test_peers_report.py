"""The report on the peers, from invented results."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

REPORT = Path(__file__).parents[2] / "benchmarks" / "peers" / "report.py"
PAGE = "Before\n<!-- LoCoMo results -->\nstale\n<!-- end of results -->\nAfter\n"


def system(ms: list[float], found: list[float], start: float) -> dict[str, Any]:
    return {
        "answers": [{"ms": a, "at_10": b, "at_20": b} for a, b in zip(ms, found, strict=True)],
        "first_recall_s": start,
        "retained_per_second": 10,
        "resident_mb": 100,
        "load_average": 1,
        "missing": [],
        "versions": {"package": "1.0"},
    }


def report(folder: Path) -> subprocess.CompletedProcess[str]:
    systems = {
        "ours-mid": system([900, 100, 500, 500], [1, 1, 0, 0], 2),
        "vectorize": system([9000, 4000], [1, 0], 40),
    }
    results = {"conversations": ["1"], "turns": 9, "seed": 0, "machine": "invented", "systems": systems}
    (folder / "results.json").write_text(json.dumps(results | {"data": "LoCoMo"}))
    command = [sys.executable, "-X", "utf8", REPORT, folder / "results.json", "--page", folder / "page.md"]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_systems_are_compared_on_shared_questions_without_the_first_call(tmp_path: Path) -> None:
    (tmp_path / "page.md").write_text(PAGE)
    printed = report(tmp_path).stdout
    assert "| hindsight-memory, mid | 100.0 | 100.0 | 100.0 |" in printed
    assert "| hindsight-memory, mid | 50.0 | 50.0 | 500.0 |" in printed
    for ratio in ("| 40.0 | at least 100 |", "| +50.0 ± 50.0 |", "| 20.0 | at least 15 |"):
        assert ratio in printed
    assert len(ElementTree.parse(tmp_path / "images" / "peers-locomo.svg").findall("{*}circle")) == 2


def test_only_the_text_between_the_markers_is_replaced(tmp_path: Path) -> None:
    page = tmp_path / "page.md"
    page.write_text(PAGE)
    report(tmp_path)
    once = page.read_text("utf-8")
    report(tmp_path)
    assert page.read_text("utf-8") == once
    assert once.startswith("Before\n") and once.endswith("\nAfter\n") and "stale" not in once


def test_a_page_without_markers_is_left_alone(tmp_path: Path) -> None:
    (tmp_path / "page.md").write_text("Mine")
    assert "needs the lines" in report(tmp_path).stderr
    assert (tmp_path / "page.md").read_text() == "Mine"
