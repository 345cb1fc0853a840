"""Whether the sentence around a phrase looks back or ahead."""

from bisect import bisect_left
from typing import Literal

from .rules import WORD_END, WORD_START, Match, Scene, pattern

Tense = Literal["past", "future"]

_REACH = 100
_BLOCK = 500
_SENTENCE_END = r"[.!?;](?:\s|\Z)|[\n。！？；]"
_ENGLISH = (
    # Consumed first, so that "was planning" and "started planning" don't count as plans.
    r"(?P<past>(?:was|were|been|started|began|finished|kept) (?:going to|gonna|planning|hoping)"
    r"|(?:did|was|were|had)(?:n't)?|went|came|got|saw|met|took|made|ran|left|bought|sold|began|won|lost|spent"
    r"|gave|ate|flew|drove|wrote|built|found|broke|paid|told|said|felt|held|sent|swam|became|born"
    # Participles and adjectives say nothing of tense: "will get married", "a used car".
    r"|(?<!\bbe\s)(?<!\bget\s)(?<!getting\s)(?<!\bis\s)(?<!\bare\s)(?<!'m\s)(?<!\ba\s)(?<!\bthe\s)"
    r"(?!scheduled|planned|booked|expected|supposed|excited|hundred)[a-z]{2,12}[a-df-z]ed)"
    r"|(?P<future>will|won't|shall|[a-z]{1,5}'ll|going to|gonna|planning|plans?|planned for|intends?|upcoming"
    r"|(?:scheduled|booked|set|expected|supposed) (?:for|to)|due|(?:hopes?|hoping|wants?|needs?) to|let's"
    r"|(?:have|has) to|can't wait|looking forward|remind me|see you|[a-z]{1,4}'d like to"
    r"|(?:am|is|are|i'm|we're|they're|he's|she's) "
    r"(?!being|feeling|thinking|wondering|loving|amazing|interesting|exciting|boring)[a-z]{2,10}(?<!th)ing"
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
    cues = _cues_near(scene, start)
    before, after = bisect_left(cues, (start,)), bisect_left(cues, (end,))
    for position, kind in cues[max(0, before - 1) : before] + cues[after : after + 1]:
        if kind != "stop" and start - _REACH <= position <= end + _REACH:
            return "past" if kind == "past" else "future"
    return None


def looks_ahead(match: Match, scene: Scene) -> bool:
    """Whether the match lies ahead. What follows "since" never does."""
    return tense(scene, *match.span()) == "future" and not scene.before(match.start(), "since |自[从從]", 8)


def _cues_near(scene: Scene, position: int) -> list[tuple[int, str]]:
    block = position - position % _BLOCK
    if block not in scene.cues:
        found = pattern(_CUES).finditer(scene.text, max(0, block - _REACH), block + _BLOCK + 2 * _REACH)
        scene.cues.clear()  # reading moves forward, so one block is enough to keep
        scene.cues[block] = [
            (cue.start(), str(cue.lastgroup).removeprefix("zh_")) for cue in found if not _is_name(cue, scene)
        ]
    return scene.cues[block]


def _is_name(cue: Match, scene: Scene) -> bool:
    if scene.original[cue.start() : cue.end()] != "Will":
        return False
    return not scene.after(cue.end(), r" (?:i|you|we|they|he|she|it|the|there|be|my)\b")
