"""JSON and JSON Lines: each value is a ChatGPT or Claude conversation, or messages in a common layout."""

from collections.abc import Iterator
from contextlib import closing

from hindsight_core.ingest import chatgpt, claude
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
    return chatgpt.fits(value) or claude.fits(value)


def _exported(source: Source, conversation: object, line: int) -> Iterator[FileRecord]:
    if chatgpt.fits(conversation):
        yield from chatgpt.read(conversation, line, source.tally)
    elif claude.fits(conversation):
        yield from claude.read(conversation, line, source.tally)
    else:
        source.tally.problem(line, "a conversation has neither mapping nor chat_messages")
