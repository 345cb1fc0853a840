"""`hindsight-memory banks` and `reindex`"""

import sys
from typing import Annotated, Any

import typer

from hindsight_core.cli.call import Pairs, values_of
from hindsight_core.cli.invocation import BankArgument, Invocation, JsonOption, PathOption, finish
from hindsight_core.cli.output import counted, note, print_json, progress, say
from hindsight_core.client import Hindsight
from hindsight_core.errors import InvalidInputError, NotFoundError
from hindsight_core.models.records import Bank

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def _banks(context: typer.Context, path: PathOption = None, as_json: JsonOption = False) -> None:
    """List the banks, or show or delete one."""
    Invocation.of(context, path, as_json)
    if context.invoked_subcommand is None:
        list_(context)


@app.command("list")
def list_(context: typer.Context, path: PathOption = None, as_json: JsonOption = False) -> None:
    """List the banks. This is the default."""
    invocation = Invocation.of(context, path, as_json)
    with invocation.open() as memory:
        banks = [_facts(memory, bank) for bank in memory.banks.list()]
    if invocation.as_json:
        print_json(banks)
    elif not banks:
        note(f"There are no banks in {invocation.place}; `retain` or `ingest` makes one.")
    else:
        say(("memories  documents  created     bank", "bold"))
        for bank in banks:
            say(f"{bank['memories']:>8}  {bank['documents']:>9}  {bank['created_at'][:10]}  {bank['id']}")


@app.command()
def show(
    context: typer.Context, bank: BankArgument, path: PathOption = None, as_json: JsonOption = False
) -> None:
    """Show what a bank holds."""
    invocation = Invocation.of(context, path, as_json)
    with invocation.open() as memory:
        invocation.require_bank(memory, bank)
        facts = _facts(memory, memory.banks.get(bank))
    if invocation.as_json:
        print_json(facts)
        return
    for name, value in facts.items():
        if isinstance(value, dict):
            value = ", ".join(f"{key.replace('_', ' ')} {n}" for key, n in value.items() if n is not None)
        if value != "":
            say((f"{name.replace('_', ' '):<20}", "bold"), str(value))


@app.command()
def delete(
    context: typer.Context,
    bank: BankArgument,
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask first.")] = False,
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Erase a bank and everything in it."""
    invocation = Invocation.of(context, path, as_json)
    with invocation.open() as memory:
        invocation.require_bank(memory, bank)
        what = f"{bank!r} and its {counted(memory.banks.stats(bank).memories, 'memory', 'memories')}"
        if not yes and not (sys.stdin.isatty() and typer.confirm(f"Erase {what}?", err=True)):
            raise InvalidInputError(f"nothing was deleted; add --yes to erase {what}")
        memory.banks.delete(bank)
        finish(memory, wait=False)
    invocation.report({"deleted": bank}, f"Erased {what}.")


@app.command("set")
def set_(context: typer.Context, bank: BankArgument, settings: Pairs = None, path: PathOption = None) -> None:
    """Change a bank's settings, and print them all. null restores a default."""
    invocation, changes = Invocation.of(context, path, True), values_of(settings or [])
    with invocation.open(create=bool(changes)) as memory:
        print_json((memory.banks.update(bank, **changes) if changes else memory.banks.get(bank)).settings)


@app.command()
def redact(
    context: typer.Context, bank: BankArgument, path: PathOption = None, as_json: JsonOption = False
) -> None:
    """Take out, for good, the secrets that a bank already holds."""
    invocation = Invocation.of(context, path, as_json)
    with invocation.open() as memory:
        invocation.require_bank(memory, bank)
        counts = memory.banks.redact(bank)
        finish(memory, wait=False)
    invocation.report({"redacted": counts}, f"Redacted {counted(sum(counts.values()), 'place')}.")


def reindex(
    context: typer.Context,
    bank: Annotated[str | None, typer.Argument(metavar="[BANK]", help="Default: every bank.")] = None,
    embedder: Annotated[
        str | None, typer.Option(metavar="NAME", help="Move the whole store to this local model.")
    ] = None,
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rebuild the indexes, or move the store to another embedder."""
    invocation = Invocation.of(context, path, as_json)
    with invocation.open() as memory:
        if bank is not None:
            invocation.require_bank(memory, bank)
        elif not invocation.has_store():
            raise NotFoundError(invocation.no_store())
        with progress("Embedding") as report:
            memory.banks.reindex(bank, embedder=embedder, progress=report)
        finish(memory, wait=True)
        done = [bank] if bank is not None else [each.id for each in memory.banks.list()]
    sentence = f"Reindexed {counted(len(done), 'bank')}{f' with {embedder}' if embedder else ''}."
    invocation.report({"reindexed": done, "embedder": embedder}, sentence)


def _facts(memory: Hindsight, bank: Bank) -> dict[str, Any]:
    stats = memory.banks.stats(bank.id).model_dump()
    return {"id": bank.id, "created_at": bank.created_at.isoformat(timespec="seconds"), **stats}
