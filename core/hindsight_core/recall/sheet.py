"""Lines that are filled sentence by sentence, within a number of tokens."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from hindsight_core.models.block import line_of
from hindsight_core.models.records import Memory
from hindsight_core.recall.excerpt import Span
from hindsight_core.text.tokens import count_tokens

# What orders or groups the lines, and the memory's id.
Key = tuple[int, str]
L = TypeVar("L", bound=Memory)
# A long sentence that doesn't fit leaves room for shorter ones, but not for a long way down the list.
_MOST_REFUSED = 8


@dataclass
class Sheet(Generic[L]):
    room: int
    with_speaker: bool = True
    lines: dict[Key, L] = field(default_factory=dict)
    spans: dict[Key, list[Span]] = field(default_factory=dict)
    refused: int = 0
    _costs: dict[Key, int] = field(default_factory=dict)

    @property
    def is_full(self) -> bool:
        return self.refused > _MOST_REFUSED

    @property
    def sentences(self) -> set[tuple[str, Span]]:
        """All that are shown, each with its memory's id."""
        return {(memory_id, span) for (_, memory_id), spans in self.spans.items() for span in spans}

    def add(self, key: Key, spans: list[Span], line_for: Callable[[list[Span]], L], extra: int = 0) -> bool:
        """Adds the spans to that line if there is room for them, and for `extra` tokens."""
        together = sorted({*self.spans.get(key, ()), *spans})
        line = line_for(together)
        cost = count_tokens(line_of(line, with_speaker=self.with_speaker)) + 1
        more = cost - self._costs.get(key, 0) + extra
        if more > self.room:
            self.refused += 1
            return False
        self.room -= more
        self.lines[key], self.spans[key], self._costs[key] = line, together, cost
        return True
