"""A table that is cut into passages."""

from hindsight_core import ingest_files

HEADER = "| Item | Days to return |"


def test_every_passage_reaches_the_model_with_the_heading_and_the_header_row(quick, write, said):
    rows = "\n".join(f"| Shelf model{number} | 10 |" for number in range(90))
    ingest_files(quick, "b", write("rules.md", f"# Refunds\n\n{HEADER}\n| --- | --- |\n{rows}"))
    assert len(said()) > 2

    for passage in said():
        row = passage.text.splitlines()[-1]
        shown = quick.context("b", f"How many days to return {row.split('|')[1].strip()}?").split("\n- ")
        (line,) = (line for line in shown if row in line)
        assert ("Refunds" in line, HEADER in line) == (True, True), line
