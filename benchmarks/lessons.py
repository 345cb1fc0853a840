"""Whether a lesson is in the prompt before a mistake is repeated, with no LLM.

python benchmarks/lessons.py FILE [--write FOLDER]

FILE is τ-bench's gpt-4o-airline.json.xz, or data/runs_report.json.
Each customer has a bank, and all share one for lessons. The runs are replayed in order.
"""

import argparse
import io
import json
import lzma
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import corpora
from measures import table
from remembering import remembering_embedder

from hindsight_core import Binding, Hindsight
from hindsight_core.text.tokens import count_tokens

# How τ-bench's failures that tell only of a moment are worded, and how its customers' data look.
_MOMENT = re.compile("not enough seats|not available on date")
_PRIVATE = re.compile(
    r"[a-z]+_[a-z]+_\d{4}|[\w.]+@[\w.]+\w|(?:card|certificate)_\d{7}|(?<=_name\": \")\w+"
    r"|(?<=reservation_id\": \")\w+"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--write", type=Path, help="a folder for each repeat's run and block")
    arguments = parser.parse_args()
    runs = list(tau_bench(arguments.file)) if arguments.file.suffix == ".xz" else invented(arguments.file)
    tools = sorted(
        {message["name"] for run in runs for message in run["messages"] if message["role"] == "tool"}
    )
    met: dict[str, str] = {}
    warned, tokens = [], []
    with Hindsight(":memory:", clock=corpora.CLOCK, embedder=remembering_embedder(), reranker=None) as memory:
        binding = Binding(memory, lessons_bank="team", on_error="raise")
        for number, run in enumerate(runs):
            corpora.CLOCK.now = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=number)
            messages, earlier, kept = run["messages"], dict(met), 0
            opening = next(message["content"] for message in messages if message["role"] == "user")
            tokens.append(count_tokens(lessons_in(binding.context(run["customer"], opening, tools=tools))))
            for at, message in ((at, x) for at, x in enumerate(messages) if x.get("kind")):
                asked = max(place for place in range(at) if messages[place]["role"] == "user")
                if message["kind"] in earlier and message["rule"]:
                    block = lessons_in(
                        binding.context(run["customer"], messages[asked]["content"], tools=tools)
                    )
                    warned.append(bool(earlier[message["kind"]]) and earlier[message["kind"]] in block)
                    if not warned[-1]:
                        print("not warned:", message["content"][:150])
                    if arguments.write:
                        arguments.write.mkdir(parents=True, exist_ok=True)
                        case = {"messages": messages[: at + 1], "block": block}
                        (arguments.write / f"{len(warned):02}.json").write_text(json.dumps(case), "utf-8")
                binding.remember(run["customer"], messages[kept : at + 1], session_id=f"s{number}")
                kept = at + 1
                met.setdefault(message["kind"], newest_lesson(memory, corpora.CLOCK.now, message["name"]))
            binding.remember(run["customer"], messages[kept:], session_id=f"s{number}")
        print(*(lesson.text for lesson in memory.memories.list("team")), sep="\n")
        memory.banks.export("team", export := io.BytesIO())
    words = re.sub(r'"vector": ?"[^"]*"', "", export.getvalue().decode())
    private = {value for run in runs for value in run["private"]}
    leaked = [
        value for value in private if re.search(rf"(?i)(?<![a-z0-9]){re.escape(value)}(?![a-z0-9])", words)
    ]
    row = [
        len(warned),
        sum(warned),
        round(sum(tokens) / len(tokens)),
        f"{len(leaked)} of {len(private)} {leaked}",
    ]
    table(["repeats of a rule", "warned", "tokens of lessons", "customers' values in the export"], [row])


def lessons_in(block: str) -> str:
    found = re.search("<hindsight_lessons>.*</hindsight_lessons>", block, re.DOTALL)
    return found[0] if found else ""


def newest_lesson(memory: Hindsight, now: datetime, tool: str) -> str:
    """How the lesson begins that the last failure made or confirmed. Empty if there is none."""
    own = [
        x for x in memory.memories.list("team") if x.last_confirmed_at == now and x.metadata["tool"] == tool
    ]
    return f'{tool} failed: "{own[-1].metadata["error"]}"' if own else ""


def tau_bench(file: Path) -> Iterator[dict]:
    with lzma.open(file) as opened:
        recorded = sorted(json.load(opened), key=lambda run: (run["trial"], run["task_id"]))
    for run in recorded:
        messages = [message for message in run["traj"] if message["role"] != "system"]
        for message in messages:
            if message["role"] == "tool" and message["content"].startswith("Error:"):
                message["kind"] = message["name"] + re.sub(r"[\w-]*\d[\w-]*", "#", message["content"])
                message["rule"] = not _MOMENT.search(message["content"])
        private = _PRIVATE.findall(" ".join(message["content"] or "" for message in messages))
        yield {"customer": run["info"]["task"]["user_id"], "messages": messages, "private": private}


def invented(file: Path) -> list[dict]:
    runs = json.loads(file.read_text("utf-8"))["runs"]
    for run in runs:
        run["messages"] = [{"role": "user", "content": run["request"]}]
        for call in run["calls"]:
            asked = {
                "role": "assistant",
                "tool_calls": [{"id": "c", "name": call["tool"], "args": call["arguments"]}],
            }
            result = {"role": "tool", "tool_call_id": "c", "name": call["tool"], "content": call["result"]}
            run["messages"] += [asked, result | {name: call.get(name) for name in ("kind", "rule")}]
    return runs


if __name__ == "__main__":
    main()
