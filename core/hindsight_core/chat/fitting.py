"""Cutting the parts of the block to a number of tokens."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial

from hindsight_core.chat.lines import Offer
from hindsight_core.models.block import CLOSING, OPENING, pages_block, turns_block
from hindsight_core.models.records import Memory
from hindsight_core.models.results import RecalledMemory
from hindsight_core.recall.sheet import Sheet
from hindsight_core.text.tokens import count_tokens, truncate_tokens

# A text this short, such as "ok", is part of many lines that don't repeat it.
SHORT_CHARS = 12


def fitted_turns(turns: list[Memory], room: int) -> list[Memory]:
    """The newest that fit. If the last alone is too long, its start."""
    while len(turns) > 1 and count_tokens(turns_block(turns)) > room:
        turns = turns[1:]
    if turns and (excess := count_tokens(turns_block(turns)) - room) > 0:
        text = truncate_tokens(turns[0].text, max(count_tokens(turns[0].text) - excess - 4, 0))
        turns = [turns[0].model_copy(update={"text": f"{text}…"})] if text else []
    return turns if count_tokens(turns_block(turns)) <= room else []


def fitted_page(title: str, content: str, room: int) -> str:
    """A block of the page, or of its start if it is too long."""
    left = count_tokens(content)
    while (excess := count_tokens(block := pages_block([(title, content)])) - room) > 0:
        if (left := left - excess - 1) <= 0:
            return ""
        content = f"{truncate_tokens(content, left)}…"
    return block


def fitted_pages(pages: list[tuple[str, str]], shown: list[str], room: int) -> str:
    """A block of the pages' first lines, less those that repeat a line or one of the `shown` turns."""
    kept: dict[int, tuple[str, list[str]]] = {}
    seen: set[str] = set()
    text = ""
    for place, (title, content) in enumerate(pages):
        for line in content.splitlines():
            if line in seen or any(len(turn) > SHORT_CHARS and turn in line for turn in shown):
                continue
            seen.add(line)
            kept.setdefault(place, (title, []))[1].append(line)
            longer = pages_block((name, "\n".join(lines)) for name, lines in kept.values())
            if count_tokens(longer) > room:
                return text
            text = longer
    return text


def fitted_lines(
    offers: Iterable[Offer], room: int, limit: int | None, now: datetime
) -> Sheet[RecalledMemory]:
    """In the order given, each offer that there is still room for. The lines are keyed by arrival."""
    sheet: Sheet[RecalledMemory] = Sheet(room - count_tokens(f"{OPENING}\n{CLOSING}"))
    for offer in offers:
        if sheet.is_full:
            break
        key = (offer.found.entry.arrival, offer.found.entry.id)
        if key in sheet.lines or len(sheet.lines) != limit:
            sheet.add(key, offer.spans, partial(offer.line, now))
    return sheet
