"""Text and Markdown: one record for each paragraph."""

import re
from collections.abc import Iterator

from hindsight_core.ingest.source import Ids, Record, Source, digest

_HEADING = re.compile(r"#{1,6}\s")
_STOP = re.compile(r"\n|(?<=[.!?])\s|(?<=[。！？])|\Z")


def read(source: Source) -> Iterator[Record]:
    """A paragraph that has grown since it was last ingested gives only its new end."""
    ids = Ids()
    paragraphs = [(line, text, list(_beginnings(text, ids))) for line, text in _paragraphs(source.text)]
    seen = source.options.seen({(source.document_id, key) for *_, ends in paragraphs for _, key in ends})
    for line, text, ends in paragraphs:
        known = max((end for end, key in ends if (source.document_id, key) in seen), default=0)
        yield Record(line, {"content": text[known:].strip() or text, "id": ends[-1][1]})


def _paragraphs(text: str) -> Iterator[tuple[int, str]]:
    """A heading stays with what follows it, and a fenced block stays whole."""
    lines: list[str] = []
    first, fenced, has_body = 0, False, False
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            first = first if lines else number
            fenced ^= line.lstrip().startswith("```") and line.count("```") == 1
            has_body = has_body or not _HEADING.match(line)
            lines.append(line.rstrip())
        elif has_body and not fenced:
            yield first, "\n".join(lines)
            lines, has_body = [], False
        elif lines:
            lines.append("")
    if lines:
        yield first, "\n".join(lines).rstrip()


def _beginnings(text: str, ids: Ids) -> Iterator[tuple[int, str]]:
    """For the end of each line and sentence, the id that the paragraph would have if it stopped there."""
    chain, start = "", 0
    for stop in _STOP.finditer(text):
        if words := text[start : stop.start()].split():
            for word in words:
                chain = digest(chain, word)
            yield stop.start(), ids.next(chain)
        start = stop.start()
