"""From a text to its time spans: match the rules, settle overlaps, take in modifiers, join ranges."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, time, timedelta, timezone

from . import chinese, english_calendar, english_relative, numeric
from .english_modifiers import modified
from .ranges import joined, opened
from .rules import Mention, Reading, Rule, Scene, fold, pattern
from .spans import TimeSpan

_RULES = (*numeric.RULES, *english_relative.RULES, *english_calendar.RULES, *chinese.RULES)
_TRIGGERS = frozenset().union(*(rule.triggers for rule in _RULES))
_TOKEN = "[a-z]+|[" + "".join(sorted(key for key in _TRIGGERS if not "a" <= key[0] <= "z")) + "]"
# A long text is read in blocks, so that one date in a book doesn't run its rules over all of it.
_BLOCK = 2000
_LONGEST_PHRASE = 160


def find_times(text: str, anchor: datetime, *, query: bool = False) -> list[TimeSpan]:
    """The dates in `text`, in order and not overlapping, counted from `anchor` in its own offset.

    With `query`, "since", "before", "after" and "until" give open ranges, bounded by 1900 and 2200.
    What is ambiguous or impossible is left out; no text or anchor raises.

    >>> anchor = datetime.fromisoformat("2025-06-11T09:00+02:00")
    >>> [span.start.isoformat() for span in find_times("It cracked two days ago", anchor)]
    ['2025-06-09T00:00:00+02:00']
    """
    scene = _scene(text, anchor)
    zone = timezone(anchor.utcoffset() or timedelta())
    found: list[TimeSpan] = []
    reached = 0
    for mention in _with_ranges(_mentions(scene), scene):
        if mention.reading.weak:
            continue
        start, end, reading = opened(mention, scene) if query else mention
        start = max(start, reached)
        if start >= end:
            continue
        first = datetime.combine(reading.period.first, time.min, zone)
        last = datetime.combine(reading.period.last, time.max, zone)
        found.append(TimeSpan(first, last, text[start:end], start))
        reached = end
    return found


def has_date(text: str, anchor: datetime) -> bool:
    """Whether `find_times` would find anything; stops at the first."""
    scene = _scene(text, anchor)
    return any(not mention.reading.weak for mention in _with_ranges(_mentions(scene), scene))


def _scene(text: str, anchor: datetime) -> Scene:
    return Scene(text, fold(text), anchor.replace(tzinfo=None), anchor.date())


def _mentions(scene: Scene) -> Iterator[Mention]:
    """Where matches overlap, the leftmost wins, and then the longest."""
    reached = 0
    for block in range(0, len(scene.text), _BLOCK):
        tokens = _TRIGGERS.intersection(
            pattern(_TOKEN).findall(scene.text, block, block + _BLOCK + _LONGEST_PHRASE)
        )
        if not tokens:
            continue
        rules = (rule for rule in _RULES if not tokens.isdisjoint(rule.triggers))
        matches = [match for rule in rules for match in _matches(rule, scene, block)]
        for start, end, reading in sorted(matches, key=lambda match: (match[0], -match[1])):
            if start < reached:
                continue
            reached = end
            if reading:
                with suppress(ValueError, OverflowError):
                    yield modified(Mention(start, end, reading), scene)


def _matches(rule: Rule, scene: Scene, block: int) -> Iterator[tuple[int, int, Reading | None]]:
    """The matches that start in a block. An impossible date has no reading, but still holds its words."""
    regex, position = pattern(rule.source), block
    while (m := regex.search(scene.text, position, block + _BLOCK + _LONGEST_PHRASE)) is not None:
        if m.start() >= block + _BLOCK:
            return
        position = m.end()
        try:
            reading = rule.resolve(m, scene)
        except (ValueError, OverflowError):
            yield m.start(), m.end(), None
            continue
        if reading:
            yield m.start(), m.end(), reading


def _with_ranges(mentions: Iterable[Mention], scene: Scene) -> Iterator[Mention]:
    held: Mention | None = None
    for mention in mentions:
        if held and mention.start < held.end:
            # A modifier reached back over the mention before: "Friday before 9 June".
            if held.start < mention.start:
                yield held
            held = mention
        elif held and (whole := joined(held, mention, scene)):
            yield whole
            held = None
        else:
            if held:
                yield held
            held = mention
    if held:
        yield held
