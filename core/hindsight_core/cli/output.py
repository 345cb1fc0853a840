"""Results to stdout and everything else to stderr, with stored text kept inert."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from pydantic import BaseModel
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

# Control characters, the overrides that reorder a line, and halves of surrogate pairs.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BREAKS = re.compile("[\t\n\r\u2028\u2029]+")


def inert(text: str) -> str:
    """One line that can't drive a terminal or pose as another line."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], _BREAKS.sub(" ", text))


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(*parts: str | tuple[str, str]) -> None:
    """Print one line of plain strings and (string, style) pairs."""
    safe = (inert(part) if isinstance(part, str) else (inert(part[0]), part[1]) for part in parts)
    console().print(Text.assemble(*safe), soft_wrap=True)


def note(message: str) -> None:
    print(inert(message), file=sys.stderr)


def note_redacted(counts: Mapping[str, int]) -> None:
    if counts:
        listed = ", ".join(f"{kind.replace('_', ' ')} ({count:,})" for kind, count in sorted(counts.items()))
        note(f"Redacted before storing: {listed}")


def print_json(value: object) -> None:
    """ASCII only, so that it is the same JSON in any terminal's encoding."""
    print(json.dumps(value, indent=2, default=_plain))


def _plain(value: BaseModel) -> object:
    return json.loads(json.dumps(value.model_dump(), default=lambda moment: moment.isoformat()))


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function of (done, total). A terminal gets a bar, and a log a line for each quarter."""
    screen = console(stderr=True)
    title = TextColumn(inert(label), markup=False)
    columns = (title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    bar = Progress(*columns, console=screen, transient=True, redirect_stdout=False)
    task, quarters = bar.add_task("", total=None), 0

    def report(done: int, total: int) -> None:
        nonlocal quarters
        if screen.is_terminal:
            # Started late, because a model's first download has a bar of its own.
            bar.update(task, completed=done, total=total)
            bar.start()
        elif total and 4 * done // total > quarters:
            quarters = 4 * done // total
            note(f"{label}: {done}/{total}")

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()
