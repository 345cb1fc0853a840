"""Whether the sentence around a phrase looks back or ahead."""

from typing import Literal

from .rules import WORD_END, WORD_START, Match, Scene, pattern

Tense = Literal["past", "future"]

_REACH = 100
_SENTENCE_END = r"[.!?;](?:\s|\Z)|[\n。！？；]"
_ENGLISH = (
    # Consumed first, so that "was planning" and "started planning" don't count as plans.
    r"(?P<past>(?:was|were|been|started|began|finished|kept) (?:going to|gonna|planning|hoping)"
    r"|(?:did|was|were|had)(?:n't)?|went|came|got|saw|met|took|made|ran|left|bought|sold|began|won|lost|spent"
    r"|gave|ate|flew|drove|wrote|built|found|broke|paid|told|said|felt|held|sent|swam|became|born"
    r"|(?!scheduled|planned|booked|expected|supposed|excited|hundred)[a-z]{2,12}[a-df-z]ed)"
    r"|(?P<future>will|won't|shall|[a-z]{1,5}'ll|going to|gonna|planning|plans?|planned for|intends?|upcoming"
    r"|(?:scheduled|booked|set|expected|supposed) (?:for|to)|due|(?:hopes?|hoping|wants?|needs?) to|let's"
    r"|(?:have|has) to|can't wait|looking forward|remind me|see you|[a-z]{1,4}'d like to"
    r"|(?:am|is|are|i'm|we're|they're|he's|she's) (?!been|being)[a-z]{2,10}(?<!th)ing"
    r"|(?:is|are|starts|begins|opens|arrives|leaves|expires|ends)(?= (?:on|in) ))"
)
_CHINESE = (
    r"(?P<zh_future>打算|计划|計劃|計畫|准备|準備|预计|預計|即将|即將|将[于在会要]|將[於在會要]|想去|提醒我|截止"
    r"|(?<![重主只需必摘纪紀概])要(?![求了是])|(?<=[我你他她们們也就还還都月日号號])[会會](?![议議员員计計了]))"
    r"|(?P<zh_past>(?<![为為除])了(?!解)|(?<=[去来來吃看见見到做])[过過]|已经|已經|曾经|曾經)"
)
_CUES = f"{WORD_START}(?:{_ENGLISH}){WORD_END}|{_CHINESE}|(?P<stop>{_SENTENCE_END})"


def tense(scene: Scene, start: int, end: int) -> Tense | None:
    """By the nearest cue before the phrase in its sentence, or else the first one after it."""
    cues = pattern(_CUES)
    found: Tense | None = None
    for cue in cues.finditer(scene.text, max(0, start - _REACH), end):
        if cue.start() >= start:
            break
        found = None if cue["stop"] else _tense_of(cue, scene) or found
    if found:
        return found
    for cue in cues.finditer(scene.text, end, end + _REACH):
        if cue["stop"]:
            break
        if found := _tense_of(cue, scene):
            return found
    return None


def looks_ahead(match: Match, scene: Scene) -> bool:
    return tense(scene, *match.span()) == "future"


def _tense_of(cue: Match, scene: Scene) -> Tense | None:
    is_name = scene.original[cue.start() : cue.end()] == "Will" and not scene.after(
        cue.end(), r" (?:i|you|we|they|he|she|it|the|there|be|my)\b"
    )
    if is_name:
        return None
    return "past" if cue["past"] or cue["zh_past"] else "future"
