"""`hindsight-memory forget`"""

from typing import Annotated, Any

import typer

from hindsight_core.cli.invocation import BankArgument, Invocation, JsonOption, PathOption, TagsOption, finish
from hindsight_core.cli.output import counted, note
from hindsight_core.errors import InvalidInputError

_DONE = {"erase": "Erased", "archive": "Archived", "demote": "Demoted"}


def forget(
    context: typer.Context,
    bank: BankArgument,
    memory_id: Annotated[str | None, typer.Option(help="One memory; `recall --json` shows ids.")] = None,
    document_id: Annotated[str | None, typer.Option(help="All that was retained under this id.")] = None,
    entity: Annotated[str | None, typer.Option(help="All that mentions this name.")] = None,
    tags: TagsOption = None,
    before: Annotated[str | None, typer.Option(help="All from before this ISO time.")] = None,
    mode: Annotated[str, typer.Option(help="erase (for good), archive or demote.")] = "erase",
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Forget the memories that match every selector given. It doesn't ask first."""
    invocation = Invocation.of(context, path, as_json)
    if not tags and all(selector is None for selector in (memory_id, document_id, entity, before)):
        raise InvalidInputError(
            "say what to forget: --memory-id, --document-id, --entity, --tags or --before; "
            "to erase everything, use `banks delete`"
        )
    chosen: dict[str, Any] = {"memory_id": memory_id, "document_id": document_id, "entity": entity}
    chosen |= {"tags": tags or None, "before": before, "mode": mode}
    with invocation.open() as memory:
        invocation.require_bank(memory, bank)
        count = memory.forget(bank, **chosen)
        finish(memory, wait=False)
        threads = len(memory.threads.list(bank)) if count and mode == "erase" else 0
        lingers = mode == "erase" and memory._upkeep.is_erasing()
    done = f"{_DONE[mode]} {counted(count, 'memory', 'memories')}." if count else "Nothing matched."
    invocation.report({"bank_id": bank, "mode": mode, "forgotten": count}, done)
    if threads:
        kept = counted(threads, "LangGraph thread")
        note(f"The words may remain in the checkpoints of {kept}; `banks delete` erases those too.")
    if lingers:
        note("Erased bytes are still on disk, as another process holds them; run this again once it is idle.")
        raise typer.Exit(1)
