"""Why each line of a prompt block is there."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from hindsight_core.chat.block import Block
from hindsight_core.models.block import lesson_line, line_of
from hindsight_core.models.records import Memory
from hindsight_core.models.results import ResultTrace

# Stored text can neither start a line nor hold one of these tags.
_OPENING = re.compile(r"<hindsight_(\w+)>")
_BY_PART = {
    "directives": "A directive: it is in every prompt.",
    "pages": "From a pinned mental model: it is in every prompt.",
    "requests": "A standing request of the user's.",
    "profile": "In the profile: the user's own words.",
    "notice": "Tells the model what became of a request to forget.",
}


def explained(block: Block, traces: Mapping[str, ResultTrace]) -> Iterator[dict[str, Any]]:
    """Each line of the block as it is, with its reason and its memory. The lines of a frame have neither."""
    shown_by: dict[tuple[str, str], list[Memory]] = defaultdict(list)
    for memory in block.recalled:
        # The profile's lines come first in `recalled`, and one sentence is never in two parts.
        for part in ("requests", "profile"):
            shown_by[part, line_of(memory, with_speaker=False)].append(memory)
        shown_by["lessons", lesson_line(memory)].append(memory)
        shown_by["memory", line_of(memory)].append(memory)
    part = ""
    for text in block.text.split("\n") if block.text else ():
        if opening := _OPENING.fullmatch(text):
            part = opening[1]
        source = shown_by[part, text].pop(0) if shown_by[part, text] else None
        trace = traces.get(source.id) if source and part == "memory" else None
        is_content = text.startswith(("- ", "> ")) or (part == "notice" and not text.startswith("<"))
        reason = _reason(part, source) if is_content else None
        yield {"text": text, "reason": reason, "memory": source, "trace": trace}


def _reason(part: str, memory: Memory | None) -> str | None:
    if memory is None or part in _BY_PART:
        return _BY_PART.get(part)
    if part == "lessons":
        tool = memory.metadata.get("tool")
        return (
            f"A lesson about {tool}, a tool that the agent may call."
            if tool
            else "A written lesson, found by the message."
        )
    # What is brought along has no score of its own, and is given the highest.
    score = getattr(memory, "score", 1)
    if score < 1:
        return f"Recalled for this message, with a score of {score:.2f}."
    if memory.kind == "procedural":
        return "A call that failed during a task like this one."
    return "From the last conversation, which the message picks up."
