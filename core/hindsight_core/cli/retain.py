"""`hindsight-memory retain`"""

from typing import Annotated, Any

import typer

from hindsight_core.cli.invocation import (
    BankArgument,
    Invocation,
    JsonOption,
    PathOption,
    TagsOption,
    WaitOption,
    finish,
)
from hindsight_core.cli.output import counted, note_redacted
from hindsight_core.errors import InvalidInputError


def retain(
    call: typer.Context,
    bank: BankArgument,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What to remember.")],
    speaker: Annotated[str | None, typer.Option(help="Who said it.")] = None,
    role: Annotated[str | None, typer.Option(help="user (the default), assistant or tool.")] = None,
    timestamp: Annotated[str | None, typer.Option(help="When, in ISO 8601. Default: now.")] = None,
    session_id: Annotated[str | None, typer.Option(help="The conversation that it is part of.")] = None,
    document_id: Annotated[str | None, typer.Option(help="Replaces what was kept under this id.")] = None,
    context: Annotated[str | None, typer.Option(help="The setting, such as 'support call'.")] = None,
    source: Annotated[str | None, typer.Option(help="Where it came from.")] = None,
    tags: TagsOption = None,
    wait: WaitOption = False,
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remember a text."""
    invocation = Invocation.of(call, path, as_json)
    if text == "-":
        raise InvalidInputError("TEXT is the text itself; to remember a file or a pipe, use `ingest`")
    origin: dict[str, Any] = {"speaker": speaker, "role": role, "context": context, "source": source}
    place: dict[str, Any] = {"session_id": session_id, "document_id": document_id}
    with invocation.open(create=True) as memory:
        result = memory.retain(bank, text, timestamp=timestamp, tags=tags, **origin, **place)
        finish(memory, wait=wait)
    note_redacted(result.redacted)
    added = counted(len(result.memory_ids), "memory", "memories")
    done = f"Retained {added} in {bank}, as document {result.document_id}."
    invocation.report(result, "Nothing new to retain." if result.operation_id is None else done)
