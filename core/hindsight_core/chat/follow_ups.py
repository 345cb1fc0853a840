"""What to search for when a message leans on the turn before it."""

import re
from collections.abc import Sequence

from hindsight_core.models.block import without_blocks
from hindsight_core.text.names import find_names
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


def _last(history: Sequence[tuple[str | None, str]], role: str) -> str:
    return without_blocks(
        next((text for its_role, text in reversed(history) if its_role == role and text), "")
    )
