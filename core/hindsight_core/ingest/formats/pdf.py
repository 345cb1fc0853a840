"""A PDF, page by page. A short line in larger or bold type is a heading, and ruled lines make a table."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any, NamedTuple

from hindsight_core.config import limit
from hindsight_core.ingest.formats.exported import library
from hindsight_core.ingest.notes import Note, Paragraph, context_of
from hindsight_core.ingest.report import Tally
from hindsight_core.ingest.source import UnreadableError

_HEADING_CHARS = 120
# A line this near the top or the foot of so many pages is a running title or a page's number.
_MARGIN, _RUNNING = 0.09, 3


class _Line(NamedTuple):
    page: int
    top: float
    text: str
    # In points, and a little more if it is bold. 0 for a whole table.
    size: float
    in_margin: bool = False


def read(file: IO[bytes], tally: Tally, encoding: str | None) -> Note:
    pdfplumber, lines, size = library("pdfplumber"), list[_Line](), 0
    scanned = []
    try:
        with pdfplumber.open(file) as pdf:
            title = pdf.metadata.get("Title")
            for page in pdf.pages:
                lines += (found := sorted(_lines_of(page)))
                scanned += [page.page_number] if not found and page.images else []
                page.close()
                if (size := size + sum(len(line.text) for line in found)) > limit("DOCUMENT_BYTES").value:
                    break
    except Exception as error:  # the library's errors have no common base
        is_locked = "Password" in repr(error) or "Encrypt" in repr(error)
        cause = (
            "is locked with a password; save a copy without one"
            if is_locked
            else f"is damaged ({error!r:.80})"
        )
        raise UnreadableError(f"this PDF {cause}") from None
    limit("DOCUMENT_BYTES").check(size, "the size of its text")
    if not lines:
        raise UnreadableError("this PDF has no text, and is probably scanned; run OCR on it first")
    for number in scanned:
        tally.problem(None, f"page {number} is a scanned image with no text; run OCR on it first")
    return Note(list(_paragraphs(_without_running_titles(lines), title if isinstance(title, str) else "")))


def _lines_of(page: Any) -> Iterator[_Line]:
    rest = page
    for table in (table for table in page.find_tables() if len(table.rows) > 1 and len(table.columns) > 1):
        rows = (
            "| " + " | ".join(" ".join((cell or "").split()) for cell in row) + " |"
            for row in table.extract()
        )
        yield _Line(page.page_number, table.bbox[1], "\n".join(rows), 0)
        rest = rest.outside_bbox(table.bbox, strict=False)
    for line in rest.extract_text_lines(x_tolerance_ratio=0.15):
        size = min(round(char["size"]) + 0.5 * ("bold" in char["fontname"].lower()) for char in line["chars"])
        in_margin = not _MARGIN < line["top"] / page.height < 1 - _MARGIN
        yield _Line(page.page_number, line["top"], line["text"], max(size, 1), in_margin)


def _without_running_titles(lines: list[_Line]) -> list[_Line]:
    def key(line: _Line) -> tuple[int, str]:
        return round(line.top), "".join(char for char in line.text if not char.isdigit())

    usual = _usual_size(lines)
    counts = Counter(key(line) for line in lines if line.in_margin and 0 < line.size <= usual)
    most = max(_RUNNING, 0.4 * lines[-1].page)
    kept = [
        line for line in lines if not (line.in_margin and counts[key(line)] >= most and len(line.text) < 80)
    ]
    return kept if 2 * len(kept) > len(lines) else lines


def _usual_size(lines: list[_Line]) -> float:
    chars = Counter[float]()
    for line in lines:
        chars[line.size] += len(line.text) * bool(line.size)
    return chars.most_common(1)[0][0]


def _paragraphs(lines: list[_Line], title: str) -> Iterator[Paragraph]:
    usual, path, held = _usual_size(lines), [(float("inf"), title)], list[_Line]()
    header = ""
    for before, line in pairwise([_Line(0, 0, "", 0), *lines, _Line(0, 0, "", usual + 999)]):
        is_heading = line.size > usual and len(line.text) < _HEADING_CHARS
        if held and (
            is_heading or not line.size or line.page != held[-1].page or line.top - held[-1].top > 1.9 * usual
        ):
            where = context_of([*(name for _, name in path), f"page {held[0].page}"])
            yield Paragraph(" ".join(one.text for one in held), where)
            held = []
        if not line.size:
            # A table that goes on from the last page keeps its header row.
            first = line.text.partition("\n")[0]
            header = header if header.count("|") == first.count("|") else first
            yield Paragraph(line.text, context_of([*(name for _, name in path), f"page {line.page}", header]))
            continue
        header = ""
        if not is_heading:
            held.append(line)
        elif before.size > usual and before.size <= line.size and before.text:
            # A heading over nothing is all that was said, as on a slide.
            yield Paragraph(
                before.text, context_of([*(name for _, name in path[:-1]), f"page {before.page}"])
            )
        if is_heading:
            path = [*(above for above in path if above[0] > line.size), (line.size, line.text)]
