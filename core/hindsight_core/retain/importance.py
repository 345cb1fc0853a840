"""How much a turn matters, judged by its wording."""

import re

from hindsight_core.heads.model import LIKELY, head

USUAL, HIGH = 0.5, 0.8
_SMALL_TALK, _TOOL_RESULT, _ASKED_TO_KEEP = 0.1, 0.6, 0.9

_KEEP = re.compile(
    r"(?:^|[.!:,]\s*|please )(?:remember(?: (?:this|that|to|my|our|i)\b|[:,])|note (?:this|that)\b"
    r"|keep in mind|(?:don'?t|do not|never) forget|important[:!]|for future reference|from now on)"
    r"|记住|别忘|不要忘|务必|重要[：:]"
)
_DECISION = re.compile(
    r"\b(?:decided|decision(?: is\b|:)|agreed (?:to|on|that)\b|settled on|opted (?:for|to)|signed off"
    r"|(?:we|i)(?: have|'ve)? (?:chose|chosen|approved?)\b"
    r"|(?:we(?:'ll| will|'re| are)|i(?:'ll| will|'m| am)|let'?s) go(?:ing)? with)|决定|敲定|选定|就这么定"
)
_UNDECIDED = re.compile(
    r"(?:n't|\bnot|\bnever|\bno)(?: \w+)? (?:decided|agreed|decision)|[没未][^，。]{0,2}决定"
)
# From this chance, a short turn is taken for small talk.
_IDLE, _SHORT = 0.7, 80
# From this chance, a turn is taken for a correction.
_UNDOES = 0.8


def is_decision(text: str) -> bool:
    lowered = text.lower().replace("’", "'")
    asks = lowered.rstrip().endswith(("?", "？")) and not re.search(r"[.!。！]", lowered)
    return bool(_DECISION.search(lowered)) and not asks and not _UNDECIDED.search(lowered)


def importance_of(text: str, *, by_user: bool, is_tool_result: bool) -> float:
    """Only a user's wording can raise it to the top, or any web page could promote itself."""
    if is_tool_result:
        return _TOOL_RESULT
    lowered = text.lower().replace("’", "'")
    if by_user and _KEEP.search(lowered):
        return _ASKED_TO_KEEP
    if not by_user and len(text) >= _SHORT:
        return _TOOL_RESULT if is_decision(text) else USUAL
    chances = head("sentence").read(text)
    corrects = by_user and (chances["change"] > LIKELY or head("undoing").read(text)["undoes"] > _UNDOES)
    if is_decision(text) or corrects:
        return HIGH if by_user else _TOOL_RESULT
    return _SMALL_TALK if len(text) < _SHORT and chances["chat"] > _IDLE else USUAL
