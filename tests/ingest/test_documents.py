"""PDF, Word, HTML and Markdown: what is read, what is reported, and what the block cites."""

import sys

import pytest

from hindsight_core import ingest_files
from tests.ingest.files import docx, new_page, pdf, picture, zipped

RULE = "A café's refund takes ten days. " * 5 + "Keep the receipt."
ROWS = [["Item", "Days"], ["Kettle", "30"], ["Garden sofa", "14"]]
PARTS = [(18, "Refunds"), RULE, (14, "Periods"), ROWS, (18, "Delivery"), "Vans leave at noon."]
TABLE = "| Item | Days |\n| Kettle | 30 |\n| Garden sofa | 14 |"
BODY = (
    f"<nav><a href=/>Home</a></nav><script>let x = '<p>'</script><h1>Refunds</h1><p>{RULE}<h2>Periods</h2>"
    "<table><tr><th>Item<th>Days<tr><td>Kettle<td>30<tr><td>Garden <b>sofa</b><td>14</table>"
    "<h1><button>Delivery</button></h1><!-- draft --><p>Vans leave at <a href=x>noon</a>."
)
PAGE = f"<!doctype html><head><title>Shop rules</title><style>p {{}}</style><body>{BODY}"
MARKDOWN = (
    f"---\ntitle: Shop rules\n---\n# Refunds\n\n{RULE}\n\n## Periods\n\n| Item | Days |\n| --- | --- |\n"
    "| Kettle | 30 |\n| Garden sofa | 14 |\n\n# Delivery\n\nVans leave at noon."
)


def unruled(document):
    with document.table(ROWS, borders_layout="NONE"):
        pass


def double_spaced(document):
    document.multi_cell(0, 10, RULE)


VARIANTS = {
    "a.md": lambda: MARKDOWN,
    "a.html": lambda: PAGE,
    "utf16.htm": lambda: PAGE.replace("\n", "\r\n").encode("utf-16"),
    "latin.html": lambda: PAGE.replace("<head>", "<head><meta charset=iso-8859-1>").encode("cp1252"),
    "resaved.html": lambda: PAGE.replace("<head>", "<head><meta charset=iso-8859-1>"),
    "entities.xhtml": lambda: '<?xml version="1.0"?>' + PAGE.replace("é", "&eacute;"),
    "laid_out.html": lambda: PAGE.replace(BODY, f"<table><tr><td>{BODY}</td></tr></table>"),
    "a.docx": lambda: docx(*PARTS),
    "a.PDF": lambda: pdf(*PARTS),
    "unruled.pdf": lambda: pdf(*PARTS[:3], unruled, *PARTS[4:]),
    "spaced.pdf": lambda: pdf(PARTS[0], double_spaced, *PARTS[2:]),
    "no_printing.pdf": lambda: pdf(*PARTS, permissions=0),
    "packed.zip": lambda: zipped({"rules/a.pdf": pdf(*PARTS)}),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_document_gives_the_same_passages_however_it_is_saved(name, read):
    passages, problems = read(name, VARIANTS[name]())
    assert problems == []
    assert [
        (one.text.replace("| --- | --- |\n", ""), one.context.replace(" > page 1", "")) for one in passages
    ] == [
        (RULE, "Shop rules > Refunds"),
        (TABLE, "Shop rules > Refunds > Periods > | Item | Days |"),
        ("Vans leave at noon.", "Shop rules > Delivery"),
    ]


LONG = [["Item", "Days to return"], *([f"Shelf model {n}", "10"] for n in range(60)), ["Copper kettle", "45"]]


@pytest.mark.parametrize("name", ["rules.md", "rules.docx", "rules.pdf"])
def test_the_block_cites_title_heading_page_and_header_row(name, memory, write):
    rows = "\n".join(f"| {item} | {days} |" for item, days in [LONG[0], ["---", "---"], *LONG[1:]])
    build = {"md": lambda *_: f"# Shop rules\n## Refunds\n{rows}", "docx": docx, "pdf": pdf}[name[6:]]
    assert ingest_files(memory, "b", write(name, build((18, "Refunds"), LONG))).memories_added > 2
    block = memory.context("b", "How long do I have to return a copper kettle?")
    (line,) = (line for line in block.splitlines() if "| Copper kettle | 45 |" in line)
    page = "page 2 > " * name.endswith("pdf")
    assert f"from {name}" in line
    assert f"Shop rules > Refunds > {page}| Item | Days to return |" in line


def test_an_obsidian_note_is_found_by_its_title_and_its_people(memory, write):
    write("vault/Garden.md", "The beans are up.\n\nThe meeting of the two paths needs gravel.")
    write("vault/Lunch.md", "---\nattendees: [Ivo Ek]\nmood: calm\n---\nSoup again, with [[Pia Holm|Pia]].")
    note = write("vault/Meeting with Orla.md", '---\npeople: ["[[Orla Quinn]]"]\n---\nWe put the launch off.')
    report = ingest_files(memory, "b", note.parent)
    for query in ("Meeting with Orla", "What did Orla Quinn say?"):
        assert memory.recall("b", query)[0].text == "We put the launch off."
        assert "We put the launch off. (in Meeting with Orla > Orla Quinn" in memory.context("b", query)
    assert {"Orla Quinn", "Ivo Ek", "Pia Holm"} <= {entity.name for entity in memory.entities.list("b")}
    assert [name for file in report.files for name in file.ignored_columns] == ["mood"]


def test_a_pdf_is_read_column_by_column_and_over_pages_without_its_running_titles(read):
    sentences = [f"Sentence {number} tells of the long and winding river." for number in range(330)]

    def in_columns(document):
        def footer():
            document.text(90, 288, f"Rivers, page {document.page}")

        document.footer = footer
        with document.text_columns(ncols=2, gutter=8, line_height=1.3) as columns:
            columns.write(" ".join(sentences))

    passages, problems = read(
        "a.pdf", pdf((18, "A long title that runs right across both columns"), in_columns)
    )
    assert problems == []
    assert " ".join(passage.text for passage in passages) == " ".join(sentences)
    assert all("both columns > page" in passage.context for passage in passages)


def test_a_cell_that_spans_rows_is_in_each(read):
    page = (
        "<table><tr><th>Zone<th>Item<th>Area<tr><td rowspan=2>North<td>Tent<td rowspan=2>4<tr><td>Rug</table>"
    )
    assert read("a.html", page)[0][0].text.endswith("| North | Tent | 4 |\n| North | Rug | 4 |")


def scan(document):
    document.image(picture(), 0, 0, 210, 297)


@pytest.mark.parametrize(
    ("name", "build", "cause"),
    [
        ("a.pdf", lambda: pdf(scan), "scanned"),
        ("a.pdf", lambda: pdf(RULE, user_password="x"), "locked with a password"),
        ("a.pdf", lambda: pdf(RULE)[:300], "damaged"),
        ("a.pdf", lambda: b"", "damaged"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "password, is an old .doc"),
        ("a.docx", lambda: zipped({"a.txt": "x"}), "no Word document"),
        ("a.docx", lambda: docx(lambda document: document.add_picture(picture())), "no text"),
        ("a.html", lambda: "<div id=app></div><script>draw()</script>", "no text"),
    ],
)
def test_a_document_that_cannot_be_read_names_the_cause(name, build, cause, read):
    passages, (problem,) = read(name, build())
    assert not passages
    assert cause in problem


def test_what_is_left_out_of_a_document_is_reported_and_the_rest_is_kept(quick, read, write):
    def comment(document):
        document.text_annotation(20, 20, "Twelve days now")

    passages, problems = read("a.pdf", pdf(RULE, comment, new_page, scan, new_page, scan, "Copy 3"))
    assert passages[0].text == RULE
    assert [problem.split(": ")[1][:22] for problem in problems] == [
        "page 1 has comments or",
        "page 2 is a scanned im",
        "page 3 is a scanned im",
    ]

    def extras(document):
        paragraph = document.add_paragraph("The area is ")
        document.add_comment(paragraph.runs, "Check this")
        document.add_picture(picture())
        math = "{http://schemas.openxmlformats.org/officeDocument/2006/math}oMath"
        paragraph._p.append(paragraph._p.makeelement(math))

    report = ingest_files(quick, "b", write("a.docx", docx(extras)))
    assert report.memories_added == 1
    assert "an equation was left out" in report.problems[0].message
    assert report.skipped == {"Word files read without their comments": 1, "images in documents": 1}


def test_a_missing_library_names_the_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pdfplumber", None)
    assert "documents" in read("a.pdf", b"%PDF")[1][0].partition("needs pdfplumber")[2]


@pytest.mark.parametrize(
    "text",
    [
        "Mieszkam w Łodzi i pracuję w księgarni. Mój pies wabi się Żuczek, a córka ma sześć lat.",
        "Bydlím v Českých Budějovicích a učím děti na základní škole. Můj pes se jmenuje Šťístko.",
    ],
)
@pytest.mark.parametrize("name", ["a.txt", "a.html"])
def test_windows_1250_is_read_and_named(name, text, quick, write, said):
    report = ingest_files(quick, "b", write(name, text.encode("cp1250")))
    assert ([passage.text for passage in said()], report.files[0].encoding) == ([text], "cp1250")
