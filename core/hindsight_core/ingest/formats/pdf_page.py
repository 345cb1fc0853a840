"""The lines of a PDF's page in reading order, with its columns apart and each table in one piece."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from statistics import median
from typing import Any, NamedTuple

# As shares of the page: the margins that running titles are in, and the least width of a column of prose.
_MARGIN, _COLUMN = 0.09, 0.28
# In ems: the gaps that part two columns, and two cells.
_GUTTER, _CELL_GAP = 0.8, 1.5
_LEAST_ROWS = 3
_BULLET = re.compile(r"\W{1,2}|\(?\w{1,3}[.)]|\(cid:\d+\)")


class Line(NamedTuple):
    page: int
    top: float
    text: str
    # In points, and a little more if it is bold. 0 for a whole table.
    size: float
    in_margin: bool = False
    # For a table, the usual size of type on its page.
    cell_size: float = 0


def lines_of(page: Any) -> list[Line]:
    tables = [table for table in page.find_tables() if len(table.rows) > 1 and len(table.columns) > 1]
    # A grid with nothing in it is a drawing.
    tables = [table for table in tables if page.within_bbox(table.bbox, strict=False).chars]
    rest = page
    for table in tables:
        rest = rest.outside_bbox(table.bbox, strict=False)
    lines = _text_lines(rest)
    ruled = [(table.bbox[0], _table(page, table.bbox[1], table.extract())) for table in tables]
    if (gutter := _gutter(lines, page)) is None:
        return sorted([*_read(page, lines), *(table for _, table in ruled)])
    # A line across both columns, such as a title, ends the columns above it.
    across = [line for line in lines if _crosses(line, gutter)]
    inside = {id(char) for line in across for char in line["chars"]}
    found = [(0, line) for line in _read(page, across)] + [(1 + (x > gutter), table) for x, table in ruled]
    for side in (1, 2):
        column = rest.filter(
            lambda one, side=side: id(one) not in inside and 1 + (one["x0"] > gutter) == side
        )
        found += [(side, line) for line in _read(page, _text_lines(column))]

    def place(pair: tuple[int, Line]) -> tuple[int, int, float]:
        return sum(line["top"] <= pair[1].top for line in across), pair[0], pair[1].top

    return [line for _, line in sorted(found, key=place)]


def _text_lines(page: Any) -> list[dict[str, Any]]:
    return list(page.extract_text_lines(x_tolerance_ratio=0.15))


def _read(page: Any, lines: list[dict[str, Any]]) -> Iterator[Line]:
    """Some lines in a row with the same number of wide gaps are a table that has no rules."""
    for width, group in groupby(((line, _cells(line)) for line in lines), lambda pair: len(pair[1])):
        rows = list(group)
        if width > 1 and len(rows) >= _LEAST_ROWS and not _BULLET.fullmatch(rows[0][1][0]):
            yield _table(page, rows[0][0]["top"], (cells for _, cells in rows))
            continue
        for line, _ in rows:
            size = min(
                round(one["size"]) + 0.5 * ("bold" in one["fontname"].lower()) for one in line["chars"]
            )
            yield Line(page.page_number, line["top"], line["text"], max(size, 1), _in_margin(line, page))


def _table(page: Any, top: float, rows: Iterable[Iterable[str | None]]) -> Line:
    text = "\n".join("| " + " | ".join(" ".join((cell or "").split()) for cell in row) + " |" for row in rows)
    sizes = [char["size"] for char in page.chars]
    return Line(page.page_number, top, text, 0, cell_size=round(median(sizes)))


def _in_margin(line: dict[str, Any], page: Any) -> bool:
    return not _MARGIN < float(line["top"] / page.height) < 1 - _MARGIN


def _gaps(line: dict[str, Any], ems: float) -> list[tuple[int, float, float]]:
    """For each wide gap, the number of characters before it, and where it starts and ends."""
    return [
        (count, left["x1"], right["x0"])
        for count, (left, right) in enumerate(pairwise(line["chars"]), 1)
        if right["x0"] - left["x1"] > ems * left["size"]
    ]


def _cells(line: dict[str, Any]) -> list[str]:
    """The line's characters leave out its spaces, which its text has."""
    places = [at for at, char in enumerate(line["text"]) if not char.isspace()]
    cuts = [places[count] for count, _, _ in _gaps(line, _CELL_GAP) if count < len(places)]
    return [line["text"][start:end].strip() for start, end in pairwise([0, *cuts, None])]


def _crosses(line: dict[str, Any], x: float) -> bool:
    return line["x0"] < x < line["x1"] and not any(start < x < end for _, start, end in _gaps(line, _GUTTER))


def _gutter(lines: list[dict[str, Any]], page: Any) -> float | None:
    """The middle of the page, if two columns of prose lie on its sides. A table's cells are narrower."""
    middle = float(page.bbox[0] + page.width / 2)
    apart = [line for line in lines if not _crosses(line, middle) and len(_gaps(line, _CELL_GAP)) < 2]
    for is_left in (True, False):
        sides = ([one["x0"] for one in line["chars"] if (one["x0"] < middle) == is_left] for line in apart)
        widths = [max(side) - min(side) for side in sides if side]
        if len(widths) <= _LEAST_ROWS or median(widths) < _COLUMN * page.width:
            return None
    return middle
