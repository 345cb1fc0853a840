"""What large files cost to ingest, and how well questions about long documents are served.

python benchmarks/files.py size [--shares 0.1 1] [--kinds pdf whatsapp telegram]
python benchmarks/files.py questions [FILE] [--misses]

`size` generates a PDF of 300 pages and chats of 20,000 messages, or a share of that, and gives each to the
command in a process of its own, with the default models. It needs fpdf2.

`questions` reads a file of `documents` (each a `name` and a `text`) and `questions` (each a `question`, a
verbatim span as `evidence`, and the `heading` above it). The block is `Binding`'s default.
"""

import argparse
import json
import os
import random
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from html import unescape
from itertools import islice
from pathlib import Path

from corpora import DATA
from measures import percent, table

from hindsight_core import Binding, Hindsight, ingest_files
from hindsight_core.text.chunks import split_sentences

_PAGES, _MESSAGES = 300, 20_000
_PEOPLE = ("Bea Lind", "Ivo Ek", "Pia Holm")
_LINE = re.compile(r"(?m)^- \[.*$")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=("size", "questions"))
    parser.add_argument("file", type=Path, nargs="?", default=DATA / "documents_report.json")
    parser.add_argument("--shares", type=float, nargs="+", default=[0.1, 1])
    parser.add_argument("--kinds", nargs="+", choices=list(WRITERS), default=list(WRITERS))
    parser.add_argument(
        "--kill-after", type=float, help="kill the first run after so many seconds, and resume"
    )
    parser.add_argument("--misses", action="store_true", help="print the questions that went wrong")
    arguments = parser.parse_args()
    if arguments.measure == "questions":
        questions(arguments.file, arguments.misses)
    else:
        rows = (
            size(kind, share, arguments.kill_after) for share in arguments.shares for kind in arguments.kinds
        )
        table(
            [
                "file",
                "size",
                "kept at the kill",
                "then added",
                "CPU s",
                "peak MB",
                "again: added",
                "again: CPU s",
            ],
            rows,
        )


def size(kind: str, share: float, kill_after: float | None) -> list[object]:
    with tempfile.TemporaryDirectory() as folder:
        path, amount = WRITERS[kind](Path(folder), share)
        kept = cpu_before = peak_before = 0
        if kill_after:
            _, cpu_before, peak_before = ingested(path, kill_after)
            with closing(sqlite3.connect(path.with_name("store") / "ledger.sqlite3")) as ledger:
                (kept,) = ledger.execute("SELECT count(*) FROM memories WHERE form = 'passage'").fetchone()
        added, cpu, peak = ingested(path)
        return [kind, amount, kept, added, cpu_before + cpu, max(peak_before, peak), *ingested(path)[:2]]


def ingested(path: Path, kill_after: float | None = None) -> tuple[int, int, int]:
    """The memories added, the seconds of CPU and the peak megabytes of one run of the command."""
    command = [sys.executable, "-m", "hindsight_core.cli", "ingest", "bank", path, "--json", "--wait"]
    with subprocess.Popen([*command, "--path", path.with_name("store")], stdout=subprocess.PIPE) as process:
        if kill_after:
            time.sleep(kill_after)
            os.kill(process.pid, signal.SIGKILL)
        report = {"problems": [], "memories_added": 0} if kill_after else json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    assert not report["problems"], report["problems"]
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return report["memories_added"], round(usage.ru_utime + usage.ru_stime), round(megabytes)


def varied(sentences: list[str]) -> Iterator[str]:
    """Endless sentences, each with one word of another, so that few are said twice."""
    chance = random.Random(0)
    while True:
        words = chance.choice(sentences).split()
        words.insert(chance.randrange(len(words)), chance.choice(chance.choice(sentences).split()))
        yield " ".join(words)


def write_pdf(folder: Path, share: float) -> tuple[Path, str]:
    from fpdf import FPDF

    text = (DATA / "handbook.md").read_text("utf-8")
    prose = [text[start:end] for start, end in split_sentences(text) if text[start].isalpha()]
    sentences, document = varied([one for one in prose if one.isascii()]), FPDF()
    for page in range(round(_PAGES * share)):
        document.add_page()
        document.set_font("Helvetica", "B", 15)
        document.multi_cell(0, 9, f"Section {page + 1}", new_x="LMARGIN")
        document.set_font("Helvetica", "", 10)
        for _ in range(6):
            document.multi_cell(0, 5, " ".join(islice(sentences, 4)), new_x="LMARGIN")
            document.ln(4)
        with document.table([["Part", "Days"], *([f"Part {page}-{row}", str(row + 3)] for row in range(3))]):
            pass
    document.output(path := folder / "manual.pdf")
    return path, f"{document.page} pages"


def messages(share: float) -> list[tuple[datetime, str, str]]:
    sessions = json.loads((DATA / "messaging" / "flatmates.json").read_text("utf-8"))["sessions"]
    texts = varied([text for session in sessions for _, _, text in session["turns"]])
    start, chance = datetime(2024, 1, 13, tzinfo=UTC), random.Random(0)
    return [
        (start + timedelta(minutes=30 * number), chance.choice(_PEOPLE), next(texts))
        for number in range(round(_MESSAGES * share))
    ]


def write_whatsapp(folder: Path, share: float) -> tuple[Path, str]:
    lines = [f"{when:%d/%m/%Y, %H:%M} - {who}: {text}\n" for when, who, text in messages(share)]
    (path := folder / "chat.txt").write_text("".join(lines), "utf-8")
    return path, f"{len(lines):,} messages"


def write_telegram(folder: Path, share: float) -> tuple[Path, str]:
    written = [
        {"id": number, "type": "message", "date": f"{when:%Y-%m-%dT%H:%M:%S}", "from": who, "text": text}
        | {"date_unixtime": f"{when.timestamp():.0f}", "text_entities": [{"type": "plain", "text": text}]}
        for number, (when, who, text) in enumerate(messages(share))
    ]
    chat = {"name": "Flat", "type": "private_group", "id": 1, "messages": written}
    (path := folder / "result.json").write_text(json.dumps(chat, indent=1), "utf-8")
    return path, f"{len(written):,} messages"


WRITERS = {"pdf": write_pdf, "whatsapp": write_whatsapp, "telegram": write_telegram}


def questions(file: Path, print_misses: bool) -> None:
    given = json.loads(file.read_text("utf-8"))
    with tempfile.TemporaryDirectory() as folder, Hindsight(Path(folder, "store"), llm=False) as memory:
        paths = [Path(folder, Path(document["name"]).name) for document in given["documents"]]
        for path, document in zip(paths, given["documents"], strict=True):
            path.write_text(document["text"], "utf-8")
        report = ingest_files(memory, "bank", paths)
        memory.flush()
        binding = Binding(memory, on_error="raise")
        blocks = [binding.context("bank", one["question"]) for one in given["questions"]]
    found = []
    for one, block in zip(given["questions"], blocks, strict=True):
        lines = [line for line in map(plain, _LINE.findall(block)) if plain(one["evidence"]) in line]
        found.append((bool(lines), any(plain(one["heading"]) in line for line in lines)))
        if print_misses and not found[-1][1]:
            print(one, "(no heading)" if lines else "" if block else "(empty block)")
    counts = [len(found), report.memories_added, len(report.problems)]
    head = ["questions", "passages", "problems", "evidence in the block", "with its heading", "empty blocks"]
    table(head, [[*counts, *map(percent, zip(*found, strict=True)), blocks.count("")]])


def plain(text: str) -> str:
    """Only the words, since a span of HTML or Markdown is shown without its markup."""
    words = re.findall(r"[^\W_]+", unescape(re.sub(r"</?[a-z][^<>]*>", " ", text)).casefold())
    return " ".join(words)


if __name__ == "__main__":
    main()
