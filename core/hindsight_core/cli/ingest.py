"""`hindsight-memory ingest`"""

from dataclasses import asdict
from pathlib import Path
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
from hindsight_core.cli.output import counted, note, note_redacted, print_json, progress, say
from hindsight_core.errors import InvalidInputError
from hindsight_core.ingest.api import ingest_files
from hindsight_core.ingest.report import IngestReport

_BAD_INPUT = 2


def ingest(
    context: typer.Context,
    bank: BankArgument,
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="A note, document, table, chat export or folder."),
    ],
    speaker: Annotated[str | None, typer.Option(help="Who spoke, where the file doesn't say.")] = None,
    timestamp: Annotated[str | None, typer.Option(help="When, where the file doesn't say (ISO).")] = None,
    tags: TagsOption = None,
    encoding: Annotated[str | None, typer.Option(help="Such as cp1250, where it can't be told.")] = None,
    date_order: Annotated[str | None, typer.Option(help="How to read 03/04/2025: dmy, mdy or ymd.")] = None,
    commits: Annotated[
        str | None,
        typer.Option(metavar="N|all", help="Read a git repository's last N commits, and not its files."),
    ] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Erase what came from files since deleted.")] = False,
    wait: WaitOption = False,
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remember files, folders or a git history. A second run adds only what is new."""
    invocation = Invocation.of(context, path, as_json)
    options: dict[str, Any] = {"speaker": speaker, "timestamp": timestamp, "tags": tags}
    options |= {"encoding": encoding, "date_order": date_order, "prune": prune}
    options["commits"] = int(commits) if commits and commits.isdecimal() else commits
    with invocation.open(create=True) as memory:
        with progress("Bytes read" if commits is None else "Commits read") as show:
            report = ingest_files(memory, bank, files, progress=show, **options)
        if not report.files:
            skipped = f" ({_skipped(report)})" if report.skipped else ""
            raise InvalidInputError(f"there is no note, document, table or chat to read{skipped}")
        finish(memory, wait=wait)
        if report.memories_added or report.memories_removed:
            note("Indexing")
            memory._upkeep.index(bank)
    note_redacted(report.redacted)
    if invocation.as_json:
        totals = {"memories_added": report.memories_added, "memories_removed": report.memories_removed}
        print_json({"bank_id": bank, **totals, **asdict(report)})
    else:
        _summarise(report)
    for problem in report.problems:
        note(f"error: {problem}")
    count = sum(file.problem_count for file in report.files)
    if count > 1 or (count and any(file.records for file in report.files)):
        listed = f" ({len(report.problems):,} listed)" if count > len(report.problems) else ""
        note(f"{counted(count, 'problem')}{listed}; all else was kept. Mend and run again to add the rest.")
    if count:
        raise typer.Exit(_BAD_INPUT)


def _summarise(report: IngestReport) -> None:
    for file in report.files:
        if file.records or not file.problem_count:
            removed = f", {file.memories_removed:,} outdated removed" if file.memories_removed else ""
            say(f"{file.file}: {file.records:,} read, {_new(file.memories_added)}{removed}")
        if file.encoding and not file.encoding.startswith("utf"):
            note(f"{file.file}: read as {file.encoding}; if its accents are wrong, give --encoding")
        if file.ignored_columns:
            note(f"{file.file}: these columns or fields were not used: {', '.join(file.ignored_columns)}")
    if len(report.files) > 1:
        say(f"In all: {counted(len(report.files), 'file')}, {_new(report.memories_added)}")
    if report.skipped:
        say(_skipped(report).capitalize())


def _new(count: int) -> str:
    return counted(count, "new memory", "new memories") if count else "nothing new"


def _skipped(report: IngestReport) -> str:
    return "skipped: " + "; ".join(f"{reason} ({count:,})" for reason, count in report.skipped.items())
