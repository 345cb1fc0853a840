"""What a node needs to know of the run that it is in: whose it is, and how its state takes a write."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langgraph.channels import BaseChannel, BinaryOperatorAggregate, LastValue, UntrackedValue
from langgraph.types import Overwrite

from hindsight_core import InvalidInputError
from langchain_hindsight.runs import user_of_run


class Run:
    """LangGraph has no public way to ask a graph about its channels; all use of its private keys is here."""

    def __init__(self, state: object, config: RunnableConfig, messages_key: str) -> None:
        settings = config.get("configurable") or {}
        self.config = config
        self.user_id = user_of_run(config)
        self.thread_id = settings.get("thread_id")
        self.saver = settings.get("__pregel_checkpointer")
        self.is_saved = bool(self.saver)
        reads = getattr(settings.get("__pregel_read"), "args", ())
        self._channels: Mapping[str, BaseChannel[Any, Any, Any]] = next(
            (x for x in reads if isinstance(x, Mapping) and messages_key in x), {}
        )
        self._key = messages_key
        if (found := _field(state, messages_key)) is None:
            raise InvalidInputError(
                f"the graph's state has no {messages_key!r}; set messages_key to the key that holds the chat"
            )
        self.messages: list[BaseMessage] = convert_to_messages(
            found if isinstance(found, list | tuple) else [found]
        )

    def check_output(self, key: str) -> None:
        """Refuse a key whose value LangGraph would drop without a word, or save."""
        if not self._channels:
            return
        cure = f"declare it as `{key}: Annotated[str, UntrackedValue]` (from langgraph.channels)"
        if key not in self._channels:
            raise InvalidInputError(f"the graph's state has no {key!r} to hold what is recalled; {cure}")
        if self.is_saved and not isinstance(self._channels[key], UntrackedValue):
            raise InvalidInputError(f"{key!r} would put recalled text into every checkpoint; {cure}")

    def value(self, key: str) -> object:
        channel = self._channels.get(key)
        return channel.get() if channel is not None and channel.is_available() else None

    def replacing(self, messages: list[BaseMessage]) -> dict[str, Any]:
        """The update that swaps some of the run's messages for these, whatever the state's reducer."""
        changed = [new for new, old in zip(messages, self.messages, strict=True) if new is not old]
        if not changed:
            return {}
        channel = self._channels.get(self._key)
        if channel is None:
            return {self._key: changed}
        if isinstance(channel, LastValue | UntrackedValue):
            return {self._key: messages}
        if all(message.id for message in changed) and _merges_by_id(channel, changed):
            return {self._key: changed}
        return {self._key: Overwrite(messages)}


def _merges_by_id(channel: BaseChannel[Any, Any, Any], changed: list[BaseMessage]) -> bool:
    before = list(channel.get())
    if isinstance(channel, BinaryOperatorAggregate):
        # On a list of our own, as a reducer may work in place.
        return len(channel.operator(list(before), changed)) == len(before)
    trial = channel.copy()
    trial.update([changed])
    return len(trial.get()) == len(before)


def _field(holder: object, name: str) -> Any:
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)
