import itertools
import re

import pytest

from hindsight_core import Binding
from hindsight_core.testing import FixedClock


class User:
    """One user of an assistant. Each `tell` is a new conversation, a day after the last."""

    def __init__(self, memory, clock):
        self.memory, self.clock, self._numbers = memory, clock, itertools.count()

    def tell(self, *texts, **options):
        """The user and the assistant speak in turn."""
        turn = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
        Binding(self.memory, on_error="raise", **options).remember(
            "u", turn, session_id=f"s{next(self._numbers)}"
        )
        self.clock.advance(days=1)

    def block(self, message, **options):
        self.memory._upkeep.finish_jobs()
        return Binding(self.memory, on_error="raise", **options).context("u", message, session_id="now")

    def recalled(self, message, **options):
        """The lines beyond the profile."""
        return re.findall(
            r"(?m)^- \[.*?\] (.*)$", self.block(message, **options).partition("<hindsight_memory>")[2]
        )

    def profile(self, **options):
        self.memory._upkeep.finish_jobs()
        return [line.text for line in self.memory.profile("u", **options)]


@pytest.fixture
def user(open_memory):
    clock = FixedClock("2026-03-10T09:00Z")
    return User(open_memory(clock=clock), clock)
