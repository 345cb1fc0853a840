"""`hindsight-memory forget`"""

import sys
from contextlib import suppress
from typing import Annotated, Any

import typer

from hindsight_core.cli.invocation import BankArgument, Invocation, JsonOption, PathOption, TagsOption, finish
from hindsight_core.cli.output import counted, note, print_json, say
from hindsight_core.client import Hindsight
from hindsight_core.errors import AccessDeniedError, InvalidInputError
from hindsight_core.models.results import ForgetPreview

_DONE = {"erase": "Erased", "archive": "Archived", "demote": "Demoted"}
_LARGE = 10


def forget(
    context: typer.Context,
    bank: BankArgument,
    memory_id: Annotated[str | None, typer.Option(help="One memory; `recall --json` shows ids.")] = None,
    document_id: Annotated[str | None, typer.Option(help="All that was retained under this id.")] = None,
    session_id: Annotated[str | None, typer.Option(help="All of one conversation.")] = None,
    entity: Annotated[str | None, typer.Option(help="All that mentions this name.")] = None,
    tags: TagsOption = None,
    before: Annotated[str | None, typer.Option(help="All from before this ISO time.")] = None,
    mode: Annotated[str, typer.Option(help="erase (for good), archive or demote.")] = "erase",
    preview: Annotated[bool, typer.Option("--preview", help="Only show what would go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask first.")] = False,
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Forget the memories that match every selector given. At a terminal, it asks before a large erasure."""
    invocation = Invocation.of(context, path, as_json)
    if not tags and all(
        selector is None for selector in (memory_id, document_id, session_id, entity, before)
    ):
        raise InvalidInputError(
            "say what to forget: --memory-id, --document-id, --session-id, --entity, --tags or --before; "
            "to erase everything, use `banks delete`"
        )
    chosen: dict[str, Any] = {"memory_id": memory_id, "document_id": document_id, "entity": entity}
    chosen |= {"tags": tags or None, "before": before, "mode": mode, "session_id": session_id}
    with invocation.open() as memory:
        invocation.require_bank(memory, bank)
        asks = (
            mode == "erase" and not (yes or invocation.as_json) and sys.stdin.isatty() and sys.stderr.isatty()
        )
        going = memory.memories.preview_forget(bank, **chosen) if preview or asks else ForgetPreview()
        if preview:
            return print_json(list(going)) if invocation.as_json else _show(going, len(going))
        if (sure := sum(one.is_sure for one in going)) > _LARGE:
            _show(going, _LARGE)
            if not typer.confirm(f"Erase {counted(sure, 'memory', 'memories')} for good?", err=True):
                raise InvalidInputError("nothing was erased")
        count = memory.forget(bank, **chosen)
        finish(memory, wait=False)
        threads = _threads(memory, bank) if count and mode == "erase" else 0
        lingers = mode == "erase" and memory._upkeep.is_erasing()
    done = f"{_DONE[mode]} {counted(count, 'memory', 'memories')}." if count else "Nothing matched."
    invocation.report({"bank_id": bank, "mode": mode, "forgotten": count}, done)
    if threads:
        kept = counted(threads, "LangGraph thread")
        note(f"The words may remain in the checkpoints of {kept}; `banks delete` erases those too.")
    if lingers:
        note("Erased bytes are still on disk, as another process holds them; run this again once it is idle.")
        raise typer.Exit(1)
    return None


def _threads(memory: Hindsight, bank_id: str) -> int:
    with suppress(AccessDeniedError):  # a key with a scope can't list them
        return len(memory.threads.list(bank_id))
    return 0


def _show(going: ForgetPreview, most: int) -> None:
    for is_sure, title in ((True, "Would go:"), (False, "Would stay, but may be about the same person:")):
        if some := [one for one in going if one.is_sure == is_sure]:
            say((f"{title} {len(some)}", "bold"))
        for one in some[:most]:
            say((f"  {one.id}  {one.reason:<18}", "dim"), one.text[:160])
    for kind, count in going.blanked.items():
        say(f"Would lose only the name: {count} among the {kind.replace('_', ' ')}")
    if not (going or going.blanked):
        say("Nothing matches.")
