"""Whether the sentence around a phrase looks back or ahead."""

from bisect import bisect_left
from typing import Literal

from .rules import WORD_END, WORD_START, Match, Scene, pattern

Tense = Literal["past", "future"]

_REACH = 100
_BLOCK = 500
# The odds that a date lies ahead where its verb alone is known.
_BY_VERB = {"future": 200.0, "past": 1 / 200, None: 1.0}
_LIKELY = 0.75
_SENTENCE_END = r"[.!?;](?:\s|\Z)|[\n。！？；]"
_ENGLISH = (
    # Consumed first, so that "was planning" and "started planning" don't count as plans.
    r"(?P<past>(?:was|were|been|started|began|finished|kept) (?:going to|gonna|planning|hoping)"
    r"|(?:did|was|were|had)(?:n't)?|went|came|got|saw|met|took|made|ran|left|bought|sold|began|won|lost|spent"
    r"|gave|ate|flew|drove|wrote|built|found|broke|paid|told|said|felt|held|sent|swam|became|born"
    r"|spoke|heard|rang|brought|caught|fell|slept|woke|drank|sang|rode|threw|wore|chose|forgot|taught|sat"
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
    """None for a habit, and where the sentence doesn't say."""
    if (chances := _chances(scene, start, end)) is None:
        return _by_verb(scene, start, end)
    return "future" if chances[0] > _LIKELY else "past" if chances[1] > _LIKELY else None


def odds_ahead(match: Match, scene: Scene) -> float:
    """The odds that the match lies ahead and not behind. What follows "since" never does."""
    if scene.before(match.start(), "since (?:the )?|自[从從]", 12):
        return 0
    if (chances := _chances(scene, *match.span())) is None:
        return _BY_VERB[_by_verb(scene, *match.span())]
    # What is neither, such as a habit, speaks for neither.
    neither = max(1 - sum(chances), 0) / 4 + 0.002
    return (chances[0] + neither) / (chances[1] + neither)


def masked(scene: Scene, start: int, end: int) -> str:
    """The phrase's sentence as a `Direction` reads it: the tense of the nearest verb stands in its place."""
    before = pattern(_SENTENCE_END).split(scene.text[max(0, start - _REACH) : start])[-1]
    after = pattern(_SENTENCE_END).split(scene.text[end : end + _REACH])[0]
    # The words just before it count twice, once under a name of their own.
    near = " ".join(f"near{word}" for word in before.replace("'", "").split()[-4:])
    return f"{before} thedate {after} verb{_by_verb(scene, start, end)} {near}"


def _chances(scene: Scene, start: int, end: int) -> tuple[float, float] | None:
    is_english = scene.text[start:end].isascii()
    return scene.direction(masked(scene, start, end)) if scene.direction and is_english else None


def _by_verb(scene: Scene, start: int, end: int) -> Tense | None:
    """By the nearest cue before the phrase in its sentence, or else the first one after it."""
    cues = _cues_near(scene, start)
    before, after = bisect_left(cues, (start,)), bisect_left(cues, (end,))
    for position, kind in cues[max(0, before - 1) : before] + cues[after : after + 1]:
        if kind != "stop" and start - _REACH <= position <= end + _REACH:
            return "past" if kind == "past" else "future"
    return None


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
