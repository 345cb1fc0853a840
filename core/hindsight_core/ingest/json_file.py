"""JSON and JSON Lines: each value is of a known program's export, or messages in a common layout."""

from collections.abc import Iterator
from contextlib import closing

from hindsight_core.ingest import formats
from hindsight_core.ingest.json_stream import values_in, with_lines
from hindsight_core.ingest.messages import Walk
from hindsight_core.ingest.source import FileRecord, ForeignError, Source

_BANK_HEADER = ("header", "hindsight-memory")


def read(source: Source) -> Iterator[FileRecord]:
    with closing(Walk(source)) as walk:
        for value in values_in(source.chunks(), source.tally.problem):
            if _opens_a_bank(value.parsed):
                # Read as messages, its outdated beliefs and private memories would become plain statements.
                raise ForeignError("this is an exported bank; use `hindsight-memory import` or banks.import_")
            try:
                wrapped = value.parsed.get("conversations") if isinstance(value.parsed, dict) else None
                if isinstance(wrapped, list) and any(map(_is_exported, wrapped)):
                    for conversation in wrapped:
                        yield from _exported(source, conversation, value.line)
                elif _is_exported(value.parsed):
                    yield from _exported(source, value.parsed, value.line)
                else:
                    yield from walk.records(with_lines(value), value.line, {})
            except RecursionError:
                source.tally.problem(value.line, "this JSON nests too deeply")
        walk.finish()


def _opens_a_bank(value: object) -> bool:
    return isinstance(value, dict) and (value.get("record"), value.get("format")) == _BANK_HEADER


def _is_exported(value: object) -> bool:
    return any(known.fits(value) for known in formats.IN_JSON)


def _exported(source: Source, conversation: object, line: int) -> Iterator[FileRecord]:
    if known := next((known for known in formats.IN_JSON if known.fits(conversation)), None):
        yield from known.read(conversation, line, source)
    else:
        source.tally.problem(line, "a conversation has neither mapping nor chat_messages")
