"""What to search for when the query is a chat message, and which of the results are worth a line."""

import re
from collections.abc import Sequence

from hindsight_core.models.block import without_blocks
from hindsight_core.models.results import RecalledMemory
from hindsight_core.recall.intents import intents
from hindsight_core.text.names import find_names
from hindsight_core.text.shape import Shape, shape_of
from hindsight_core.text.spoken import spoken
from hindsight_core.text.terms import query_terms

_CONTINUES = re.compile(
    r"\W*(?:and|but|so|also|what about|how about|what else|why|那|还有|那么)(?![a-z])|.{0,12}呢\W*$", re.I
)
_POINTS_BACK = re.compile(
    r"\b(?:he|she|they|him|her|them|his|hers|their|it|its|that|those|there)\b|[他她它]|那[个里儿]", re.I
)
_SHORT_TERMS = 6
_EARLIER_CHARS = 300
_PASSAGE_CHARS = 120
_PLEASANTRY_CHARS = 60
_YES_OR_NO = re.compile(r"\b(?:yes|yeah|no)\b", re.IGNORECASE)
# Of the recalled text, the most that may be the assistant's own replies once the user's words are there too.
_REPLY_SHARE = 0.4


def query_for(message: str, history: Sequence[tuple[str | None, str]]) -> str:
    """A short message that leans on the turn before is searched together with what that turn was about."""
    message = spoken(without_blocks(message), "user")
    terms = query_terms(message[:2000])
    if len(terms) > _SHORT_TERMS or not (_CONTINUES.match(message) or _POINTS_BACK.search(message)):
        return message
    earlier = [(role, text) for role, text in history if text != message]
    asked, answered = (_last(earlier, role)[-_EARLIER_CHARS:] for role in ("user", "assistant"))
    names = find_names(asked) or find_names(answered)[:3]
    # If the follow-up names a new topic, add only the names from the previous turn.
    return f"{', '.join(names)}: {message}" if names and terms else f"{asked} {message}".strip()


def worth_showing(
    found: Sequence[RecalledMemory], message: str, history: Sequence[str]
) -> list[RecalledMemory]:
    """Leave out what the prompt shows anyway, pleasantries, and the assistant's weaker long replies."""
    in_view = list(history[-200:])
    # Skip earlier copies of this question. Keep earlier copies of a statement.
    in_view += [message] if shape_of(message) & Shape.QUESTION else []
    new = [
        x
        for x in _without_pleasantries(found)
        if x.status != "current" or x.outdated or not any(_is_part(x.text, text) for text in in_view)
    ]
    room = _REPLY_SHARE / (1 - _REPLY_SHARE) * sum(len(x.text) for x in new if not _is_reply(x))
    kept, replies = [], 0
    for memory in new:
        if _is_reply(memory):
            replies, room = replies + 1, room - len(memory.text)
            if replies > 2 and room < 0:
                continue
        kept.append(memory)
    return kept


def _without_pleasantries(found: Sequence[RecalledMemory]) -> list[RecalledMemory]:
    """Leave out "thanks" and "Got it", but not a yes, a no, or an "ok" to a recalled question."""
    asked_in = {x.session_id for x in found if x.type == "experience" and ("?" in x.text or "？" in x.text)}
    return [
        x
        for x in found
        if len(x.text) > _PLEASANTRY_CHARS
        or not intents(x.text)["pleasantry"]
        or _YES_OR_NO.search(x.text)
        or (x.type == "world" and x.session_id in asked_in)
    ]


def _is_part(passage: str, message: str) -> bool:
    """A long message is stored as several passages. A short text may be inside another by chance."""
    return passage in message if len(passage) >= _PASSAGE_CHARS else passage == message.strip()


def _is_reply(memory: RecalledMemory) -> bool:
    return memory.type == "experience" and memory.kind != "procedural" and memory.source is None


def _last(history: Sequence[tuple[str | None, str]], role: str) -> str:
    return without_blocks(
        next((text for its_role, text in reversed(history) if its_role == role and text), "")
    )
