"""`hindsight-memory export`, `import` and `backup`"""

import sys
from typing import Annotated

import typer

from hindsight_core.cli.invocation import BankArgument, Invocation, JsonOption, PathOption, finish
from hindsight_core.cli.output import counted
from hindsight_core.errors import NotFoundError

_STANDARD_STREAM = "-"


def export(
    context: typer.Context,
    bank: BankArgument,
    file: Annotated[str, typer.Argument(metavar="FILE", help="The file to write, or - for stdout.")],
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a whole bank to a JSON Lines file."""
    invocation = Invocation.of(context, path, as_json)
    with invocation.open() as memory:
        invocation.require_bank(memory, bank)
        if file == _STANDARD_STREAM:
            memory.banks.export(bank, sys.stdout.buffer)
            return
        memory.banks.export(bank, file)
        count = memory.banks.stats(bank).memories
    done = f"Exported {bank}, with {counted(count, 'memory', 'memories')}, to {file}."
    invocation.report({"bank_id": bank, "file": file, "memories": count}, done)


def import_(
    context: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="What `export` wrote, or - for stdin.")],
    bank: Annotated[str | None, typer.Option(help="The new bank's id. Default: the one in the file.")] = None,
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a bank from an export: all of it or, on an error, none."""
    invocation = Invocation.of(context, path, as_json)
    with invocation.open(create=True) as memory:
        made = memory.banks.import_(sys.stdin.buffer if file == _STANDARD_STREAM else file, bank)
        finish(memory, wait=False)
        count = memory.banks.stats(made.id).memories
    done = f"Imported {made.id}, with {counted(count, 'memory', 'memories')}."
    invocation.report({"bank_id": made.id, "file": file, "memories": count}, done)


def backup(
    context: typer.Context,
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="A new or empty folder.")],
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy the whole store, even while it is in use."""
    invocation = Invocation.of(context, path, as_json)
    if not invocation.has_store():
        raise NotFoundError(invocation.no_store())
    with invocation.open() as memory:
        memory.banks.backup(folder)
    done = f"Copied {invocation.place} to {folder}, which opens with --path."
    invocation.report({"store": invocation.place, "backup": folder}, done)
