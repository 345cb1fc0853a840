"""`hindsight-memory demo`: an invented history, a restart, and real recalls."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

import typer

from hindsight_core.cli.invocation import Invocation, JsonOption, PathOption
from hindsight_core.cli.output import note, print_json, say
from hindsight_core.cli.recall import show_memory
from hindsight_core.client import Hindsight

_BANK = "maya"
_SHOWN = 3
# What Maya said, by how many days ago.
_HISTORY = {
    41: ["We finally moved into the flat in Ghent.", "The kitchen is tiny, but it looks out on the canal."],
    35: [
        "Peanuts make my throat swell up, so I always carry an EpiPen.",
        "I could live on mushroom risotto.",
    ],
    29: ["Ana from my pottery class is becoming a good friend.", "Ana's sister is called Lucia."],
    22: ["I work at a small studio that designs board games.", "Our next game is about lighthouse keepers."],
    16: ["We adopted a greyhound and named him Biscuit.", "He sleeps about eighteen hours a day."],
    10: ["Lucia got a job at the Harbour Aquarium.", "Apparently the octopus already recognises her."],
    3: ["I ran my first 10 km race today, in 58 minutes!"],
    1: ["Tom is coming over for dinner on Friday.", "I need to fix the brakes on my bike."],
}
_QUESTIONS = (
    ("By meaning", "Does Maya have any food allergies?", "she never said 'allergy'"),
    ("By date", "What did Maya do three days ago?", "the words become a range of dates"),
    ("In two hops", "Where does Ana's sister work?", "the answer names neither Ana nor a sister"),
)


def demo(context: typer.Context, path: PathOption = None, as_json: JsonOption = False) -> None:
    """See it work, in a throwaway folder. Your own store is not touched."""
    as_json = Invocation.of(context, path, as_json).as_json
    now = datetime.now(UTC)
    items = _items(now)
    with (
        _no_llm(),
        tempfile.TemporaryDirectory(prefix="hindsight-demo-", ignore_cleanup_errors=True) as folder,
    ):
        if not as_json:
            _show_history(items)
        with Hindsight(folder) as memory:
            memory.retain_batch(_BANK, items)
        note("Retained and closed. Opening the folder again, as after a restart.")
        with Hindsight(folder) as memory:
            found = [memory.recall(_BANK, x, limit=_SHOWN, query_timestamp=now) for _, x, _ in _QUESTIONS]
    if as_json:
        print_json([{"query": x[1], "results": y.results} for x, y in zip(_QUESTIONS, found, strict=True)])
        return
    for (title, query, catch), results in zip(_QUESTIONS, found, strict=True):
        say()
        say((f"{title}: ", "bold green"), (query, "bold"), (f"  ({catch})", "dim"))
        for result in results:
            show_memory(result, indent="  ")
    say()
    say(("Now try your own:", "bold"))
    say('  hindsight-memory retain me "I moved to Ghent last week"')
    say('  hindsight-memory recall me "Where do I live?"')


def _items(now: datetime) -> list[dict[str, Any]]:
    return [
        {"content": text, "speaker": "Maya", "timestamp": now - timedelta(days), "session_id": f"day-{days}"}
        for days, texts in _HISTORY.items()
        for text in texts
    ]


def _show_history(items: list[dict[str, Any]]) -> None:
    say(("Over six weeks, Maya told her assistant:", "bold"))
    last = None
    for item in items:
        day = item["timestamp"].date()
        say((f"  {'' if day == last else day!s:<10}  ", "cyan"), item["content"])
        last = day
    say()


@contextmanager
def _no_llm() -> Iterator[None]:
    """`llm=None` means the environment's LLM, and a demo must not spend the user's money."""
    hidden = {
        name: os.environ.pop(name) for name in list(os.environ) if name.startswith("HINDSIGHT_MEMORY_LLM")
    }
    try:
        yield
    finally:
        os.environ.update(hidden)
