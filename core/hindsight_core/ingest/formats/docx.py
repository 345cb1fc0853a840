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


def read(file: IO[bytes], tally: Tally, encoding: str | None) -> Note:
    mammoth = library("mammoth")
    if not zipfile.is_zipfile(file):
        raise UnreadableError("this has a password, or is an old .doc; save it as .docx with no password")
    with zipfile.ZipFile(file) as archive:
        xml = sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml"))
    limit("DOCUMENT_BYTES").check(xml // _MARKUP, "the size of its text")
    try:
        no_image = mammoth.images.img_element(lambda _: {})
        result = mammoth.convert_to_html(file, style_map="p.Title => h1:fresh", convert_image=no_image)
    except Exception as error:  # the library's errors have no common base
        raise UnreadableError(f"this is no Word document, or is damaged ({error})") from None
    for message in result.messages:
        if "unrecognised element" in message.message and "w:" not in message.message.replace(
            "w:altChunk", ""
        ):
            tally.problem(None, message.message)
    return html.note_of(result.value, tally)
