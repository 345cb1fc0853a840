"""Draw run.py's results, print their tables, and write both into docs/peers.md.

python benchmarks/peers/report.py WORK_FOLDER/results.json
"""

import argparse
import json
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, median, stdev
from typing import Any

from chart import Point, chart

Json = dict[str, Any]
START, END = "<!-- {} results -->", "<!-- end of results -->"
LABELS = {
    "ours-low": "hindsight-memory, low",
    "ours-mid": "hindsight-memory, mid",
    "chroma": "bare Chroma",
    "langgraph": "LangGraph InMemoryStore",
    "mem0": "mem0, no LLM",
    "mem0-reranked": "mem0, no LLM, reranked",
    "vectorize": "Vectorize's Hindsight, no LLM",
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("--page", type=Path, default=Path(__file__).parents[2] / "docs" / "peers.md")
    arguments = parser.parse_args(argv)
    results = json.loads(arguments.results.read_text("utf-8"))
    data, start = results["data"], START.format(results["data"])
    before, _, rest = arguments.page.read_text("utf-8").partition(start)
    _, end, after = rest.partition(END)
    if not end:
        sys.exit(f"{arguments.page} needs the lines {start} and {END}")
    systems = {name: results["systems"][name] for name in LABELS if name in results["systems"]}
    shared = min(len(x["answers"]) for x in systems.values())
    part = f"conversation {', '.join(results['conversations'])}" if data == "LoCoMo" else "conversations"
    setting = f"{data} {part}, {results['turns']} turns"
    points = [
        Point(LABELS[name], _ms(x, shared), _recall(x, 10, shared), name.startswith("ours"))
        for name, x in systems.items()
    ]
    image = arguments.page.parent / "images" / f"peers-{data.lower()}.svg"
    image.parent.mkdir(exist_ok=True)
    image.write_text(chart(points, f"{setting}, the same {shared} questions for every system"), "utf-8")
    loads = [x["load_average"] for x in systems.values()]
    text = "\n\n".join(
        [
            f"{setting}, seed {results['seed']}; {results['machine']}; "
            f"load average {min(loads):.1f} to {max(loads):.1f}.",
            *tables(systems, shared, with_versions=data == "LoCoMo"),
        ]
    )
    print(text)
    figure = f"![Evidence recall against latency](images/{image.name})"
    arguments.page.write_text(f"{before}{start}\n{figure}\n\n{text}\n{END}{after}", "utf-8")


def tables(systems: Json, shared: int, *, with_versions: bool) -> Iterator[str]:
    yield f"On the {shared} questions that every system answered:"
    yield _table(
        ["system", "@10", "@20", "median ms", "retained turns/s", "resident MB", "first recall, s"],
        [
            [
                *_figures(name, x, shared),
                f"{x['retained_per_second']:.0f}",
                f"{x['resident_mb']:.0f}",
                f"{x['first_recall_s']:.1f}",
            ]
            for name, x in systems.items()
        ],
    )
    most = max(len(x["answers"]) for x in systems.values())
    if most > shared:
        yield f"On all {most} questions:"
        rows = [_figures(name, x, most) for name, x in systems.items() if len(x["answers"]) == most]
        yield _table(["system", "@10", "@20", "median ms"], rows)
    if rows := list(ratios(systems)):
        yield _table(["comparison", "measured", "goal"], rows)
    versions = {
        LABELS[name].partition(",")[0]: ", ".join(" ".join(pair) for pair in x["versions"].items())
        for name, x in systems.items()
    }
    if with_versions:
        yield _table(["system", "versions"], [list(pair) for pair in versions.items()])
    for name, x in systems.items():
        if x["missing"]:
            yield f"**{LABELS[name]} ran without {' and '.join(x['missing'])}.**"


def ratios(systems: Json) -> Iterator[list[str]]:
    """Each pair is compared on the questions that both answered."""
    low, mid, chroma, theirs = map(systems.get, ("ours-low", "ours-mid", "chroma", "vectorize"))
    if mid and theirs:
        pairs = list(zip(mid["answers"], theirs["answers"], strict=False))
        speed = _ms(theirs, len(pairs)) / _ms(mid, len(pairs))
        yield ["latency, Vectorize's Hindsight / `mid`", f"{speed:.1f}", "at least 100"]
        for k in (10, 20):
            leads = [100 * (a[f"at_{k}"] - b[f"at_{k}"]) for a, b in pairs]
            lead = f"{mean(leads):+.1f} ± {stdev(leads) / math.sqrt(len(leads)):.1f}"
            yield [f"recall@{k}, `mid` less Vectorize's Hindsight, ± one standard error", lead, "above 0"]
    if low and chroma:
        count = min(len(low["answers"]), len(chroma["answers"]))
        yield ["latency, `low` / bare Chroma", f"{_ms(low, count) / _ms(chroma, count):.2f}", "at most 2"]
    for budget, ours in (("low", low), ("mid", mid)):
        if ours and theirs:
            sooner = theirs["first_recall_s"] / ours["first_recall_s"]
            yield [f"first recall, Vectorize's Hindsight / `{budget}`", f"{sooner:.1f}", "at least 15"]


def _figures(name: str, system: Json, count: int) -> list[str]:
    return [
        LABELS[name],
        *(f"{_recall(system, k, count):.1f}" for k in (10, 20)),
        f"{_ms(system, count):,.1f}",
    ]


def _recall(system: Json, k: int, count: int) -> float:
    return float(100 * mean(x[f"at_{k}"] for x in system["answers"][:count]))


def _ms(system: Json, count: int) -> float:
    """The first answer belongs to the start."""
    return float(median(x["ms"] for x in system["answers"][1:count]))


def _table(head: list[str], rows: list[list[str]]) -> str:
    first, *rest = (f"| {' | '.join(row)} |" for row in [head, *rows])
    return "\n".join([first, "|---" * len(head) + "|", *rest])


if __name__ == "__main__":
    main()
