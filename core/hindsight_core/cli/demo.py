"""`hindsight-memory demo`: an invented history, a restart, and what memory makes of it."""

import tempfile
from datetime import UTC, datetime, timedelta
from typing import Any

import typer

from hindsight_core.adapters.binding import Binding
from hindsight_core.cli.invocation import Invocation, JsonOption, PathOption, finish
from hindsight_core.cli.output import print_json, say
from hindsight_core.cli.recall import show_memory
from hindsight_core.client import Hindsight
from hindsight_core.models.records import Revision
from hindsight_core.models.reflection import MentalModel

_BANK = "maya"
_SHOWN = 3
# What Maya said, by how many days ago.
_HISTORY = {
    55: ["I live in Tartu."],
    48: ["I live in Tartu, but the winters are long."],
    41: ["I moved to Ghent.", "The kitchen is tiny, but it looks out on the canal."],
    35: ["Peanuts make my throat swell up, so I always carry an EpiPen.", "Nothing beats mushroom risotto."],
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
_UNASKED = "Any ideas for snacks to bring to the office?"
_BELIEF_ABOUT = "Ghent"
_MODEL = ("Home", "Where does Maya live?")


def demo(context: typer.Context, path: PathOption = None, as_json: JsonOption = False) -> None:
    """See it work, in a throwaway folder. Your own store is not touched."""
    as_json = Invocation.of(context, path, as_json).as_json
    now = datetime.now(UTC)
    items, queries = _items(now), [query for _, query, _ in _QUESTIONS]
    # Not the environment's LLM: a demo must not spend the user's money.
    with tempfile.TemporaryDirectory(prefix="hindsight-demo-", ignore_cleanup_errors=True) as folder:
        if not as_json:
            _show_history(items)
        with Hindsight(folder, llm=False, database_url=False) as memory:
            memory.retain_batch(_BANK, items)
            finish(memory, wait=False)
        if not as_json:
            say("Retained and closed. Opening the folder again, as after a restart.")
        with Hindsight(folder, llm=False, database_url=False) as memory:
            found = [memory.recall(_BANK, query, limit=_SHOWN, query_timestamp=now) for query in queries]
            block = Binding(memory, max_tokens=256).context(_BANK, _UNASKED)
            beliefs = memory.memories.list(_BANK, types=["observation"])
            steps = [
                step
                for belief in beliefs
                if belief.status == "current" and _BELIEF_ABOUT in belief.text
                for step in memory.memories.history(_BANK, belief.id)
            ]
            model = memory.mental_models.create(_BANK, *_MODEL)
    if as_json:
        recalls = [{"query": query, "results": list(got)} for query, got in zip(queries, found, strict=True)]
        print_json({"block": block, "recalls": recalls, "belief_history": steps, "mental_model": model})
        return
    say()
    say(("Unasked: ", "bold green"), (_UNASKED, "bold"), ("  (no word of peanuts)", "dim"))
    say(("  Her assistant's prompt gets:", "dim"))
    for line in block.splitlines():
        say(f"  {line}")
    for (title, query, catch), results in zip(_QUESTIONS, found, strict=True):
        say()
        say((f"{title}: ", "bold green"), (query, "bold"), (f"  ({catch})", "dim"))
        for result in results:
            show_memory(result, indent="  ")
    _show_belief(steps)
    _show_model(model)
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
    say(("Over eight weeks, Maya told her assistant:", "bold"))
    last = None
    for item in items:
        day = item["timestamp"].date()
        say((f"  {'' if day == last else day!s:<10}  ", "cyan"), item["content"])
        last = day
    say()


def _show_belief(steps: list[Revision]) -> None:
    say()
    say(("A belief changes: ", "bold green"), ("the old one is kept, with its dates", "dim"))
    for step in steps:
        say((f"  {step.at.date()}  ", "cyan"), (f"{step.event:<14}", "bold"), step.text)


def _show_model(model: MentalModel) -> None:
    say()
    say(("A mental model: ", "bold green"), (model.source_query, "bold"), ("  (kept up to date)", "dim"))
    for line in filter(None, model.content.splitlines()):
        say(f"  {line}")
