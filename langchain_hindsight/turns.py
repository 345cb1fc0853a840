"""An agent's turns: finding the newest among its messages, and keeping track of those under way."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage

from hindsight_core.adapters.placement import Rounds
from langchain_hindsight.messages import question_span

# A turn that is abandoned or never approved doesn't end, so the oldest have to make way.
MOST_OPEN_TURNS = 1024


@dataclass(frozen=True)
class Position:
    """Where a run stands.

    `asked` is the user's newest messages, and empty once a summary has replaced them. `step` is the model's
    last message since then, with the results of its tool calls.
    """

    bank_id: str
    thread_id: str | None
    messages: Sequence[BaseMessage]
    asked: Sequence[BaseMessage]
    step: Sequence[BaseMessage]

    @classmethod
    def of(cls, bank_id: str, thread_id: str | None, messages: Sequence[BaseMessage]) -> "Position":
        span = question_span(messages)
        replies = [at for at in range(span.stop, len(messages)) if isinstance(messages[at], AIMessage)]
        step = messages[replies[-1] :] if replies else []
        return cls(bank_id, thread_id, messages, messages[span.start : span.stop], step)

    def key(self, message: BaseMessage) -> tuple[object, ...]:
        return self.bank_id, self.thread_id, message.id, hash(str(message.text))

    def reply_key(self, message: BaseMessage) -> tuple[object, ...]:
        """Without the text, which may be redacted after the model has given it."""
        return self.bank_id, self.thread_id, message.id


@dataclass(eq=False)
class Turn:
    id: str
    session_id: str
    # Recalled text stays here, out of the agent's state, so that no checkpoint holds it.
    block: str | None = None
    keys: list[tuple[object, ...]] = field(default_factory=list)
    rounds: Rounds = field(default_factory=Rounds)

    @classmethod
    def at(cls, position: Position) -> "Turn":
        """Without a thread, the first message names the conversation."""
        first = position.messages[0].id if position.messages else None
        newest = [*position.step[:1], *position.asked]
        turn_id = newest[-1].id if newest else None
        return cls(turn_id or uuid4().hex, position.thread_id or first or uuid4().hex)


class OpenTurns:
    """A turn is found by its question or, when that has been summarised away, by the model's last reply."""

    def __init__(self) -> None:
        self._turns: OrderedDict[Turn, None] = OrderedDict()
        self._by_key: dict[tuple[object, ...], Turn] = {}
        self._lock = threading.Lock()

    def __deepcopy__(self, _: object) -> "OpenTurns":
        """A copy of the middleware starts with no turn under way."""
        return OpenTurns()

    def open(self, position: Position) -> Turn:
        with self._lock:
            if (turn := self._find(position)) is None:
                turn = Turn.at(position)
                self._turns[turn] = None
                self._file(turn, [position.key(message) for message in position.asked[-1:]])
                if len(self._turns) > MOST_OPEN_TURNS:
                    self._drop(next(iter(self._turns)))
            self._turns.move_to_end(turn)
            return turn

    def note_replies(self, turn: Turn, position: Position, replies: Sequence[BaseMessage]) -> None:
        with self._lock:
            if turn in self._turns:
                self._file(turn, [position.reply_key(message) for message in replies if message.id])

    def close(self, position: Position) -> Turn | None:
        with self._lock:
            if turn := self._find(position):
                self._drop(turn)
            return turn

    def _find(self, position: Position) -> Turn | None:
        keys = [*map(position.key, position.asked[-1:]), *map(position.reply_key, position.step[:1])]
        if not position.asked:
            keys += map(position.reply_key, reversed(position.messages))
        return next((self._by_key[key] for key in keys if key in self._by_key), None)

    def _file(self, turn: Turn, keys: list[tuple[object, ...]]) -> None:
        turn.keys += keys
        self._by_key.update(dict.fromkeys(keys, turn))

    def _drop(self, turn: Turn) -> None:
        del self._turns[turn]
        for key in turn.keys:
            if self._by_key.get(key) is turn:
                del self._by_key[key]
