"""WhatsApp's "Export chat", as Android and iOS write it.

A line with no time goes on with the last message.
"""

import re
from collections.abc import Iterator

from hindsight_core.ingest.source import NO_TEXT, NOT_SHOWN, FileRecord, Source

_DAY = r"\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4}\.?"
_CLOCK = r"(?:[上下]午 ?)?\d\d?[:.]\d\d(?:[:.]\d\d)?(?: ?[AaPp]\.? ?[Mm]\.?)?"
_OPENS = re.compile(
    rf"(\[)?(?P<day>{_DAY}),? (?:à |um )?(?P<clock>{_CLOCK})(?(1)\] | [-–] )(?P<rest>.*)", re.DOTALL
)
_SAID = re.compile(r"~? ?(?P<who>[^:\n\"“]{1,80}): ?(?P<text>.*)", re.DOTALL)
# iOS marks what the app wrote, and Android puts it in angle brackets or after a file's name.
_MARK = "\u200e"
_BY_THE_APP = re.compile(
    r"\A<[^<>\n]{1,60}>\Z|\A\S+\.\w{3,4} \([^()\n]{1,30}\)$|\A(?:This message was"
    r"|You) deleted.{0,14}\Z|\Anull\Z"
    rf"| ?{_MARK}?<This message was edited>\Z|{_MARK}.*",
    re.MULTILINE,
)
_PLAIN = str.maketrans({"\u202f": " ", "\xa0": " ", "\u202a": "", "\u202c": ""})


def fits(head: str) -> bool:
    lines = [line for line in head[:4000].splitlines() if line.strip()]
    opening = [found for line in lines[:20] if (found := _opening(line))]
    return any(map(_opening, lines[:3])) and any(_SAID.match(found["rest"]) for found in opening)


def read(source: Source) -> Iterator[FileRecord]:
    for line, when, rest in _messages(source):
        if (said := _SAID.match(rest)) is None:
            source.tally.skip(NOT_SHOWN)
        elif text := _BY_THE_APP.sub("", said["text"].strip()).strip():
            message = {"content": text, "name": said["who"].strip(_MARK + " "), "timestamp": when}
            yield FileRecord(line, message, {"source": "whatsapp"})
        else:
            source.tally.skip(NO_TEXT)


def _messages(source: Source) -> Iterator[tuple[int, str, str]]:
    first, when, parts = 0, "", list[str]()
    for number, line in enumerate(source.lines(), 1):
        if found := _opening(line):
            yield from [(first, when, "".join(parts))] if parts else ()
            clock = re.sub(r"(?i)([ap])\.? ?m\.?", r"\1m", re.sub(r"(?<=\d)\.(?=\d)", ":", found["clock"]))
            first, when, parts = number, f"{found['day'].rstrip('.')} {clock}", [found["rest"]]
        elif parts:
            parts.append(line)
        elif line.strip():
            source.tally.problem(number, "this line comes before the first message, and was left out")
    yield from [(first, when, "".join(parts))] if parts else ()


def _opening(line: str) -> re.Match[str] | None:
    return _OPENS.match(line.lstrip(_MARK).translate(_PLAIN))
