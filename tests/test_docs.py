"""The docs are true: their examples run and print what is shown, and their commands and links exist."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from hindsight_core.cli.app import NAME, app

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md"))]
# A block, with the `text` block right after it, which is its output.
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$(?:\n\n```text\n(.*?)^```$)?", re.DOTALL | re.MULTILINE)
# The day on which a line was said, and today's. A day that a line refers to has no weekday, and is compared.
DAY = re.compile(r"\d{4}-\d\d-\d\d (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b")
END = "<end of the example>\n"


def by_name(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def examples(page):
    """Each as Python, with its output if the page shows that."""
    for language, code, output in blocks(page):
        if language == "python":
            yield code, output
        for typed in re.split(r"(?m)^\$ ", code)[1:] if language == "console" else ():
            line, _, printed = typed.partition("\n")
            program, *arguments = shlex.split(line)
            assert program == NAME
            yield f"from hindsight_core.cli.app import main\nassert main({arguments}) == 0", printed


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=by_name)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path):
    """A page at a time, top to bottom, in an empty folder."""
    script = tmp_path / "page.py"
    script.write_text("".join(f"{code}\nprint({END!r}, end='')\n" for code, _ in examples(page)), "utf-8")
    command = [sys.executable, "-X", "utf8", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    for (_, shown), printed in zip(examples(page), done.stdout.split(END)[:-1], strict=True):
        assert not shown or matches(shown, printed), f"The page shows:\n{shown}\nIt prints:\n{printed}"


def matches(shown, printed):
    """`...` stands for anything."""
    wanted, got = (DAY.sub("day", text) for text in (shown, printed))
    return doctest.OutputChecker().check_output(wanted, got, doctest.ELLIPSIS)


def test_an_output_that_differs_is_noticed():
    printed = "<block>\n- [2026-03-02 Mon] Friday (refers to 2026-03-06)\n</block>\n"
    assert matches("...\n- [2025-06-11 Wed] Friday (refers to 2026-03-06)\n...\n", printed)
    assert not matches("...\n- [2026-03-02 Mon] Friday (refers to 2026-03-13)\n...\n", printed)


def test_the_commands_and_flags_that_the_docs_name_exist():
    """`sh` blocks install or serve something, so they are not run."""
    root = typer.main.get_command(app)
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    named = re.findall(rf"(?m)(?:^|`|\$ |&& ){NAME} ([a-z]+)([^`#\n]*)", text)
    assert named
    for name, rest in named:
        command = root.commands[name]
        levels = [root, command, *getattr(command, "commands", {}).values()]
        flags = {flag for level in levels for one in level.params for flag in one.opts + one.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= flags | {"--help"}, f"{name}{rest}"


def leads_somewhere(folder, target):
    path, _, anchor = target.partition("#")
    if not (folder / path).exists() or not anchor:
        return (folder / path).exists()
    headings = re.findall(r"(?m)^#+ (.+)", BLOCK.sub("", (folder / path).read_text(encoding="utf-8")))
    return anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=by_name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)", page.read_text(encoding="utf-8"))
    targets = [page.name + link if link.startswith("#") else link for link in links]
    assert [target for target in targets if not leads_somewhere(page.parent, target)] == []


def test_the_pages_that_the_source_names_exist():
    files = [
        file for folder in ("core", "*_hindsight", "benchmarks") for file in ROOT.glob(f"{folder}/**/*.py")
    ]
    source = "\n".join(file.read_text(encoding="utf-8") for file in files)
    named = set(re.findall(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", source))
    assert named and [target for target in named if not leads_somewhere(ROOT, target)] == []


def test_the_readme_or_a_page_that_it_names_leads_to_every_page():
    def linked_from(page):
        links = re.findall(r"\]\((?!https?:)([^)#]+\.md)", page.read_text(encoding="utf-8"))
        return {(page.parent / link).resolve() for link in links}

    listed = linked_from(ROOT / "README.md")
    reached = listed.union(*map(linked_from, listed))
    assert [page for page in ROOT.glob("docs/**/*.md") if page.resolve() not in reached] == []


def test_the_agent_of_the_tutorial_fails_once_and_its_next_run_is_warned(tmp_path):
    example = ROOT / "examples" / "learning_agent.py"
    done = subprocess.run([sys.executable, example], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    first, second = done.stdout.split("== Bob")
    assert "Error:" in first and "<hindsight_lessons>" not in first
    assert "Error:" not in second and "refund failed" in second and "Refunded" in second
    assert "Alice" not in second and "A-1041" not in second
