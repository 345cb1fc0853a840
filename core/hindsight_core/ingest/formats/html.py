"""A web page: its text with headings and tables, and without its menus and scripts."""

import copy
import io
import re
import unicodedata
from contextlib import suppress
from typing import IO, Any

from hindsight_core.config import limit
from hindsight_core.errors import InvalidInputError
from hindsight_core.ingest.decoding import BAD_BYTES, codec_of, encoding_of
from hindsight_core.ingest.formats.exported import library
from hindsight_core.ingest.notes import Note, sections
from hindsight_core.ingest.report import Tally
from hindsight_core.ingest.source import IMAGES, UnreadableError
from hindsight_core.text.spoken import spoken

_NO_TEXT = ("script", "style", "nav", "noscript", "template", "svg", "iframe", "select")
# None where the bytes tell better than the page's own word.
_AS_BROWSERS_READ = {"iso8859-1": "cp1252", "gb2312": "gb18030", "ascii": None, "utf-8": None, "utf-16": None}
_XML_DECLARATION = re.compile(r"\A[\ufeff\s]*<\?xml[^>]*>")
_AS_MARKDOWN = {
    "heading_style": "ATX",
    "strip": ["a", "img", "b", "i", "em", "strong"],
    "table_infer_header": True,
    "escape_underscores": False,
    "escape_asterisks": False,
    "sup_symbol": "^",
}


def read(file: IO[bytes], tally: Tally, encoding: str | None) -> Note:
    size = limit("DOCUMENT_BYTES")
    size.check(len(content := file.read(size.value + 1)), "its size in bytes")
    declared = library("bs4.dammit").EncodingDetector.find_declared_encoding(content, is_html=True)
    with suppress(InvalidInputError):
        declared = declared and codec_of(declared)
        encoding = encoding or _AS_BROWSERS_READ.get(declared, declared)
    tally.file.encoding = encoding_of(lambda: io.BytesIO(content), encoding)
    try:
        markup = content.decode(tally.file.encoding)
    except UnicodeDecodeError as error:
        raise UnreadableError(BAD_BYTES, content.count(b"\n", 0, error.start) + 1) from None
    return note_of(markup, tally)


def note_of(markup: str, tally: Tally) -> Note:
    library("lxml")
    # Given as bytes in a named encoding, so that the parser doesn't act on the page's own declaration.
    markup = _XML_DECLARATION.sub("", unicodedata.normalize("NFC", markup))
    encoded = markup.encode(errors="replace")
    page = library("bs4").BeautifulSoup(encoded, "lxml", from_encoding="utf-8")
    if page.select_one(".page_wrap .history .message"):
        raise UnreadableError("this is a Telegram chat as HTML; export it again in the format JSON")
    for part in page(_NO_TEXT):
        part.extract()
    title = " ".join(page.title.extract().get_text().split()) if page.title else ""
    tally.skip(IMAGES, len(page("img")))
    for table in page("table"):
        _straighten(table)
    try:
        text = library("markdownify").MarkdownConverter(**_AS_MARKDOWN).convert_soup(page)
    except RecursionError:
        raise UnreadableError("its elements nest too deeply; save it as text or Markdown") from None
    note = Note(list(sections(spoken(text, "tool"), title)))
    if not note.paragraphs:
        raise UnreadableError("this has no text; what images or scripts would show can't be read")
    return note


def _straighten(table: Any) -> None:
    """Open up a table that only lays the page out. In any other, repeat a cell in each row that it spans."""
    rows = [row for row in table("tr") if row.find_parent("table") is table]
    cells = [row(["td", "th"], recursive=False) for row in rows]
    has_header = any(cell.name == "th" for row in cells for cell in row)
    if not has_header and table.find(["table", "h1", "h2", "h3"]):
        for part in (table, *rows, *(cell for row in cells for cell in row)):
            part.name = "div"
        return
    for own, below, row_below in zip(cells, cells[1:], rows[1:], strict=False):
        for place, cell in enumerate(own):
            if _span(cell, "rowspan") > 1:
                again = copy.copy(cell)
                again["rowspan"] = str(_span(cell, "rowspan") - 1)
                left, at = sum(_span(one, "colspan") for one in own[:place]), 0
                while left > 0 and at < len(below):
                    left, at = left - _span(below[at], "colspan"), at + 1
                row_below.insert(row_below.index(below[at]) if at < len(below) else len(row_below), again)
                below.insert(at, again)


def _span(cell: Any, name: str) -> int:
    written = cell.get(name, "").strip()[:4]
    return int(written) if written.isdecimal() else 1
