"""From a text to its time spans: match the rules, settle overlaps, take in modifiers, join ranges."""

from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta, timezone
from heapq import heappop, heappush

from hindsight_core.text.scripts import KANA

from . import chinese, english_calendar, english_relative, numeric
from .english_modifiers import modified
from .ranges import joined, opened
from .rules import Direction, Match, Mention, Scene, fold, pattern
from .spans import TimeSpan

_RULES = (*numeric.RULES, *english_relative.RULES, *english_calendar.RULES, *chinese.RULES)
_TRIGGERS = frozenset().union(*(rule.triggers for rule in _RULES))
_TOKEN = "[a-z]+|[" + "".join(sorted(key for key in _TRIGGERS if not "a" <= key[0] <= "z")) + "]"
# A long text is read in blocks, so that one date in a book doesn't run its rules over all of it.
_BLOCK = 2000
_LONGEST_PHRASE = 160

# The next match of each rule, as (start, -end, rule number, match).
_Queue = list[tuple[int, int, int, Match]]


def find_times(
    text: str, anchor: datetime, *, query: bool = False, direction: Direction | None = None
) -> list[TimeSpan]:
    """The dates in `text`, in order and not overlapping, counted from `anchor` in its own offset.

    With `query`, "since", "before", "after" and "until" give open ranges, bounded by 1900 and 2200.
    What is ambiguous or impossible is left out; no text or anchor raises. `direction` tells whether
    "on Friday" lies ahead or behind; without it, only the nearest verb does.

    >>> anchor = datetime.fromisoformat("2025-06-11T09:00+02:00")
    >>> [span.start.isoformat() for span in find_times("It cracked two days ago", anchor)]
    ['2025-06-09T00:00:00+02:00']
    """
    scene = _scene(text, anchor, direction)
    zone = timezone(anchor.utcoffset() or timedelta())
    found: list[TimeSpan] = []
    reached = 0
    for mention in _with_ranges(_mentions(scene), scene):
        if mention.reading.weak or (mention.reading.unsure and not query):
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


def _scene(text: str, anchor: datetime, direction: Direction | None = None) -> Scene:
    return Scene(text, fold(text), anchor.replace(tzinfo=None), anchor.date(), direction)


def _mentions(scene: Scene) -> Iterator[Mention]:
    """Where matches overlap, the leftmost wins, and then the longest."""
    reached = 0
    for block in range(0, len(scene.text), _BLOCK):
        limit = block + _BLOCK
        tokens = _TRIGGERS.intersection(pattern(_TOKEN).findall(scene.text, block, limit + _LONGEST_PHRASE))
        if not tokens:
            continue
        queue: _Queue = []
        for number, rule in enumerate(_RULES):
            if not tokens.isdisjoint(rule.triggers):
                _queue_next(queue, number, scene, max(block, reached), limit)
        while queue:
            start, _, number, m = heappop(queue)
            if start < reached:
                _queue_next(queue, number, scene, reached, limit)
                continue
            try:
                if _is_japanese(m, scene):
                    reached = m.end()
                elif reading := _RULES[number].resolve(m, scene):
                    reached = m.end()
                    yield modified(Mention(start, reached, reading), scene)
            except (ValueError, OverflowError):
                # An impossible date still holds its words: "31 February 2023" is not "February 2023".
                reached = m.end()
            _queue_next(queue, number, scene, m.end(), limit)


def _is_japanese(m: Match, scene: Scene) -> bool:
    """It shares characters with Chinese, but not the words around them. A date with its year is the same."""
    near = scene.text[max(0, m.start() - 20) : m.end() + 20]
    return not m[0].isascii() and bool(pattern(f"[{KANA}]").search(near)) and not m[0][:4].isdigit()


def _queue_next(queue: _Queue, number: int, scene: Scene, position: int, limit: int) -> None:
    """Queue a rule's next match, if one starts before `limit`."""
    m = pattern(_RULES[number].source).search(scene.text, position, limit + _LONGEST_PHRASE)
    if m and m.start() < limit:
        heappush(queue, (m.start(), -m.end(), number, m))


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
