"""Where each API keeps the messages, takes the recalled block, and gives the reply."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from hindsight_core.adapters.wrappers.said import Said, get, listed, read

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
        if get(first, "role") not in ("system", "developer"):
            return {**arguments, "messages": [{"role": "system", "content": block}, first, *rest]}
        # The chat templates of many open models refuse a second system message.
        fields = first if isinstance(first, Mapping) else first.model_dump(exclude_none=True)
        joined = {**fields, "content": _followed_by(fields.get("content"), block)}
        return {**arguments, "messages": [joined, *rest]}

    def reply(self, response: Any) -> Said | None:
        choices = listed(get(response, "choices"))
        return Said("assistant", get(get(choices[0], "message"), "content") or "") if choices else None

    def feed(self, event: Any) -> Said | None:
        for choice in listed(get(event, "choices")):
            if not get(choice, "index"):
                self._pieces.append(get(get(choice, "delta"), "content") or "")
                if get(choice, "finish_reason"):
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
        if get(response, "status") in ("queued", "in_progress", "failed", "cancelled"):
            return None
        said = next(iter(read(listed(get(response, "output")))), Said("assistant"))
        said.response_id = get(response, "id")
        return said

    def feed(self, event: Any) -> Said | None:
        done = get(event, "type") in ("response.completed", "response.incomplete")
        return self.reply(get(event, "response")) if done else None


class Messages(Dialect):
    """Anthropic's. A citation splits a sentence into blocks, so blocks are joined with nothing between."""

    def with_block(self, arguments: Arguments, block: str) -> Arguments:
        return {**arguments, "system": _followed_by(arguments.get("system"), block)}

    def reply(self, response: Any) -> Said | None:
        return Said("assistant", "".join(map(_piece, listed(get(response, "content")))))

    def feed(self, event: Any) -> Said | None:
        kind, delta = get(event, "type"), get(event, "delta")
        if kind == "content_block_start":
            self._pieces.append(_piece(get(event, "content_block")))
        elif get(delta, "type") == "text_delta":
            self._pieces.append(get(delta, "text"))
        elif kind == "message_stop" or get(delta, "stop_reason"):
            return Said("assistant", "".join(self._pieces))
        return None


def _piece(block: object) -> str:
    return (get(block, "text") or "") if get(block, "type") == "text" else "\n"


def _followed_by(prompt: Any, block: str) -> Any:
    """The SDKs' markers for an argument that was left out are false, like None."""
    if not prompt:
        return block
    return f"{prompt}\n\n{block}" if isinstance(prompt, str) else [*prompt, {"type": "text", "text": block}]
