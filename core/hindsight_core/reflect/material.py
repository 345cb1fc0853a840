"""What an answer may draw on: memories and mental models as lines of data, and the citing of them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from hindsight_core.models.block import line_of, one_line
from hindsight_core.models.records import Memory
from hindsight_core.models.reflection import Citation, MentalModel
from hindsight_core.text.terms import terms
from hindsight_core.text.tokens import count_tokens, truncate_tokens

_WRAPPING = " \"'“”‘’「」"
_WORD_CHARACTER = re.compile(r"[0-9A-Za-zÀ-ӿ]")
_OUTDATED = "NO LONGER TRUE"
_GAP = "[…]"


@dataclass(frozen=True)
class Exhibit:
    citation: Citation
    line: str
    # The part of the line that is the memory's or the page's own text.
    body: str
    outdated: bool = False

    @property
    def id(self) -> str:
        return self.citation.id


class Quoted(NamedTuple):
    citation: Citation
    quote: str


def exhibit_of(memory: Memory) -> Exhibit:
    line = line_of(memory)
    return Exhibit(Citation(id=memory.id, text=memory.text, type=memory.type), line, one_line(memory.text))


def exhibits_of(memories: Iterable[Memory]) -> list[Exhibit]:
    """The memories as lines. An outdated part gets its own line, as a model overlooks a note at the end."""
    return [exhibit for memory in memories for exhibit in _parts(memory)]


def _parts(memory: Memory) -> list[Exhibit]:
    if memory.status == "superseded":
        return [_marked(exhibit_of(memory))]
    ended = [quote for quote in dict.fromkeys(getattr(memory, "outdated", ())) if quote in memory.text]
    whole = exhibit_of(memory)
    if not ended:
        return [whole]

    def part(text: str) -> Exhibit:
        # The facts noted beside a passage may restate its outdated part.
        shown = memory.model_copy(update={"text": text, "outdated": [], "facts": []})
        return replace(exhibit_of(shown), citation=whole.citation)

    ended = [quote for quote in ended if not any(quote != other and quote in other for other in ended)]
    rest = memory.text
    for quote in ended:
        rest = rest.replace(quote, _GAP)
    return [*([part(rest)] if terms(rest) else []), *(_marked(part(quote)) for quote in ended)]


def _marked(exhibit: Exhibit) -> Exhibit:
    return replace(exhibit, line=exhibit.line.replace("] ", f"] ({_OUTDATED}) ", 1), outdated=True)


def exhibit_of_model(model: MentalModel, max_tokens: int) -> Exhibit:
    body = truncate_tokens(one_line(model.content), max_tokens)
    day = f"[{model.refreshed_at.date()}] " if model.refreshed_at else ""
    note = " (stale: newer memories may overrule it)" if model.is_stale else ""
    line = f"- {day}{one_line(model.name[:80])}{note}: {body}"
    return Exhibit(Citation(id=model.id, text=model.content, type="mental_model"), line, body)


def fitting(exhibits: Iterable[Exhibit], room: int) -> list[Exhibit]:
    """As many as fit, in the order given; a long one leaves its room to shorter ones."""
    kept = []
    for exhibit in dict.fromkeys(exhibits):
        if (cost := count_tokens(exhibit.line) + 1) <= room:
            kept.append(exhibit)
            room -= cost
    return kept


def cite(quotes: Iterable[str], exhibits: Sequence[Exhibit]) -> tuple[list[Quoted], int]:
    """The exhibits that the quotes were copied from, and how many quotes were copied from none.

    Only white space may differ, since a near match could let a swapped name through.
    """
    found: dict[Citation, str] = {}
    sources = [_source(quote, exhibits) for quote in quotes]
    for exhibit, words in filter(None, sources):
        found.setdefault(exhibit.citation, words if words in exhibit.citation.text else exhibit.citation.text)
    return [Quoted(*pair) for pair in found.items()], sources.count(None)


def quoted_exhibits(quotes: Iterable[str], exhibits: Sequence[Exhibit]) -> list[Exhibit]:
    """The exhibits that the quotes were copied from, once each."""
    return list(dict.fromkeys(found[0] for quote in quotes if (found := _source(quote, exhibits))))


def _source(quote: str, exhibits: Sequence[Exhibit]) -> tuple[Exhibit, str] | None:
    quote = _tidy(quote).strip(_WRAPPING)
    # A model may close a clause with a full stop of its own.
    forms = (quote, quote.rstrip(".。"))
    matches = [
        (exhibit, words) for exhibit in exhibits for form in forms if (words := _copied(form, exhibit))
    ]
    return min(matches, key=lambda match: _distance(match[0]), default=None)


def _distance(exhibit: Exhibit) -> tuple[bool, bool, int]:
    """Sorts the likeliest source first. A page repeats its sources, outdated words may have been said
    again, and a long memory may contain a short one.
    """
    return exhibit.citation.type == "mental_model", exhibit.outdated, len(exhibit.body)


def _copied(quote: str, exhibit: Exhibit) -> str:
    """The part of the exhibit's text that the quote holds. A quote may include the line's date or speaker."""
    line, body = _tidy(exhibit.line), _tidy(exhibit.body)
    opens = line.rfind(body)
    for match in re.finditer(re.escape(quote), line) if quote else ():
        start, end = match.span()
        words = line[max(start, opens) : min(end, opens + len(body))].strip()
        # A single word matches almost anywhere, so it counts only if it is the whole text.
        is_whole = words.strip(_WRAPPING + ".。") == body.strip(_WRAPPING + ".。")
        enough = is_whole or (bool(terms(words)) and (" " in words or len(terms(words)) > 1))
        if enough and not _splits_word(line, start) and not _splits_word(line, end):
            return words
    return ""


def _splits_word(text: str, position: int) -> bool:
    """Whether the position is inside a word, so that "budget is 500" doesn't match "budget is 5000"."""
    return position > 0 and len(_WORD_CHARACTER.findall(text[position - 1 : position + 1])) == 2


def _tidy(text: str) -> str:
    return " ".join(text.split())
