"""How recalled text rides in `messages` without reaching a checkpoint.

`MessagesState` has one key, and all of it is saved. So the user's message is swapped for one whose `content`
reads with the memories in front, while its fields, which are what gets serialised, stay as they were.
"""

from collections.abc import Iterator
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage
from pydantic import PrivateAttr

from hindsight_core.adapters.placement import with_block

# In `response_metadata`, which is saved but not sent to models: it shows that a resume lost the memories.
_MARK = "hindsight_recalled"


class Carrier(HumanMessage):
    # For each recall node, the bank that it asked and the block that it got.
    _blocks: dict[str, tuple[str, str]] = PrivateAttr(default_factory=dict)

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        if name != "content":
            return value
        # A caller that rewrote the content from what it read has the block in there already.
        own = _text(value)
        blocks = "\n\n".join(block for _, block in self._blocks.values() if block not in own)
        return with_block(value, blocks) if blocks else value

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        for name, value in super().__repr_args__():
            yield name, self.content if name == "content" else value

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return HumanMessage.model_validate, (self.model_dump(),)


# A checkpoint names each object's class. Under this name a carrier is read back as the plain message, with
# no entry in the serialiser's allowlist, and by programs that don't have this package.
Carrier.__name__, Carrier.__module__ = HumanMessage.__name__, HumanMessage.__module__


def carrying(message: BaseMessage, node: str, bank_id: str, block: str) -> Carrier:
    blocks = {**(message._blocks if isinstance(message, Carrier) else {}), node: (bank_id, block)}
    carrier = Carrier(**plain(message).model_dump(exclude={"type", "role"}))
    carrier._blocks = blocks
    if any(text for _, text in blocks.values()):
        carrier.response_metadata[_MARK] = True
    return carrier


def has_recalled(message: BaseMessage, node: str, bank_id: str) -> bool:
    return isinstance(message, Carrier) and message._blocks.get(node, ("",))[0] == bank_id


def lost_its_memories(message: BaseMessage) -> bool:
    return _MARK in message.response_metadata and not isinstance(message, Carrier)


def plain(message: BaseMessage) -> BaseMessage:
    """The message as the user sent it; the same object if it never carried anything."""
    if not isinstance(message, Carrier) and _MARK not in message.response_metadata:
        return message
    fields = message.model_dump()
    fields["response_metadata"].pop(_MARK, None)
    return HumanMessage(**fields)


def _text(content: str | list[Any]) -> str:
    if isinstance(content, str):
        return content
    return "".join(part if isinstance(part, str) else str(part.get("text", "")) for part in content)
