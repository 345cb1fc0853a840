"""WebVTT and SRT transcripts. A speaker's cues in a row are one message, with its place in `metadata`."""

import html
import re
from collections.abc import Iterator
from itertools import groupby

from hindsight_core.ingest.source import FileRecord, Source

_TIMING = re.compile(r"(?m)^\s*((?:\d+:)?\d\d?:\d\d)[.,]\d{1,3}\s*-->\s*\d")
_VOICE = re.compile(
    r"<v(?:\.[^\s>]*)?\s+([^>]{1,80})>|(?m:^)(?:- ?|>> ?)?\[?((?:[^\W\d_][\w'’.-]* ?){1,4}\d?)\]?: +"
)
_TAG = re.compile(r"<[^<>]{0,200}>|\{\\[^{}]{0,40}\}")
_NO_CUES = ("WEBVTT", "NOTE", "STYLE", "REGION")
_MESSAGE_CHARS = 500


def fits(head: str) -> bool:
    return head.lstrip().startswith("WEBVTT") or _TIMING.search(head.lstrip()[:60]) is not None


def read(source: Source) -> Iterator[FileRecord]:
    held: tuple[int, str, str | None] | None = None
    text = ""
    for line, at, who, words in _turns(source):
        if held and (
            who != held[2]
            or (len(text) > _MESSAGE_CHARS and text[-1] in ".?!。")
            or len(text) > 4 * _MESSAGE_CHARS
        ):
            yield _record(*held, text)
            held, text = None, ""
        held = held or (line, at, who)
        # Rolling captions repeat the last line.
        text = text if len(words) > 20 and text.endswith(words) else f"{text} {words}".strip()
    yield from [_record(*held, text)] if held else ()


def _record(line: int, at: str, who: str | None, text: str) -> FileRecord:
    return FileRecord(line, {"content": text, "name": who}, {"metadata": {"at": at}})


def _turns(source: Source) -> Iterator[tuple[int, str, str | None, str]]:
    who = None
    for is_blank, block in groupby(enumerate(source.lines(), 1), lambda pair: not pair[1].strip()):
        numbers, lines = zip(*block, strict=True)
        timings = [(place, found[1]) for place, line in enumerate(lines) if (found := _TIMING.match(line))]
        if not (is_blank or timings or lines[0].lstrip().startswith(_NO_CUES)):
            source.tally.problem(numbers[0], "this cue has no line of times, and was left out")
        for (place, at), (end, _) in zip(timings, [*timings[1:], (len(lines), "")], strict=False):
            for words in lines[place + 1 : end]:
                voice = _VOICE.match(words if words.startswith("<v") else (words := _TAG.sub("", words)))
                if voice and (
                    voice[1] or all(not part.islower() or len(part) < 4 for part in voice[2].split())
                ):
                    who, words = (voice[1] or voice[2]).strip(), words[voice.end() :]
                if words := html.unescape(_TAG.sub("", words)).strip():
                    yield numbers[0], at, who, words
