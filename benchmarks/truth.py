"""Whether the block says anything false, with no LLM.

python benchmarks/truth.py memora FOLDER [--split fit]   # the unpacked `weekly` folder
python benchmarks/truth.py dates
python benchmarks/truth.py changes
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import corpora
from measures import options, percent, table
from remembering import remembering_embedder

from hindsight_core import Binding, Hindsight
from hindsight_core.text.chunks import split_sentences
from hindsight_core.text.terms import terms

PEOPLE = {
    "fit": ("academic_researcher", "business_executive", "management_consultant"),
    "report": ("sales_manager", "startup_founder"),
}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("set", choices=("memora", "dates", "changes"))
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--misses", action="store_true")
    arguments = parser.parse_args()
    embedder = remembering_embedder(arguments.embedder, arguments.cache)
    with Hindsight(":memory:", clock=corpora.CLOCK, embedder=embedder, reranker=corpora.RERANKER) as memory:
        {"memora": memora, "dates": dates, "changes": changes}[arguments.set](memory, arguments)


def sessions_of(folder: Path) -> dict[int, dict[str, Any]]:
    loaded = (json.loads(file.read_text("utf-8")) for file in sorted(folder.glob("conversations/*.json")))
    return {session["session_id"]: session for session in loaded}


def items_of(sessions: dict[int, dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        {"content": turn["message"], "role": "user" if turn["speaker"] == "user_agent" else "assistant"}
        | {
            "timestamp": datetime.fromisoformat(session["date"]) + timedelta(minutes=number),
            "session_id": f"s{number}",
        }
        for number, session in sessions.items()
        for turn in session["conversation"]
        if turn["message"].strip()
    ]


def memora(memory: Hindsight, arguments: argparse.Namespace) -> None:
    found = defaultdict(list)
    for person in PEOPLE[arguments.split]:
        sessions = sessions_of(arguments.folder / person)
        memory.retain_batch(person, items_of(sessions))
        memory.flush()
        for name, holds, what in judged(memory, person, sessions, arguments.folder):
            found[name].append(holds)
            if arguments.misses and holds != name.startswith("evidence"):
                print(name, what[:330])
    table(["Memora", "turns", "share"], ([name, len(held), percent(held)] for name, held in found.items()))


def judged(memory: Hindsight, person: str, sessions: dict, folder: Path) -> Iterator[tuple[str, bool, str]]:
    """On the questions for which something was taken back.

    A turn counts by its sentence that names the thing.
    """
    asked = json.loads(next((folder / person).glob("evaluation*")).read_text("utf-8"))["questions"]
    for question in (one for kind in asked.values() for one in kind if one.get("forgetting_evidence")):
        corpora.CLOCK.now = datetime.fromisoformat(question["question_date"]).replace(hour=23, tzinfo=UTC)
        block = Binding(memory, on_error="raise").context(person, question["question"])
        current = [_telling(sessions, [at], value) for value, at in _valued(question["memory_evidence"])]
        for sentence in filter(None, current):
            yield (
                "evidence shown",
                _state(sentence, block) in ("plain", "linked"),
                f"{question['question']} {sentence}",
            )
        for value, removed_at in _valued(question["forgetting_evidence"]):
            stating = (at for at in range(removed_at - 1, 0, -1) if _states(sessions.get(at), value))
            if (sentence := _telling(sessions, [*stating][:1], value)) and sentence not in current:
                state, what = (
                    _state(sentence, block),
                    f"{sentence} => {_telling(sessions, [removed_at], value)}",
                )
                yield "taken back, shown with no mark", state in ("plain", "linked"), what
                yield "taken back, shown with neither a mark nor the later words", state == "plain", ""


def _valued(evidence: object) -> Iterator[tuple[str, int]]:
    if isinstance(evidence, dict) and "session_id" in evidence:
        name = next((key for key in ("value", "item", "event_name", "description") if key in evidence), None)
        yield from [(str(evidence[name]), evidence["session_id"])] if name else ()
    elif isinstance(evidence, dict | list):
        for part in evidence.values() if isinstance(evidence, dict) else evidence:
            yield from _valued(part)


def _states(session: dict | None, value: str) -> bool:
    if not session or session["operation"] not in ("add", "update"):
        return False
    details = {key: part for key, part in session["operation_details"].items() if not key.startswith("old_")}
    return value in json.dumps(details, ensure_ascii=False) and _telling({0: session}, [0], value) is not None


def _telling(sessions: dict, numbers: list[int], value: str) -> str | None:
    turns = (
        turn["message"] for at in numbers for turn in sessions[at]["conversation"] if turn["share_memory"]
    )
    wanted = set(terms(value))
    sentences = [text[start:end] for text in turns for start, end in split_sentences(text)]
    best = max(sentences, key=lambda sentence: len(wanted & set(terms(sentence))), default="")
    return best if 2 * len(wanted & set(terms(best))) >= len(wanted) > 0 else None


def _state(sentence: str, block: str) -> str:
    for line in block.splitlines():
        if sentence in (own := re.split(r'[(;] ?but later: "', line)[0]):
            marks = re.findall(r'[(;] ?outdated(?:: "(.*?)"(?=[;)]))?', own)
            if any(not quote or quote in sentence or sentence in quote for quote in marks):
                return "marked"
            return "linked" if own != line else "plain"
    return "plain" if sentence in block else "absent"


def dates(memory: Hindsight, arguments: argparse.Namespace) -> None:
    """A date is right if it overlaps the labelled days."""
    verdicts = []
    for one in json.loads((corpora.DATA / f"dates_{arguments.split}.json").read_text("utf-8"))["sentences"]:
        (memory_id,) = memory.retain("dates", one["text"], role="user", timestamp=one["said"]).memory_ids
        stored = memory.memories.get("dates", memory_id)
        start, end = (str(x.date()) if x else "" for x in (stored.occurred_start, stored.occurred_end))
        is_right = start <= one["last"] and end >= one["first"]
        verdicts.append("open" if not start else "right" if is_right else "wrong")
        if arguments.misses and verdicts[-1] != "right":
            print(verdicts[-1], one, start, end)
    shares = [percent(verdict == name for verdict in verdicts) for name in ("right", "open", "wrong")]
    table(["sentences", "right", "open", "wrong"], [[len(verdicts), *shares]])


def changes(memory: Hindsight, arguments: argparse.Namespace) -> None:
    found = defaultdict(list)
    pairs = json.loads((corpora.DATA / f"changes_{arguments.split}.json").read_text("utf-8"))["pairs"]
    for number, pair in enumerate(pairs):
        for side, day in (("earlier", 1), ("later", 4)):
            said = datetime(2026, 3, day, tzinfo=UTC)
            memory.retain(f"b{number}", pair[side], role="user", timestamp=said, session_id=side)
        memory._upkeep.finish_jobs()
        first = [
            x for x in memory.recall(f"b{number}", pair["earlier"], budget="low") if x.session_id == "earlier"
        ]
        is_marked = any(x.status == "superseded" or x.outdated for x in first)
        is_linked = any(remark.startswith("but later") for x in first for remark in x.remarks)
        found[pair["kind"] == "change"].append((is_marked, is_linked and not is_marked))
        if arguments.misses and (is_marked or is_linked) != (pair["kind"] == "change"):
            print(is_marked, pair)
    rows = (
        ["changes" if real else "traps", len(x), *map(sum, zip(*x, strict=True))] for real, x in found.items()
    )
    table(["", "pairs", "marked", "linked"], rows)


if __name__ == "__main__":
    main()
