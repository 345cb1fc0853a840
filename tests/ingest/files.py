"""Builds the files that the tests ingest."""

import io
import zipfile

from hindsight_core.ingest.report import IngestReport, Tally
from hindsight_core.ingest.source import Source


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def source_of(text):
    return Source("file", lambda: io.BytesIO(text.encode()), "utf-8", Tally(IngestReport(), "file"))


def pdf(*parts, title="Shop rules", **locked):
    """Each part is a heading as (size, text), a paragraph, a table's rows, or a function that draws."""
    from fpdf import FPDF

    document = FPDF()
    document.set_title(title)
    if locked:
        document.set_encryption(owner_password="owner", **locked)
    document.add_page()
    for part in parts:
        size, part = part if isinstance(part, tuple) else (11, part)
        document.set_font("Helvetica", "B" if size > 11 else "", size)
        if callable(part):
            part(document)
        elif isinstance(part, list):
            with document.table(part):
                pass
        else:
            document.multi_cell(0, size / 2, part)
        document.ln(5)
    return bytes(document.output())


def new_page(document):
    document.add_page()


def picture():
    from PIL import Image

    Image.new("L", (20, 28), 200).save(saved := io.BytesIO(), "PNG")
    return io.BytesIO(saved.getvalue())


def docx(*parts, title="Shop rules"):
    """Each part is as in `pdf`."""
    from docx import Document

    document = Document()
    document.add_heading(title, 0)
    for part in parts:
        if callable(part):
            part(document)
        elif isinstance(part, tuple):
            document.add_heading(part[1], 1 if part[0] > 14 else 2)
        elif isinstance(part, list):
            table = document.add_table(0, len(part[0]))
            for row in part:
                for cell, text in zip(table.add_row().cells, row, strict=True):
                    cell.text = text
        else:
            document.add_paragraph(part)
    document.save(saved := io.BytesIO())
    return saved.getvalue()
