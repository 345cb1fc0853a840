"""How much a turn matters, judged by its wording, in English and Chinese."""

import re

from hindsight_core.text.terms import terms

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
_CORRECTION = re.compile(
    r"^\W*(?:actually|correction|no[,.] (?:it|that|my|the))\b|\b(?:i meant|i was wrong|scratch that"
    r"|that'?s (?:wrong|incorrect|not right)|i misspoke|to correct (?:myself|that))\b"
    r"|更正|纠正|说错了|不对[，,]|其实是"
)
_UNDECIDED = re.compile(
    r"(?:n't|\bnot|\bnever|\bno)(?: \w+)? (?:decided|agreed|decision)|[没未][^，。]{0,2}决定"
)
_PLEASANTRIES = frozenset(
    terms(
        "hi hello hey morning evening good night bye goodbye see later soon thanks thank cheers welcome "
        "ok okay sure yes yeah yep no nope great nice cool awesome lovely wow lol haha hmm oh got sounds "
        "fine well going doing today day lot much please sorry problem worries take care talk noted "
        "alright right perfect"
    )
)
_CHINESE_PLEASANTRIES = re.compile(
    r"你好|您好|谢谢|多谢|好的|再见|早上好|晚安|没事|不客气|收到|[哈嗯哦啊好呀吧你]"
)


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
    if is_decision(text) or (by_user and _CORRECTION.search(lowered)):
        return HIGH if by_user else _TOOL_RESULT
    if len(text) < 80:
        words = [term for term in terms(_CHINESE_PLEASANTRIES.sub(" ", text)) if any(map(str.isalnum, term))]
        if _PLEASANTRIES.issuperset(words):
            return _SMALL_TALK
    return USUAL
