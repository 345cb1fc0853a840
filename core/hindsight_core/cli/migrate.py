"""`hindsight-memory migrate`"""

from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from hindsight_core.cli.invocation import Invocation, JsonOption, PathOption
from hindsight_core.cli.output import counted, note, print_json, progress, say
from hindsight_core.client import Hindsight
from hindsight_core.config import Location, locate, store_folder
from hindsight_core.errors import InvalidInputError, NotFoundError, StorageError, how_to_install
from hindsight_core.runtime.wiring import check_chroma, open_database
from hindsight_core.storage.remote.copy import copy_claims, copy_ledger
from hindsight_core.storage.sqlite.checkpoints import SqliteCheckpoints
from hindsight_core.storage.sqlite.database import SqliteDatabase
from hindsight_core.storage.sqlite.files import has_store


def migrate(
    context: typer.Context,
    database_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Default: HINDSIGHT_MEMORY_DATABASE_URL.")
    ] = None,
    chroma_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Default: HINDSIGHT_MEMORY_CHROMA_URL.")
    ] = None,
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy a store from its folder to PostgreSQL and a Chroma server, and verify the copy."""
    invocation = Invocation.of(context, path, as_json).on_the_store("migrate")
    folder = store_folder(invocation.path)
    if folder is None or not has_store(folder):
        raise NotFoundError(f"there is no store in {folder or 'memory'}; give its folder with --path")
    target = locate(folder, database_url, chroma_url)
    if target.database_url is None:
        raise InvalidInputError("say where to: give --database-url, or set HINDSIGHT_MEMORY_DATABASE_URL")
    check_chroma(target)
    counts = _copy(folder, target)
    unindexed = _index(target) if target.chroma_url else 0
    if invocation.as_json:
        print_json({"from": str(folder), "to": target.name, **counts, "banks_not_indexed": unindexed})
    else:
        say(
            f"Copied and verified {counted(counts['banks'], 'bank')}, "
            f"{counted(counts['memories'], 'memory', 'memories')} and "
            f"{counted(counts['checkpoints'], 'checkpoint')} in {target.name}."
        )
        say(f"{folder} is as it was, and no erasure will reach it: delete it once you are satisfied.")
    if unindexed:
        note(f"Chroma lacks {counted(unindexed, 'bank')}. Recall scans those, and indexes them when it can.")
        raise typer.Exit(1)


def _copy(folder: Path, target: Location) -> dict[str, int]:
    """Copy in one transaction, with the writers of both stores locked out. Returns the counts."""
    with (
        closing(SqliteDatabase(folder)) as old,
        closing(SqliteCheckpoints(folder)) as threads,
        closing(open_database(target)) as new,
        old.write_alone() as source,
        progress("Copying") as report,
        new.write_alone() as copy,
    ):
        rows, checkpoints = copy_ledger(source, copy, report), 0
        if threads.exists():
            with threads.connect() as theirs:
                theirs.execute("BEGIN IMMEDIATE")
                copy_claims(threads.claims(), copy)
                if threads.has_any():
                    checkpoints = _copy_checkpoints(theirs, copy.connection.driver_connection)
    return {"banks": rows["banks"], "memories": rows["memories"], "checkpoints": checkpoints}


def _copy_checkpoints(source: object, target: object) -> int:
    """LangGraph lays them out differently in each database, so only its adapter can do this."""
    try:
        moving = import_module("langgraph_hindsight.moving")
    except ImportError as error:
        raise StorageError(
            "nothing was moved, as the store's checkpoints need two extras: "
            + how_to_install("langgraph", "postgres")
        ) from error
    return int(moving.copy_checkpoints(source, target))


def _index(target: Location) -> int:
    """Index every bank, and return how many are still incomplete in Chroma."""
    memory = Hindsight(
        llm=False, reranker=None, database_url=target.database_url, chroma_url=target.chroma_url
    )
    with memory, progress("Indexing") as report:
        banks, missing = memory.banks.list(), 0
        for done, bank in enumerate(banks, 1):
            missing += not memory._upkeep.index(bank.id)
            report(done, len(banks))
    return missing
