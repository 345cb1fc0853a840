"""Picking up a conversation: its last messages, or the topic of the one before and where that stopped."""

from itertools import islice

from hindsight_core.chat.lines import Offer
from hindsight_core.heads.model import LIKELY, head
from hindsight_core.models.entry import Entry
from hindsight_core.models.visibility import View
from hindsight_core.recall.select import Scored
from hindsight_core.storage.tables.reader import Reader
from hindsight_core.text.tokens import fitting_end

# So many of the newest memories are searched for it.
_LOOK_BACK = 400
_LAST_MESSAGES = 3
_TOKENS_A_LINE = 90


def last_conversation(reader: Reader, view: View, but: str | None, speaker: str | None) -> list[Offer]:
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
    replies = [entry for entry in ending if entry.is_reply]
    last = [entry for entry in replies if entry.arrival > latest.arrival] or replies[:1]
    chosen += last[-1:] + last[:1]
    return [
        Offer(
            0,
            Scored(reader.bank_id, entry, 1, [], []),
            [(0, fitting_end(entry.text, 0, _TOKENS_A_LINE))],
            () if place else ("how the last conversation began",),
        )
        for place, entry in enumerate({entry.id: entry for entry in chosen}.values())
    ]


def last_messages(reader: Reader, view: View, session_id: str, count: int) -> list[dict[str, str]]:
    """Oldest first, each with `id`, `role` and `content`. Tool calls are left out."""
    messages: list[dict[str, str]] = []
    later: Entry | None = None
    for entry in reader.in_time(newest_first=True, sessions=[session_id]):
        if (
            entry.form != "passage"
            or entry.role == "tool"
            or entry.kind == "procedural"
            or not view.shows(entry)
        ):
            continue
        # A long message is several passages, and only the first has its speaker's name before it.
        if later and not later.lead.strip() and _origin(later) == _origin(entry):
            messages[-1]["content"] = entry.text + later.lead + messages[-1]["content"]
        elif len(messages) == count:
            break
        else:
            messages.append({"id": entry.id, "role": entry.role or "user", "content": entry.text})
        later = entry
    return messages[::-1]


def _origin(entry: Entry) -> tuple[object, ...]:
    return entry.document_id, entry.role, entry.mentioned_at


def _is_said(entry: Entry, view: View) -> bool:
    return entry.form == "passage" and entry.speaker is not None and view.shows(entry, under_summary=True)


def _has_substance(entry: Entry) -> bool:
    if entry.role != "user":
        return False
    chances = head("message").read(entry.text)
    return chances["chat"] + chances["resume"] < LIKELY
