"""`hindsight-memory ingest`"""

from collections import Counter
from collections.abc import Collection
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
from hindsight_core.client import Hindsight
from hindsight_core.ingest.files import read_file
from hindsight_core.ingest.source import Options
from hindsight_core.models.requests import RetainItem
from hindsight_core.models.values import check_id

_ITEMS_AT_ONCE = 64


def ingest(
    context: typer.Context,
    bank: BankArgument,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Text, Markdown, JSON, JSON Lines.")],
    speaker: Annotated[str | None, typer.Option(help="Who spoke, where the file doesn't say.")] = None,
    timestamp: Annotated[str | None, typer.Option(help="When, where the file doesn't say (ISO).")] = None,
    tags: TagsOption = None,
    encoding: Annotated[str | None, typer.Option(help="Such as cp1252 or gbk. Default: Unicode.")] = None,
    date_order: Annotated[str | None, typer.Option(help="How to read 03/04/2025: dmy, mdy or ymd.")] = None,
    wait: WaitOption = False,
    path: PathOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remember files. A second run adds only what is new in them."""
    invocation = Invocation.of(context, path, as_json)
    defaults = {"speaker": speaker, "timestamp": timestamp, "tags": tags or None}
    # Checked apart, so that a bad flag isn't blamed on a file's first line.
    check_id(bank)
    RetainItem.of({"content": "", **defaults})
    with invocation.open(create=True) as memory:

        def seen(pairs: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
            with memory._runtime.engine.ledger.read(bank) as reader:
                return reader.seen(pairs)

        options = Options(encoding=encoding, date_order=date_order, defaults=defaults, seen=seen)
        # Every file is checked before any is stored.
        read = [
            read_file(file, options, lambda: [x.id for x in memory.documents.list(bank)]) for file in files
        ]
        added = _store(memory, bank, read)
        finish(memory, wait=wait)
        if any(added):
            note("Indexing")
            while memory._runtime.engine.indexes.tend(urgent=True):
                pass
    reports = [
        {"file": str(file), "records": sum(len(item["content"]) for item in items), "memories_added": count}
        for file, items, count in zip(files, read, added, strict=True)
    ]
    if invocation.as_json:
        print_json({"bank_id": bank, "files": reports, "memories_added": sum(added)})
        return
    for report, count in zip(reports, added, strict=True):
        new = counted(count, "new memory", "new memories") if count else "nothing new"
        say(f"{report['file']}: {report['records']} read, {new}")


def _store(memory: Hindsight, bank: str, files: list[list[dict[str, Any]]]) -> list[int]:
    """In batches, so that there is progress to show and an interrupted run keeps what it has done."""
    added, done, total = [0] * len(files), 0, sum(map(len, files))
    redacted = Counter[str]()
    with progress("Retaining") as report:
        for position, items in enumerate(files):
            for start in range(0, len(items), _ITEMS_AT_ONCE):
                results = memory.retain_batch(bank, items[start : start + _ITEMS_AT_ONCE])
                added[position] += sum(len(result.memory_ids) for result in results)
                for result in results:
                    redacted.update(result.redacted)
                done += len(results)
                report(done, total)
    note_redacted(redacted)
    return added
