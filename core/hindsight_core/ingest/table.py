"""CSV and TSV as spreadsheets save them. The header is found by its names, and shows the separator."""

import csv
import json
import operator
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from datetime import datetime, timedelta
from itertools import chain, islice
from typing import Any, NamedTuple

from hindsight_core.config import limit
from hindsight_core.ingest.messages import KEYS, TEXT_KEYS, Walk, plain
from hindsight_core.ingest.source import FileRecord, ForeignError, Source, UnreadableError

_SEPARATORS = ",;\t|，"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*$', re.IGNORECASE)
_TITLE_LINES = 50
# Only these columns may hold a spreadsheet's day number. In `timestamp` it could be seconds of a recording.
_DATE_COLUMNS = ("date", "datetime", "createdat", "created", "sentat", "sent", "expiresat")
_SERIAL, _DAY_ZERO = re.compile(r"[2-6]\d{4}([.,]\d+)?"), datetime(1899, 12, 30)


class _Header(NamedTuple):
    known: int
    width: int
    line: int
    separator: str
    names: list[str]


def looks_like_one(head: str) -> bool:
    """Whether the text starts like a table. For files such as a spreadsheet's "Unicode text" export."""
    lines = head.lstrip().split("\n")[:1]
    header = _header(lines)
    return bool(_SEP_LINE.match(lines[0]) or (header and header.known >= max(2, header.width / 2)))


def read(source: Source) -> Iterator[FileRecord]:
    lines = source.lines()
    top = list(islice(lines, _TITLE_LINES))
    if not "".join(top).strip():
        return
    if (header := _header(top)) is None:
        raise ForeignError("no header names a column content, text or message; add or rename one", 1)
    keys = [plain(name) for name in header.names]
    if twice := [key for key in keys if key in KEYS and keys.count(key) > 1]:
        raise UnreadableError(f"two columns are named {twice[0]}; rename one", header.line)
    unused = (name for name, key in zip(header.names, keys, strict=True) if key and key not in KEYS)
    source.tally.file.ignored_columns = list(unused)
    width = max(position for position, key in enumerate(keys, 1) if key)
    text_at = min(position for position, key in enumerate(keys) if key in TEXT_KEYS)
    with closing(Walk(source)) as walk:
        for line, cells in _rows(enumerate(chain(top[header.line :], lines), header.line + 1), header):
            if cells is None:
                source.tally.problem(line, 'a quote is not closed, or one inside a cell is not doubled ("")')
            elif cells == ["```"] or not any(cells) or all(map(operator.eq, map(plain, cells), keys)):
                continue  # an empty row, or the header of a second file that was joined on
            elif any(cells[width:]) or len(cells) <= text_at or len(cells) == 1 < width:
                cure = f"; put quotes around text that holds {header.separator!r}" * (len(cells) > width)
                source.tally.problem(line, f"the header has {width} cells, and this row {len(cells)}{cure}")
            else:
                row = {key: _typed(key, cell) for key, cell in zip(keys, cells, strict=False) if key in KEYS}
                yield from walk.records(row, line, {})


def _header(top: list[str]) -> _Header | None:
    """The row with the most known column names. The first match could be a title, such as "Notes"."""
    stated = _SEP_LINE.match(top[0].strip("\n"))
    found = []
    for number, line in enumerate(top, 1):
        for separator in stated[1] if stated else _SEPARATORS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                names = [cell.strip() for cell in cells]
                keys = {plain(name) for name in names if len(name) < 60}
                if keys.intersection(TEXT_KEYS):
                    found.append(_Header(len(keys & KEYS), len(names), number, separator, names))
    return max(found, key=lambda header: (header.known, header.width), default=None)


def _rows(lines: Iterator[tuple[int, str]], header: _Header) -> Iterator[tuple[int, list[str] | None]]:
    """Each row with its line number, or None for a bad one. Lines after an unclosed quote are read again."""
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []
    longest = limit("DOCUMENT_BYTES").value

    def feed() -> Iterator[str]:
        while numbered := (again.popleft() if again else next(lines, None)):
            taken.append(numbered)
            yield numbered[1]

    while True:
        taken.clear()
        cells: list[str] | None
        try:
            cells = _row(feed(), header.separator, longest)
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            cells = _loosely(taken[0][1], header, longest)
        if not taken:
            return
        yield taken[0][0], cells and [cell.strip() for cell in cells]


def _row(lines: Iterable[str], separator: str, longest: int) -> list[str]:
    # The limit on a cell is the whole process's, so it is put back at once.
    before = csv.field_size_limit(min(longest, 2**31 - 1))
    try:
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), [])
    finally:
        csv.field_size_limit(before)


def _loosely(line: str, header: _Header, longest: int) -> list[str] | None:
    """Read a hand-typed row, which may have spaces after a closing quote, or quotes inside its text."""
    with suppress(csv.Error):
        tight = re.sub(rf'" +(?={re.escape(header.separator)}|$)', '"', line)
        return _row([tight], header.separator, longest)
    cells = line.split(header.separator)
    return cells if len(cells) == header.width and not any(cell.count('"') % 2 for cell in cells) else None


def _typed(key: str, cell: str) -> Any:
    """A cell that can't be converted is passed on, for the check of retain's arguments to explain."""
    if key in ("tags", "entities", "metadata", "toolcalls") and cell.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    if key in ("tags", "entities") and cell:
        return [name for part in re.split("[,;|，；、]", cell.strip("[]")) if (name := part.strip(" '\""))]
    if key in _DATE_COLUMNS and _SERIAL.fullmatch(cell):
        return (_DAY_ZERO + timedelta(seconds=round(float(cell.replace(",", ".")) * 86400))).isoformat()
    if key == "importance":
        cell = unicodedata.normalize("NFKC", cell)
        with suppress(ValueError):
            return float(cell.replace(",", ".").removesuffix("%")) / (100 if cell.endswith("%") else 1)
    if key == "iserror":
        return cell.lower() in ("true", "1", "yes")
    return cell.lower() if key in ("kind", "trust", "visibility") else cell
