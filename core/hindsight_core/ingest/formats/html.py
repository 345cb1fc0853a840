"""A web page: its text with headings and tables, and without its menus and scripts."""

from typing import IO

from hindsight_core.config import limit
from hindsight_core.ingest.formats.exported import library
from hindsight_core.ingest.notes import Note, sections
from hindsight_core.ingest.report import Tally
from hindsight_core.text.spoken import spoken

_NO_TEXT = (
    "head",
    "title",
    "script",
    "style",
    "nav",
    "noscript",
    "template",
    "svg",
    "iframe",
    "button",
    "select",
)


def read(file: IO[bytes], tally: Tally, encoding: str | None) -> Note:
    size = limit("DOCUMENT_BYTES")
    size.check(len(content := file.read(size.value + 1)), "its size in bytes")
    return note_of(content, tally, encoding)


def note_of(markup: bytes | str, tally: Tally, encoding: str | None = None) -> Note:
    page = library("bs4").BeautifulSoup(markup, "html.parser", from_encoding=encoding)
    title = " ".join(page.title.get_text().split()) if page.title else ""
    tally.file.encoding = page.original_encoding
    for part in page(_NO_TEXT):
        part.extract()
    options = {
        "heading_style": "ATX",
        "strip": ["a", "img", "b", "i", "em", "strong"],
        "table_infer_header": True,
    }
    converter = library("markdownify").MarkdownConverter(
        **options, escape_underscores=False, escape_asterisks=False
    )
    return Note(list(sections(spoken(converter.convert_soup(page), "tool"), title)))
