"""WhatsApp's "Export chat", as Android and iOS write it in their many locales.

A line with no time goes on with the last message.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from hindsight_core.ingest.source import NO_TEXT, NOT_SHOWN, FileRecord, Source

_DAY = r"(?P<day>\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4})\.?"
# The words around the figures are the locale's. Those that aren't known are reported with the time.
_CLOCK = r"(?P<clock>[^\d\n\[\]]{0,8}?\d\d?[:.]\d\d(?:[:.]\d\d)?[^\d\n\[\]:]{0,14}?)"
_OPENINGS = (
    re.compile(rf"(\[)?{_DAY}[,،]? {_CLOCK}(?(1)\] | [-–] )(?P<rest>.*)", re.DOTALL),
    # As messages are copied from the app's window.
    re.compile(rf"\[{_CLOCK}, {_DAY}\] (?P<rest>.*)", re.DOTALL),
)
_AT = re.compile(r"^(?:à|às|um|klo|kl\.?|ore|a las|om|в) | (?:uhr|h|ч\.)$")
_HALVES = {
    "am": re.compile(r"a\.? ?m\.?|vorm\.|morgens|de la mañana|da manhã|上午|早上|清晨|凌晨|午前|오전"),
    "pm": re.compile(r"p\.? ?m\.?|nachm\.|abends|de la tarde|da tarde|下午|中午|傍晚|晚上|午後|오후"),
}
_SAID = re.compile(r"~? ?(?P<who>[^:\n\"“]{1,80}): ?(?P<text>.*)", re.DOTALL)
# iOS puts this before what the app wrote. Android uses angle brackets, or a note after a file's name.
_MARK = "\u200e"
_BY_THE_APP = re.compile(
    r"\A(?:<[^<>\n]{1,60}>|This message was deleted\.?|You deleted this message\.?|null)\Z"
    r"|\A(?:[A-Z]{3}-\d{8}-WA\d+\.\w{3,4} \([^()\n]{1,30}\)|.{1,200} \(file attached\))$"
    rf"|\A{_MARK}(?:.* \w+\.?|<.*>)$|{_MARK}<[^<>\n]{{1,200}}>\Z"
    rf"|{_MARK}\w+ omitted\Z|<This message was edited>\Z",
    re.MULTILINE,
)
_PLAIN = str.maketrans({"\u202f": " ", "\xa0": " ", "\u202a": "", "\u202c": "", "\u200f": ""})
_SHORT_YEAR = re.compile(r"(\d\d?[./-] ?\d\d?[./-] ?)(\d\d)")


def fits(head: str) -> bool:
    lines = [line for line in head[:4000].splitlines() if line.strip()]
    opening = [found for line in lines[:20] if (found := _opening(line))]
    return any(map(_opening, lines[:3])) and any(_SAID.match(found["rest"]) for found in opening)


def read(source: Source) -> Iterator[FileRecord]:
    year_is_last = _year_is_last(source)
    for line, opening, rest in _messages(source):
        if (said := _SAID.match(rest)) is None:
            source.tally.skip(NOT_SHOWN)
        elif text := _BY_THE_APP.sub("", said["text"].strip()).replace(_MARK, "").strip():
            short = _SHORT_YEAR.fullmatch(opening["day"]) if year_is_last else None
            day = f"{short[1]}20{short[2]}" if short else opening["day"]
            when = f"{day} {_clock(opening['clock'])}"
            message = {"content": text, "name": said["who"].strip(_MARK + " "), "timestamp": when}
            yield FileRecord(line, message, {"source": "whatsapp"})
        else:
            source.tally.skip(NO_TEXT)


def _year_is_last(source: Source) -> bool:
    """For dates such as 13/03/25. A chat runs forward, so a year never falls, nor changes within a month."""
    days = (re.findall(r"\d+", found["day"]) for found in map(_opening, source.lines()) if found)
    return all(
        before[2] == after[2] or (int(before[2]) < int(after[2]) and before[:2] != after[:2])
        for before, after in pairwise(days)
    )


def _clock(written: str) -> str:
    clock = re.sub(r"(?<=\d)\.(?=\d)", ":", _AT.sub("", written.lower().strip()))
    for half, spellings in _HALVES.items():
        if spellings.search(clock):
            return f"{spellings.sub('', clock).strip()} {half}"
    return clock


def _messages(source: Source) -> Iterator[tuple[int, re.Match[str], str]]:
    first, opening, parts = 0, None, list[str]()
    for number, line in enumerate(source.lines(), 1):
        if found := _opening(line):
            if opening:
                yield first, opening, "".join(parts)
            first, opening, parts = number, found, [found["rest"]]
        elif opening:
            parts.append(line)
        elif line.strip():
            source.tally.problem(number, "this line comes before the first message, and was left out")
    if opening:
        yield first, opening, "".join(parts)


def _opening(line: str) -> re.Match[str] | None:
    plain = line.lstrip(_MARK + " \t").translate(_PLAIN)
    return next(filter(None, (opening.match(plain) for opening in _OPENINGS)), None)
