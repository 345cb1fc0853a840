"""What a question asks for: its terms, names and time window."""

from dataclasses import dataclass
from datetime import datetime

from hindsight_core.text.dates import asks_about_past, asks_when, find_times
from hindsight_core.text.terms import query_terms

_LONGEST = 1200


@dataclass(frozen=True)
class Question:
    text: str
    terms: list[str]
    window: tuple[datetime, datetime] | None
    asks_when: bool
    about_past: bool


def parse(text: str, asked_at: datetime) -> Question:
    if len(text) > _LONGEST:
        # A long message states its wish at the start or at the end.
        text = f"{text[: _LONGEST // 2]} {text[-_LONGEST // 2 :]}"
    spans = find_times(text, asked_at, query=True)
    return Question(
        text=text,
        terms=query_terms(text),
        window=(min(x.start for x in spans), max(x.end for x in spans)) if spans else None,
        asks_when=asks_when(text),
        about_past=asks_about_past(text),
    )
