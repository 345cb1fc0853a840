"""A PDF, as paragraphs under their headings. A short line in larger or bold type is a heading."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any

from hindsight_core.config import limit
from hindsight_core.ingest.formats.exported import library
from hindsight_core.ingest.formats.pdf_page import Line, lines_of
from hindsight_core.ingest.notes import Note, Paragraph, context_of
from hindsight_core.ingest.report import Tally
from hindsight_core.ingest.source import IMAGES, UnreadableError
from hindsight_core.text.scripts import HAN, KANA

_HEADING_CHARS = 120
# A line in the margin of so many pages is a running title or a page's number.
_RUNNING = 3
# A scan may have this much real text, such as a stamp or a page's number.
_STAMP_CHARS = 40
_TIGHT_END = re.compile(rf"(?:\w-|[{HAN}{KANA}。，、])$")


def read(file: IO[bytes], tally: Tally, encoding: str | None) -> Note:
    pdfplumber, bound = library("pdfplumber"), limit("DOCUMENT_BYTES")
    lines, faults, size = list[Line](), list[tuple[int, str]](), 0
    try:
        with pdfplumber.open(file) as pdf:
            title = pdf.metadata.get("Title")
            for page in pdf.pages:
                found = lines_of(page)
                text = "".join(line.text for line in found)
                faults += [(page.page_number, fault) for fault in _faults(page, text)]
                lines += [] if _is_unmapped(text) else found
                tally.skip(IMAGES, len(page.images))
                page.close()
                if (size := size + len(text)) > bound.value:
                    break
    except Exception as error:  # the library's errors have no common base
        if "Password" in repr(error) or "Encrypt" in repr(error):
            raise UnreadableError("this PDF is locked with a password; save a copy without one") from None
        raise UnreadableError(f"this PDF is damaged ({error!r:.80})") from None
    bound.check(size, "the size of its text")
    if not lines:
        raise UnreadableError("this PDF has no text to read, and is probably scanned; run OCR on it first")
    for number, fault in faults:
        tally.problem(None, f"page {number} {fault}")
    return Note(list(_paragraphs(_without_running_titles(lines), title if isinstance(title, str) else "")))


def _faults(page: Any, text: str) -> Iterator[str]:
    """What a reader of the page would see, and its text leaves out."""
    covered = sum(image["width"] * image["height"] for image in page.images) / (page.width * page.height)
    if (not text and page.images) or (len(text) < _STAMP_CHARS and covered > 0.7):
        yield "is a scanned image with no text; run OCR on it first"
    if _is_unmapped(text):
        yield "has a font that doesn't say which letters it draws; run OCR on it first"
    if any(note["data"].get("V") or (note["contents"] and not note["uri"]) for note in page.annots):
        yield "has comments or filled-in fields, which were left out; print it to a new PDF to have them read"


def _is_unmapped(text: str) -> bool:
    """The library writes "(cid:12)" for a glyph of which it can't tell the letter."""
    return text.count("(cid:") * len("(cid:12)") > len(text) / 2


def _without_running_titles(lines: list[Line]) -> list[Line]:
    usual, most = _usual_size(lines), max(_RUNNING, 0.4 * lines[-1].page)
    forms = {line: _forms(line) for line in lines if line.in_margin and 0 < line.size <= usual}
    counts = Counter(form for its in forms.values() for form in its)
    kept = [line for line in lines if all(counts[form] < most for form in forms.get(line, ()))]
    return kept if 2 * len(kept) > len(lines) else lines


def _forms(line: Line) -> set[tuple[object, ...]]:
    """What would be the same on every page: the line, or the line with one number counted from the page's."""
    text, top = line.text, round(line.top)
    numbers = re.finditer(r"\d{1,6}", text)
    return {(top, text), *((top, text[: n.start()], int(n[0]) - line.page, text[n.end() :]) for n in numbers)}


def _usual_size(lines: list[Line]) -> float:
    chars = Counter[float]()
    for line in lines:
        chars[line.size or line.cell_size] += len(line.text)
    return chars.most_common(1)[0][0]


def _paragraphs(lines: list[Line], title: str) -> Iterator[Paragraph]:
    usual, path, header = _usual_size(lines), [(float("inf"), title)], ""
    blocks = list(_blocks(lines, usual))
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        first, last, text = block[0], block[-1], _joined(block)
        pages = f"page {first.page}" if first.page == last.page else f"pages {first.page}-{last.page}"
        row = "" if first.size else text.partition("\n")[0]
        # A table that goes on from the last page keeps its header row.
        header = header if header.count("|") == row.count("|") else row
        is_heading = _is_heading(first, usual)
        if is_heading:
            path = [above for above in path if above[0] > first.size]
        # A heading over nothing is all that was said, as on a slide.
        if not is_heading or not following or following[0].size >= first.size:
            yield Paragraph(text, context_of([*(name for _, name in path), pages, header]))
        if is_heading:
            path.append((first.size, text))


def _is_heading(line: Line, usual: float) -> bool:
    return line.size > usual and len(line.text) < _HEADING_CHARS


def _blocks(lines: list[Line], usual: float) -> Iterator[list[Line]]:
    """The lines of each paragraph, heading or table."""
    wrapped = (pair for pair in pairwise(lines) if pair[0].size == usual and _goes_on(*pair))
    steps = Counter(round(line.top - before.top) for before, line in wrapped if line.top > before.top)
    # The step from line to line within a paragraph, which is wide in a double-spaced text.
    spacing = max(1.25 * steps.most_common(1)[0][0] / max(usual, 1) if steps else 0, 1.6)
    block = [lines[0]]
    for before, line in pairwise(lines):
        if _is_heading(before, usual) or _is_heading(line, usual):
            is_alike = before.size == line.size
        else:
            is_alike = bool(before.size and line.size)
        is_below = line.page == before.page and line.top > before.top
        is_near = line.top - before.top < spacing * line.size if is_below else _goes_on(before, line)
        if not (is_alike and is_near):
            yield block
            block = []
        block.append(line)
    yield block


def _goes_on(before: Line, line: Line) -> bool:
    """Whether a sentence plainly runs from one line into the next."""
    return line.text[:1].islower() and not before.text.endswith((".", "?", "!", ":"))


def _joined(block: list[Line]) -> str:
    """No space follows a hyphen at the end of a line, or a character of a script that has no spaces."""
    text = ""
    for line in block:
        text += line.text if not text or _TIGHT_END.search(text[-2:]) else f" {line.text}"
    return unicodedata.normalize("NFC", text)
