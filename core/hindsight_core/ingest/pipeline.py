"""Ingest: find the files, and for each one decode, choose a reader, check its records and store them."""

import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from hindsight_core.errors import InvalidInputError
from hindsight_core.ingest import formats, json_file, notes, table
from hindsight_core.ingest.decoding import BinaryError, encoding_of
from hindsight_core.ingest.finding import BINARY, UNKNOWN, File, Finder
from hindsight_core.ingest.git_history import History
from hindsight_core.ingest.items import items_of
from hindsight_core.ingest.report import IngestReport, Tally
from hindsight_core.ingest.source import FileRecord, ForeignError, Source, UnreadableError
from hindsight_core.ingest.store import Store
from hindsight_core.ingest.timestamps import Column, read_time

_LOOKS_LIKE_JSON = re.compile(r'[\s\[]*\{\s*"')
Reader = Callable[[Source], Iterator[FileRecord]]
_READERS: dict[str, Reader] = {"json": json_file.read, "table": table.read}
# Errors that mean a bad file, including an archive that fails while it is read. A full disk is not one.
_OF_THE_FILE = (BinaryError, UnreadableError, zipfile.BadZipFile, zlib.error, EOFError)


@dataclass
class IngestRun:
    """`defaults` are arguments of retain, for the records that don't give their own."""

    store: Store
    defaults: Mapping[str, Any]
    encoding: str | None
    date_order: str | None
    progress: Callable[[int, int], object]
    report: IngestReport = field(default_factory=IngestReport)
    # The ids of the files that were there to be read.
    found: set[str] = field(default_factory=set)
    _done: int = 0
    _total: int = 0

    def files(self, paths: list[Path]) -> IngestReport:
        with ExitStack() as held:
            files = Finder(self.report, held, self.store).files(paths)
            self.found = {file.document_id for file in files}
            self._total = sum(file.size for file in files)
            for file in files:
                self._file(file)
                self._done += file.size
                self._tick(0)
        return self.report

    def commits(self, paths: list[Path], most: int | None) -> IngestReport:
        histories = [History(path, most) for path in paths]
        self._total = sum(history.size for history in histories)
        for path, history in zip(paths, histories, strict=True):
            self._history(history, Tally(self.report, str(path)))
            self._done += history.size
            self._tick(0)
        return self.report

    def _history(self, history: History, tally: Tally) -> None:
        self.report.files.append(tally.file)
        items = items_of(_until_fault(history.records(), tally), self.defaults, read_time, tally)
        self.store.add(items, tally, lambda: self._tick(tally.file.records))

    def _file(self, file: File) -> None:
        tally = Tally(self.report, file.label)
        try:
            self._read(file, tally)
        except _OF_THE_FILE as error:
            if isinstance(error, BinaryError | ForeignError) and not file.named:
                tally.skip(BINARY if isinstance(error, BinaryError) else UNKNOWN)
                return
            tally.problem(getattr(error, "line", None), error)
        self.report.files.append(tally.file)

    def _read(self, file: File, tally: Tally) -> None:
        def open_() -> IO[bytes]:
            try:
                return file.open()
            except (OSError, NotImplementedError) as error:
                raise UnreadableError(f"it can't be read: {getattr(error, 'strerror', error)}") from None

        names = {"document_id": file.document_id, "session_id": file.document_id}
        defaults = {**names, "source": Path(file.label).name, **self.defaults}

        def revise(read: Callable[[], notes.Note]) -> None:
            try:
                self.store.revise(read(), defaults, tally, lambda share: self._tick(int(share * file.size)))
            except InvalidInputError as error:
                raise UnreadableError(str(error)) from None

        if document := formats.DOCUMENTS.get(file.format or ""):
            with _on_disk(open_) as opened:
                return revise(lambda: document.read(opened, tally, self.encoding))
        source = Source(file.document_id, open_, encoding_of(open_, self.encoding), tally, beside=file.beside)
        tally.file.encoding = source.encoding
        if (reader := _reader_for(file.format, source)) is None:
            is_markdown, name = file.format == "markdown", Path(file.label).stem
            return revise(lambda: notes.read(source, self.date_order, markdown=is_markdown, name=name))

        def times() -> Iterator[object]:
            unheard = Tally(IngestReport(), "")
            again = _until_fault(reader(replace(source, tally=unheard, carried={})), unheard)
            return (record.message.get("timestamp") for record in again)

        column = Column(self.date_order, times)
        items = items_of(_until_fault(reader(source), tally), defaults, column.read, tally)
        self.store.add(items, tally, lambda: self._tick(min(source.bytes_read, file.size)))
        return None

    def _tick(self, within: int) -> None:
        self.progress(self._done + within, self._total)


@contextmanager
def _on_disk(open_: Callable[[], IO[bytes]]) -> Iterator[IO[bytes]]:
    """A document's reader seeks back and forth, which in an archive would unpack it again each time."""
    with open_() as file, tempfile.TemporaryFile() if isinstance(file, zipfile.ZipExtFile) else file as copy:
        if copy is not file:
            shutil.copyfileobj(file, copy)
            copy.seek(0)
        yield copy


def _reader_for(format_: str | None, source: Source) -> Reader | None:
    """None for a note. Plain text is known by how it begins."""
    if format_ not in (None, "text"):
        return _READERS.get(format_ or "")
    head = next(replace(source).chunks(), "")
    known: Reader | None = next((known.read for known in formats.IN_TEXT if known.fits(head)), None)
    return known or (
        json_file.read if _LOOKS_LIKE_JSON.match(head) else table.read if table.looks_like_one(head) else None
    )


def _until_fault(records: Iterator[FileRecord], tally: Tally) -> Iterator[FileRecord]:
    """The records up to the first fault, which is reported, so that those before it are still stored."""
    try:
        yield from records
    except ForeignError:
        raise
    except _OF_THE_FILE as error:
        tally.problem(getattr(error, "line", None), error)
