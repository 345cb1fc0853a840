"""An agent loop with no framework: 500 turns, automatic summaries, and a context within its budget.

python plain_loop.py                                      # a stand-in model, no key
python plain_loop.py --turns 5 --model openai/gpt-5.4-mini  # any litellm model
"""

import argparse
import random
import tempfile
from collections.abc import Iterator

from hindsight_core import Hindsight, LiteLLM, Query
from hindsight_core.testing import FixedClock

BANK, SESSION, BUDGET = "project", "main", 1200


def take_turn(memory: Hindsight, model: str | None, message: str) -> str:
    """Returns the context that the model was given."""
    context = memory.context(BANK, message, session_id=SESSION, max_tokens=BUDGET, budget="low")
    question = {"role": "user", "content": message}
    reply = "Noted."
    if model is not None:
        prompt = [
            {"role": "system", "content": "You help with a project."},
            {"role": "user", "content": f"{context}\n\n{message}"},
        ]
        reply = LiteLLM(model).complete(prompt, schema=None, max_tokens=1000).text
    memory.retain(BANK, [question, {"role": "assistant", "content": reply}], session_id=SESSION)
    return context


def invented_messages(count: int) -> Iterator[str]:
    chance = random.Random(1)
    parts = ["login page", "invoice export", "search box", "mobile menu", "billing job", "help centre"]
    news = ["looks better now", "needs a review", "is slow again", "went out today", "confused a tester"]
    for turn in range(1, count):
        small_news = f"The {chance.choice(parts)} {chance.choice(news)}."
        yield "We decided to use PostgreSQL, because we need transactions." if turn == 3 else small_news
    yield "Which database did we choose, and when?"


def main() -> None:
    parser = argparse.ArgumentParser(description="An agent loop with no framework.")
    parser.add_argument("--model", metavar="NAME", help="a litellm model, such as openai/gpt-5.4-mini")
    parser.add_argument("--turns", type=int, default=500)
    arguments = parser.parse_args()
    clock = FixedClock("2025-01-06T09:00")  # so that the turns span weeks
    with tempfile.TemporaryDirectory() as folder, Hindsight(folder, clock=clock) as memory:
        memory.banks.create(BANK, summarize_every=50, summarize_archive=True)
        contexts = []
        for message in invented_messages(arguments.turns):
            contexts.append(take_turn(memory, arguments.model, message))
            clock.advance(hours=2)
        memory.flush()
        summaries = memory.query(BANK, Query().from_source("system_summary"))
    longest = max(map(len, contexts))
    print(f"{len(contexts)} turns, {len(summaries)} summaries, no context over {longest} characters")
    print(f"== The last context\n{contexts[-1]}")


if __name__ == "__main__":
    main()
