"""Picking up the last conversation: its topic, and where it stopped."""

from itertools import islice

from hindsight_core.heads.model import LIKELY, head
from hindsight_core.models.entry import Entry
from hindsight_core.models.results import Line
from hindsight_core.models.visibility import View
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.text.tokens import truncate_tokens

# So many of the newest memories are searched for it.
_LOOK_BACK = 400
_LAST_MESSAGES = 3
_TOKENS_A_LINE = 90


def last_conversation(
    reader: Reader, view: View, but: str | None, speaker: str | None
) -> list[tuple[Line, Entry]]:
    """Its first message of substance, its last few, and the reply that it ended with. `but` is this one."""
    recent = (
        entry for entry in islice(reader.in_time(newest_first=True), _LOOK_BACK) if _is_said(entry, view)
    )
    own = (entry for entry in recent if speaker is None or entry.speaker in (speaker, "user"))
    latest = next(
        (entry for entry in own if entry.session_id not in (None, but) and _has_substance(entry)), None
    )
    if latest is None:
        return []

    def said(newest_first: bool) -> list[Entry]:
        entries = reader.in_time(newest_first=newest_first, sessions=[latest.session_id or ""])
        return [entry for entry in islice(entries, 60) if _is_said(entry, view)]

    ending = said(newest_first=True)
    chosen = [*islice(filter(_has_substance, said(newest_first=False)), 1)]
    chosen += islice(filter(_has_substance, ending), _LAST_MESSAGES)
    # Of a long reply its start, which names the subject, and its end, which often asks what to do next.
    replies = [entry for entry in ending if entry.is_reply and entry.arrival > latest.arrival]
    chosen += replies[-1:] + replies[:1]
    lines: list[tuple[Line, Entry]] = []
    for entry in {entry.id: entry for entry in chosen}.values():
        text = truncate_tokens(entry.text, _TOKENS_A_LINE)
        fields = entry.public_fields(reader.bank_id)
        fields["text"] = text if text == entry.text else f"{text}…"
        remarks = [] if lines else ["how the last conversation began"]
        lines.append((Line(**fields, score=1, remarks=remarks), entry))
    return lines


def _is_said(entry: Entry, view: View) -> bool:
    return entry.form == "passage" and entry.speaker is not None and view.shows(entry, under_summary=True)


def _has_substance(entry: Entry) -> bool:
    if entry.role != "user":
        return False
    chances = head("message").read(entry.text)
    return chances["chat"] + chances["resume"] < LIKELY
