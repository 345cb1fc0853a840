"""Whether a later claim repeats an earlier one, changes it, or leaves it be. In doubt, it leaves it be."""

from typing import Literal

from hindsight_core.text.english import word_set

from .claim import ATTRIBUTE, REPLACED_BY_NEWS, VERB, Claim, Frame
from .places import are_apart

# Different slots that say the same of one value: "I take oat milk", "I prefer oat milk".
_ALIKE = frozenset(
    frozenset(pair.split("+"))
    for pair in word_set("consume+prefer like+prefer use+prefer use+consume be+job own+drive use+drive")
)
# What else a denial in each slot rules out. Giving up chocolate doesn't end liking it.
_RULES_OUT = {
    "quit": ("use", "consume", "do", "employer", "job", "be", "drive", "prefer", "commute"),
    "own": ("drive", "use", f"{VERB}ride", f"{VERB}keep"),
    "like": ("prefer",),
    "be": ("job",),
    "job": ("be",),
}
_DATE = frozenset({"weekday", "day", "month", "year", "week"})
_DURATION = frozenset({"n:second", "n:minute", "n:hour", "n:day", "n:week", "n:month", "n:year"})
# Families in which two values can't hold at once, even if neither is said as news.
_STRICT = frozenset({"marital", "diet"})
_ONCE_A_DAY = frozenset({"wake", "sleep", "start", "finish", "leav", "open", "close"})


def judge(earlier: Claim, later: Claim) -> Literal["repeats", "changes", "unrelated"]:
    """How `later` bears on `earlier`: "changes" means that it changes or ends it."""
    if earlier.subject != later.subject or not any(topic in later.topics for topic in earlier.topics):
        return "unrelated"
    old = [frame for frame in earlier._frames if not frame.implied]
    new = [frame for frame in later._frames if not frame.implied]
    if len(old) == len(new) and all(map(_repeats, old, new)):
        return "repeats"
    if not earlier._vague and any(_changes(a, b) for a in earlier._frames for b in later._frames):
        return "changes"
    return "unrelated"


def _alike(a: Frame, b: Frame) -> bool:
    return a.slot == b.slot or frozenset((a.slot, b.slot)) in _ALIKE


def _repeats(a: Frame, b: Frame) -> bool:
    if a.positive != b.positive or a.facets != b.facets or set(a.value) != set(b.value):
        return False
    if not a.positive:
        # "No coffee after lunch" is not "no coffee".
        same = a.slot == b.slot or ("quit" in (a.slot, b.slot) and (_denies(a, b) or _denies(b, a)))
        return same and a.context == b.context
    if a.rival and b.rival and a.rival != b.rival:
        return False
    # To like a milk is to take it; to like chocolate is not to eat it.
    alike = _alike(a, b) or (a.family == "milk" and {a.slot, b.slot} == {"like", "consume"})
    return alike and (a.context <= b.context or b.context <= a.context)


def _changes(a: Frame, b: Frame) -> bool:
    if b.dated:
        return False
    if a.positive != b.positive:
        return _reverses(a, b) if b.positive else _reverses(b, a)
    if not a.positive or a.additive or b.additive:
        return False
    if a.slot.startswith(ATTRIBUTE):
        return a.slot == b.slot and _attribute_changes(a, b)
    if set(a.value) == set(b.value):
        return a.slot == b.slot and a.context == b.context and _measure_changes(a, b)
    return _replaces(a, b)


def _denies(denial: Frame, other: Frame) -> bool:
    if denial.slot == other.slot or other.slot in _RULES_OUT.get(denial.slot, ()):
        return True
    return denial.slot == "quit" and (
        other.slot.startswith(VERB) or (other.slot, other.family) == ("own", "phone")
    )


def _reverses(denial: Frame, held: Frame) -> bool:
    if not (_denies(denial, held) and denial.context <= held.context and denial.facets <= held.facets):
        return False
    if not denial.value:
        # "I quit my job" ends whichever it was, but one can't tell which of two.
        return not held.additive and (denial.slot == "employer" or not held.value)
    if set(denial.value) == set(held.value):
        return True
    # "My Corolla" is "a Toyota Corolla", but dogs are not hot dogs.
    return denial.named and held.named and held.value[-len(denial.value) :] == denial.value


def _differing(a: Frame, b: Frame) -> set[str]:
    """The kinds of measure that both give, differently."""
    old, new = dict(a.facets), dict(b.facets)
    kinds = {kind for kind in old.keys() & new.keys() if old[kind] != new[kind]}
    if "clock" in kinds and (old["clock"].startswith(new["clock"]) or new["clock"].startswith(old["clock"])):
        kinds.remove("clock")  # "at 7" and "at 7 pm"
    return kinds


def _measure_changes(a: Frame, b: Frame) -> bool:
    kinds = _differing(a, b)
    if not kinds or b.marked:
        return bool(kinds)
    # The gym on Mondays and the gym on Thursdays are both habits, as are pills at 8 and at 20.
    if kinds & _DATE:
        return False
    return "clock" not in kinds or a.slot.removeprefix(VERB) in _ONCE_A_DAY


def _attribute_changes(a: Frame, b: Frame) -> bool:
    if a.context != b.context:
        return False
    if a.facets and b.facets and a.value == b.value:
        old, new = dict(a.facets), dict(b.facets)
        # A bare number is a time, or an amount in whatever unit the other one gave.
        if len(old) == len(new) == 1 and old.keys() != new.keys() and "n:" in (*old, *new):
            (first, x), (second, y) = *a.facets, *b.facets
            money = "n:money" in (first, second)
            return x != y and not y.startswith(f"{x}:") and (money or (b.marked and second not in _DATE))
        if b.marked and old.keys() != new.keys() and {*old, *new} <= _DURATION:
            return True
        moved = b.marked and bool(old.keys() & _DATE and new.keys() & _DATE) and not old.keys() & new.keys()
        return moved or bool(_differing(a, b))
    if a.family != b.family and "place" in (a.family, b.family):
        return False
    if a.family == "place":
        return are_apart(a.value, b.value, moved=b.marked)
    if not (a.value and b.value) or _overlap(a, b):
        return False
    return (a.named and b.named) or (a.family == b.family != "" and (b.marked or a.family == "colour"))


def _overlap(a: Frame, b: Frame) -> bool:
    """Whether one value is the other said more fully."""
    old, new = {*a.value, *a.facets}, {*b.value, *b.facets}
    return old <= new or new <= old


def _replaces(a: Frame, b: Frame) -> bool:
    """Whether a different value takes the earlier one's place."""
    if not (a.value and b.value) or not _alike(a, b) or _overlap(a, b):
        return False
    if ("student",) in (a.value[-1:], b.value[-1:]):
        return False  # people study and work at once
    news = a.marked or b.marked
    if a.context != b.context and (
        a.slot in ("home", "employer", "job", "drive") or (a.context and b.context)
    ):
        return False
    if a.slot == "home":
        if a.rival not in ((), b.value) or b.rival not in ((), a.value):
            return False
        return a.named and b.named and are_apart(a.value, b.value, moved=news)
    if a.slot == "employer":
        return (a.named and b.named) or (b.marked and not (a.named or b.named))
    if "job" in (a.slot, b.slot):
        return a.family == b.family == "occupation" and (b.marked or a.slot == b.slot)
    if a.slot == b.slot and (a.slot in REPLACED_BY_NEWS or a.slot == "partner"):
        return b.marked or (news and not a.slot.startswith(VERB)) or a.slot == "partner"
    if a.slot == b.slot == "prefer" and (a.rival or b.rival):
        return a.rival in ((), b.value) and b.rival in ((), a.value)
    if a.slot in ("like", "own") or b.slot in ("like", "own"):
        return False
    if a.family and a.family == b.family:
        if a.family in _STRICT or (a.slot == b.slot == "prefer" and a.context == b.context):
            return True
        if b.context and not a.context and a.slot == "use":
            return False  # a tool for one purpose leaves the general one in use
        return b.marked or (a.marked and a.family != "occupation")
    return a.slot == b.slot == "use" and b.marked and bool(a.context) and a.context == b.context
