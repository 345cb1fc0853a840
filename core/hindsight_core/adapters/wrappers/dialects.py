"""Where each API keeps the messages, takes the recalled block, and gives the reply."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from hindsight_core.adapters.wrappers.said import Said, listed, read
from hindsight_core.models.messages import field_of

Arguments = dict[str, Any]


class Dialect(ABC):
    """An instance serves one call, and gathers the reply if that is streamed."""

    messages_key = "messages"

    def __init__(self) -> None:
        self._pieces: list[str] = []

    def messages(self, arguments: Arguments) -> list[Said]:
        return read(listed(arguments.get(self.messages_key)))

    @abstractmethod
    def with_block(self, arguments: Arguments, block: str) -> Arguments:
        """A copy of the arguments with the block after the caller's own instructions."""

    @abstractmethod
    def reply(self, response: Any) -> Said | None: ...

    @abstractmethod
    def feed(self, event: Any) -> Said | None:
        """Take an event of a stream, and return the reply if this one completes it."""

    def at_end(self) -> Said | None:
        """The reply of a stream that ran out before any event completed it."""
        return None


class Chat(Dialect):
    """OpenAI's chat completions, and litellm. Of several choices, the first is the reply."""

    def with_block(self, arguments: Arguments, block: str) -> Arguments:
        first, *rest = arguments["messages"]
        if field_of(first, "role") not in ("system", "developer"):
            return {**arguments, "messages": [{"role": "system", "content": block}, first, *rest]}
        # The chat templates of many open models refuse a second system message.
        fields = first if isinstance(first, Mapping) else first.model_dump(exclude_none=True)
        joined = {**fields, "content": _followed_by(fields.get("content"), block)}
        return {**arguments, "messages": [joined, *rest]}

    def reply(self, response: Any) -> Said | None:
        choices = listed(field_of(response, "choices"))
        return (
            Said("assistant", field_of(field_of(choices[0], "message"), "content") or "") if choices else None
        )

    def feed(self, event: Any) -> Said | None:
        for choice in listed(field_of(event, "choices")):
            if not field_of(choice, "index"):
                self._pieces.append(field_of(field_of(choice, "delta"), "content") or "")
                if field_of(choice, "finish_reason"):
                    return self.at_end()
        return None

    def at_end(self) -> Said | None:
        """Some compatible servers never send a `finish_reason`."""
        return Said("assistant", "".join(self._pieces))


class Responses(Dialect):
    messages_key = "input"

    def messages(self, arguments: Arguments) -> list[Said]:
        given = arguments.get("input")
        return [Said("user", given)] if isinstance(given, str) else super().messages(arguments)

    def with_block(self, arguments: Arguments, block: str) -> Arguments:
        # Unlike an input item, instructions don't pile up in a conversation that the server keeps.
        return {**arguments, "instructions": _followed_by(arguments.get("instructions"), block)}

    def reply(self, response: Any) -> Said | None:
        if field_of(response, "status") in ("queued", "in_progress", "failed", "cancelled"):
            return None
        said = next(iter(read(listed(field_of(response, "output")))), Said("assistant"))
        said.response_id = field_of(response, "id")
        return said

    def feed(self, event: Any) -> Said | None:
        done = field_of(event, "type") in ("response.completed", "response.incomplete")
        return self.reply(field_of(event, "response")) if done else None


class Messages(Dialect):
    """Anthropic's. A citation splits a sentence into blocks, so blocks are joined with nothing between."""

    def with_block(self, arguments: Arguments, block: str) -> Arguments:
        return {**arguments, "system": _followed_by(arguments.get("system"), block)}

    def reply(self, response: Any) -> Said | None:
        return Said("assistant", "".join(map(_piece, listed(field_of(response, "content")))))

    def feed(self, event: Any) -> Said | None:
        kind, delta = field_of(event, "type"), field_of(event, "delta")
        if kind == "content_block_start":
            self._pieces.append(_piece(field_of(event, "content_block")))
        elif field_of(delta, "type") == "text_delta":
            self._pieces.append(field_of(delta, "text"))
        elif kind == "message_stop" or field_of(delta, "stop_reason"):
            return Said("assistant", "".join(self._pieces))
        return None


def _piece(block: object) -> str:
    return (field_of(block, "text") or "") if field_of(block, "type") == "text" else "\n"


def _followed_by(prompt: Any, block: str) -> Any:
    """The SDKs' markers for an argument that was left out are false, like None."""
    if not prompt:
        return block
    return f"{prompt}\n\n{block}" if isinstance(prompt, str) else [*prompt, {"type": "text", "text": block}]
