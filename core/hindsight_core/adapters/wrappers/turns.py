"""Which turn a call belongs to, though its messages have no ids and most were sent before."""

import hashlib
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from hindsight_core.adapters.placement import Rounds
from hindsight_core.adapters.wrappers.said import Said

_RECENT_TURNS = 128


@dataclass
class SentMessages:
    """A call's messages, cut around the newest thing that the user said."""

    history: list[Said]
    asked: list[Said]
    since: list[Said]
    # The start of the reply, where the caller wrote it.
    prefill: str
    # For each of `asked`, a digest of it and of all before it.
    digests: list[str]

    @classmethod
    def of(cls, messages: list[Said], previous_response_id: str) -> "SentMessages":
        prefill = ""
        if messages and messages[-1].role == "assistant" and not messages[-1].calls:
            messages, prefill = messages[:-1], messages[-1].text
        start = end = max((at + 1 for at, x in enumerate(messages) if x.role == "user"), default=0)
        while start and messages[start - 1].role == "user":
            start -= 1
        digest, digests = hashlib.sha256(previous_response_id.encode()), []
        for said in messages[:end]:
            digest.update(ascii((said.role, said.name, said.text, said.files, said.call_id)).encode())
            digests.append(digest.hexdigest()[:32])
        return cls(messages[:start], messages[start:end], messages[end:], prefill, digests[start:])

    @property
    def question(self) -> str:
        return "\n".join(said.text for said in self.asked if said.text)


@dataclass(eq=False)
class WrappedTurn:
    """From what the user said to the final reply, with any rounds of tool calls between."""

    digests: list[str]
    question: str
    # Sets apart turns that have the same digests.
    occasion: str
    block: str | None = None
    recalled_at: float = 0.0
    reply: Said | None = None
    calls: dict[str, dict[str, Any]] = field(default_factory=dict)
    stored: set[str] = field(default_factory=set)
    rounds: Rounds = field(default_factory=Rounds)

    def sent(self, request: SentMessages) -> Iterator[dict[str, Any]]:
        """What a request holds of this turn, as messages to retain, with ids that a resending repeats."""
        calls = dict(self.calls)
        # A user who speaks while tools run has their results sent along with the new message.
        late: list[Said] = []
        for said in request.history:
            late = [*late, said] if said.role == "tool" else []
            calls.update(said.calls)
        for said in late:
            yield from self._result(said, calls, "late")
        for digest, said in zip(self.digests, request.asked, strict=False):
            yield {"id": f"{digest}{self.occasion}", "role": "user", "content": said.text, "name": said.name}
        for at, said in enumerate(request.since):
            calls.update(said.calls)
            if said.role == "tool":
                yield from self._result(said, calls, str(at))
            else:
                yield self.answer(said.text, request.since[:at])

    def answer(self, text: str, after: list[Said]) -> dict[str, Any]:
        """Known by its place and not its words, which a retry changes."""
        place = f"reply:{len(after)}:{after[-1].call_id if after else ''}"
        return {"id": self._id(place), "role": "assistant", "content": text}

    def _result(self, said: Said, calls: dict[str, dict[str, Any]], place: str) -> Iterator[dict[str, Any]]:
        own = {"id": self._id(f"tool:{place}:{said.call_id}")}
        if said.call_id in calls:
            yield {**own, "role": "assistant", "tool_calls": [calls[said.call_id]]}
        yield {
            **own,
            "role": "tool",
            "tool_call_id": said.call_id,
            "content": said.text,
            "is_error": said.failed,
        }

    def _id(self, place: str) -> str:
        return hashlib.sha256(ascii((self.digests, self.occasion, place)).encode()).hexdigest()[:32]


class WrappedTurns:
    """A wrapper's recent turns, newest first. Several conversations may be under way in it at once."""

    def __init__(self) -> None:
        self._recent: deque[WrappedTurn] = deque(maxlen=_RECENT_TURNS)
        self._lock = threading.Lock()
        self._repeats = 0

    def find(self, request: SentMessages, *, has_past: bool, server_appends: bool) -> WrappedTurn:
        """The turn that a request continues or tries again, or else a new one."""
        with self._lock:
            if request.since and (turn := self._continued(request)):
                return turn
            # With no history to tell two turns apart, the day does, and then whether others came between.
            occasion = "" if has_past else f":{datetime.now(UTC).date()}"
            alike = next((x for x in self._recent if x.digests[:1] == request.digests[:1]), None)
            if alike is not None:
                is_over = alike.reply is not None and (server_appends or alike is not self._recent[0])
                if is_over and not has_past:
                    self._repeats += 1
                    occasion += f":{self._repeats}"
                elif alike.digests == request.digests:
                    return alike
                else:
                    occasion = alike.occasion
            self._recent.appendleft(WrappedTurn(request.digests, request.question, occasion))
            return self._recent[0]

    def answered_by(self, response_id: str) -> list[Said]:
        """The last exchange of a history that the server keeps."""
        with self._lock:
            for turn in self._recent:
                if turn.reply and turn.reply.response_id == response_id:
                    return [Said("user", turn.question), turn.reply]
        return []

    def _continued(self, request: SentMessages) -> WrappedTurn | None:
        if not request.asked:
            return next((x for x in self._recent if request.since[-1].call_id in x.calls), None)
        same = [x for x in self._recent if x.question == request.question]
        # The digests differ if the caller has trimmed its history since the turn began.
        return next((x for x in same if x.digests == request.digests), same[0] if same else None)
