"""A Word document, by way of HTML. It has no pages until it is laid out, so none is cited."""

import zipfile
from typing import IO

from hindsight_core.config import limit
from hindsight_core.ingest.formats import html
from hindsight_core.ingest.formats.exported import library
from hindsight_core.ingest.notes import Note
from hindsight_core.ingest.report import Tally
from hindsight_core.ingest.source import UnreadableError

# Word's XML is many times as long as its text.
_MARKUP = 20
_STYLES = "p[style-name='Title'] => title:fresh"
# Word's own elements that the library passes over hold no text, except for a file that was pasted in whole.
_LEFT_OUT = {"w:altChunk": "an embedded file", "oMath": "an equation"}
_PARTS = {"word/comments.xml": "comments", "word/charts/": "charts", "word/diagrams/": "SmartArt"}


def read(file: IO[bytes], tally: Tally, encoding: str | None) -> Note:
    mammoth = library("mammoth")
    if not zipfile.is_zipfile(file):
        raise UnreadableError(
            "this has a password, is an old .doc or is cut short; save it as .docx with no password"
        )
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
    xml = sum(part.file_size for part in parts if part.filename.endswith((".xml", ".rels")))
    limit("DOCUMENT_BYTES").check(xml // _MARKUP, "the size of its text")
    try:
        no_image = mammoth.images.img_element(lambda _: {})
        result = mammoth.convert_to_html(file, style_map=_STYLES, convert_image=no_image)
    except Exception as error:  # the library's errors have no common base
        raise UnreadableError(f"this is no Word document, or is damaged ({error})") from None
    for element, name in _LEFT_OUT.items():
        if any(element in message.message for message in result.messages):
            tally.problem(None, f"{name} was left out; the rest was read")
    for prefix, name in _PARTS.items():
        if any(part.filename.startswith(prefix) for part in parts):
            tally.skip(f"Word files read without their {name}")
    return html.note_of(result.value, tally)
