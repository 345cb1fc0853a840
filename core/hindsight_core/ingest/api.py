"""`ingest_files`"""

import os
from collections.abc import Callable, Iterable
from typing import Literal

from hindsight_core.client import Hindsight
from hindsight_core.errors import InvalidInputError
from hindsight_core.ingest.report import IngestReport
from hindsight_core.models.requests import RetainItem
from hindsight_core.models.values import TimeLike, check_id, refuse_reserved


def ingest_files(
    client: Hindsight,
    bank_id: str,
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    speaker: str | None = None,
    timestamp: TimeLike | None = None,
    tags: Iterable[str] | None = None,
    encoding: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    commits: int | Literal["all"] | None = None,
    progress: Callable[[int, int], object] | None = None,
    prune: bool = False,
) -> IngestReport:
    """Remember notes, documents, tables, chats and transcripts, or folders and archives of them.

    A second run adds only what is new. A bad record doesn't raise: it is left out and listed in `problems`.

    >>> report = ingest_files(memory, "alice", ["notes", "chatgpt-export.zip"])
    >>> report.memories_added, report.skipped, report.problems

    Args:
        speaker, timestamp: For the records that don't give their own.
        tags: Added to each record's own.
        encoding: A Python codec, for the files that aren't Unicode.
        date_order: How to read 03/04/2025, where the file's other dates don't show it.
        commits: Read this many of each git repository's last commits, and not its files.
        progress: Called with (done, total), in bytes or in commits.
        prune: Also erase what came from files that have since been deleted from these folders.
    """
    # The parsers are loaded only by those who ingest.
    from hindsight_core.ingest.decoding import codec_of
    from hindsight_core.ingest.finding import existing
    from hindsight_core.ingest.pipeline import IngestRun
    from hindsight_core.ingest.store import Store

    if not isinstance(client, Hindsight):
        raise InvalidInputError(f"client must be a Hindsight, not {type(client).__name__}")
    refuse_reserved(check_id(bank_id))
    if date_order not in (None, "dmy", "mdy", "ymd"):
        raise InvalidInputError(f"--date-order must be dmy, mdy or ymd, not {date_order!r}")
    if commits not in (None, "all") and (type(commits) is not int or commits < 1):
        raise InvalidInputError(f'--commits must be a number above 0 or "all", not {commits!r}')
    # Check the arguments first, so that a bad one isn't reported for every record.
    given = RetainItem.of({"content": "", "speaker": speaker, "timestamp": timestamp, "tags": tags})
    defaults = {name: value for name in ("speaker", "timestamp", "tags") if (value := getattr(given, name))}
    codec = None if encoding is None else codec_of(encoding)
    store = Store(client, bank_id)
    run = IngestRun(store, defaults, codec, date_order, progress or (lambda *_: None))
    if commits is None:
        report = run.files(found := existing(paths))
        if prune:
            store.prune(found, run.found, report)
        return report
    return run.commits(existing(paths), None if commits == "all" else commits)
