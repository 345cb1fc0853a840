"""WebVTT and SRT transcripts. A speaker's cues in a row are one message, with its place in `metadata`."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from hindsight_core.ingest.report import IngestReport, Tally
from hindsight_core.ingest.source import FileRecord, Source
from hindsight_core.text.english import is_common

_TIMING = re.compile(r"(?m)^[ \t]*((?:\d+:)?\d\d?:\d\d)[.,]\d{1,3}\s*-->\s*\d")
_VOICE = re.compile(r"\s*<v(?:\.[^\s>]*)?\s+([^>]{1,80})>")
_LABEL = re.compile(
    r"(?:- ?|>> ?)?\[?((?:[^\W\d_][\w'’.-]{0,30},? ){0,3}[^\W\d_][\w'’.-]{0,30}(?: \d\d?)?)"
    r"(?: \([^()]{1,40}\))?\]?(?:: +|：)"
)
_TAG = re.compile(r"</?[a-zA-Z\d][^<>]{0,200}>|\{\\[^{}]{0,40}\}")
_NO_CUES = ("WEBVTT", "NOTE", "STYLE", "REGION")
_MESSAGE_CHARS = 500
# Rolling captions repeat the last line. A shorter one may really be said twice.
_ROLLED_CHARS = 20


@dataclass
class _Said:
    line: int
    at: str
    who: str | None
    text: str

    @property
    def is_full(self) -> bool:
        return len(self.text) > _MESSAGE_CHARS * (1 if self.text[-1] in ".?!。" else 4)

    def record(self) -> FileRecord:
        return FileRecord(self.line, {"content": self.text, "name": self.who}, {"metadata": {"at": self.at}})


def fits(head: str) -> bool:
    return head.lstrip().startswith("WEBVTT") or _TIMING.search(head.lstrip()[:60]) is not None


def read(source: Source) -> Iterator[FileRecord]:
    held = None
    for said in _spoken(source):
        if held and said.who == held.who and len(said.text) > _ROLLED_CHARS and held.text.endswith(said.text):
            continue
        if held and said.who == held.who and not held.is_full:
            held.text += f" {said.text}"
            continue
        if held:
            yield held.record()
        held = said
    if held:
        yield held.record()


def _spoken(source: Source) -> Iterator[_Said]:
    """Each line of text. One that names no speaker goes on with the last."""
    speakers, who = _speakers(replace(source, tally=Tally(IngestReport(), ""))), None
    for line, at, words in _cue_lines(source):
        voice, words = _VOICE.match(words), _TAG.sub("", words).strip()
        label = _LABEL.match(words)
        if voice:
            who = html.unescape(voice[1]).strip()
        elif label and label[1] in speakers:
            who, words = label[1], words[label.end() :]
        if words := html.unescape(words).strip():
            yield _Said(line, at, who, words)


def _speakers(source: Source) -> set[str]:
    """The labels that are names. "Remember: ..." looks the same, so the whole file must tell."""
    lines = [words for _, _, words in _cue_lines(source)]
    if any(map(_VOICE.match, lines)):
        return set()
    found = (_LABEL.match(_TAG.sub("", words).strip()) for words in lines)
    labels = Counter(label[1] for label in found if label)
    names = {
        name for name, count in labels.items() if count > 1 or name.isupper() or not is_common(name.lower())
    }
    # Some programs label every line. There, a name in lower case is one too.
    if labels.total() == len(lines):
        return names
    return {name for name in names if not any(word.islower() and len(word) > 3 for word in name.split())}


def _cue_lines(source: Source) -> Iterator[tuple[int, str, str]]:
    for is_blank, block in groupby(enumerate(source.lines(), 1), lambda pair: not pair[1].strip()):
        numbers, lines = zip(*block, strict=True)
        timings = [(place, found[1]) for place, line in enumerate(lines) if (found := _TIMING.match(line))]
        if not (is_blank or timings or lines[0].lstrip().startswith(_NO_CUES)):
            source.tally.problem(numbers[0], "this cue has no line of times, and was left out")
        # With no blank line between two cues, the second one's number comes before its times.
        ends = [place - lines[place - 1].strip().isdecimal() for place, _ in timings[1:]]
        for (place, at), end in zip(timings, [*ends, len(lines)], strict=False):
            yield from ((numbers[place], at, words.replace("\xa0", " ")) for words in lines[place + 1 : end])
