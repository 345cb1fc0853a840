"""Where each API keeps the messages, takes the recalled block, and gives the reply."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from hindsight_core.adapters.placement import Rounds, is_thinking, with_block
from hindsight_core.adapters.wrappers.said import Said, listed, read
from hindsight_core.models.messages import field_of

Arguments = dict[str, Any]
_LITELLM_THINKING = ("thinking_blocks", "reasoning_content", "provider_specific_fields")


class Dialect(ABC):
    """An instance serves one call, and gathers the reply if that is streamed."""

    messages_key = "messages"

    def __init__(self) -> None:
        self._pieces: list[str] = []

    def messages(self, arguments: Arguments) -> list[Said]:
        return read(listed(arguments.get(self.messages_key)))

    def prepared(self, arguments: Arguments, block: str, rounds: Rounds) -> Arguments:
        """A copy of the arguments with the block in the newest user message, and no outdated thinking."""
        messages = list(arguments[self.messages_key])
        asked = [
            at for at, message in enumerate(messages) if any(said.role == "user" for said in read([message]))
        ]
        if not asked:
            return arguments
        replies = [at for at, message in enumerate(messages) if field_of(message, "role") == "assistant"]
        earlier = sum(at < asked[-1] for at in replies)
        for at in replies[: earlier + rounds.foreign(len(replies) - earlier)]:
            messages[at] = _without_thinking(messages[at])
        if block:
            question = _fields(messages[asked[-1]])
            messages[asked[-1]] = question | {"content": with_block(question.get("content"), block)}
        return {**arguments, self.messages_key: [message for message in messages if message is not None]}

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

    def prepared(self, arguments: Arguments, block: str, rounds: Rounds) -> Arguments:
        if arguments.get("previous_response_id") or arguments.get("conversation"):
            # Unlike an input item, instructions don't pile up in a conversation that the server keeps.
            joined = "\n\n".join(text for text in (arguments.get("instructions"), block) if text)
            return {**arguments, "instructions": joined} if block else arguments
        if isinstance(arguments["input"], str):
            return {**arguments, "input": with_block(arguments["input"], block)} if block else arguments
        return super().prepared(arguments, block, rounds)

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


def _fields(message: Any) -> dict[str, Any]:
    return dict(message) if isinstance(message, Mapping) else dict(message.model_dump(exclude_none=True))


def _without_thinking(message: Any) -> Any:
    """The same object if it has none, and None if it has nothing else. litellm keeps it in a field."""
    parts = listed(field_of(message, "content"))
    if not (field_of(message, "thinking_blocks") or any(map(is_thinking, parts))):
        return message
    fields = {name: value for name, value in _fields(message).items() if name not in _LITELLM_THINKING}
    if parts:
        fields["content"] = [part for part in parts if not is_thinking(part)]
    return fields if fields.get("content") or fields.get("tool_calls") else None
