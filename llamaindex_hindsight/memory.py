"""`HindsightMemory`: a chat buffer that recalls before each turn and retains after it."""

import inspect
import threading
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, Self

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import InsertMethod, Memory
from llama_index.core.storage.chat_store.base_db import MessageStatus
from pydantic import PrivateAttr

from hindsight_core import Binding, Hindsight, InvalidInputError
from llamaindex_hindsight.buffer import ListChatStore
from llamaindex_hindsight.prompt import literal, with_recalled
from llamaindex_hindsight.turns import as_dicts, ends_turn

_BINDING_OPTIONS = inspect.signature(Binding).parameters
_STORE_OPTIONS = ("chat_store", "async_database_uri", "async_engine")


class _Turn:
    """What has been put since the last answer. `stream_chat` puts the answer from another thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._messages: list[ChatMessage] = []
        self._from_history = False
        self.question: str | None = None
        self.recalled: str | None = None

    def restart(self, history: Sequence[ChatMessage] = ()) -> None:
        """An agent that is given only a history answers its last message, which is never put."""
        with self._lock:
            self._messages = [message for message in history[-1:] if message.role == "user"]
            self._from_history = bool(self._messages)
            self.question = (history[-1].content or "") if self._messages else None
            self.recalled = None

    def add(self, messages: Sequence[ChatMessage]) -> list[ChatMessage]:
        """Returns the messages of the turns that these end."""
        ended: list[ChatMessage] = []
        with self._lock:
            for message in messages:
                if message.role == "user":
                    # A question that got no answer waits for the next one, unless this is its retry.
                    if self._from_history or self._messages[-1:] == [message]:
                        self._messages.pop()
                    self.question, self.recalled = message.content or "", None
                self._from_history = False
                self._messages.append(message)
                if ends_turn(message):
                    ended += self._messages
                    self._messages, self.question, self.recalled = [], None, None
        return ended


class HindsightMemory(Memory):
    """One conversation of one user, for a chat engine or an agent. Make it with `from_defaults`.

    >>> memory = HindsightMemory.from_defaults(client=Hindsight("./memory"), bank_id="alice")
    >>> SimpleChatEngine.from_defaults(llm=llm, memory=memory).chat("I'm vegetarian")
    >>> await agent.run("What should I cook?", memory=memory)

    `set` and `reset` change the chat buffer, never the bank.
    """

    _binding: Binding = PrivateAttr()
    _as_system: bool = PrivateAttr(default=False)
    _turn: _Turn = PrivateAttr(default_factory=_Turn)

    def __init__(self, **fields: Any) -> None:
        if "sql_store" not in fields:
            raise TypeError("make a HindsightMemory with HindsightMemory.from_defaults(client=, bank_id=)")
        super().__init__(**fields)

    @classmethod
    def class_name(cls) -> str:
        return "HindsightMemory"

    @classmethod
    def from_defaults(  # type: ignore[override]
        cls,
        *,
        client: Hindsight,
        bank_id: str,
        session_id: str | None = None,
        speaker: str | None = None,
        **options: Any,
    ) -> Self:
        """
        Args:
            session_id: The conversation; by default a new one.
            speaker: The user's name, put on what they say.
            options: Those of `Binding`, and those of `Memory.from_defaults`, such as
                `token_limit` and `chat_history`.
        """
        if bank_id is None:
            raise InvalidInputError("HindsightMemory needs a bank_id, such as the user's id")
        if speaker is not None and not (isinstance(speaker, str) and speaker.strip()):
            raise InvalidInputError(f"speaker must be the user's name, not {speaker!r:.60}")
        ours = {name: options.pop(name) for name in _BINDING_OPTIONS if name in options}
        binding = Binding(client, bank_id=bank_id, speaker=speaker, **ours)
        if session_id is not None:
            # With no messages this only checks the id, which would otherwise fail after the first answer.
            binding.remember(bank_id, [], session_id=session_id)
        history = options.pop("chat_history", None)
        memory = super().from_defaults(session_id=session_id, **options)
        assert isinstance(memory, cls)
        if all(options.get(name) is None for name in _STORE_OPTIONS):
            memory.sql_store = ListChatStore()
        # The base class counts the whole buffer's tokens again at every get and put.
        memory.tokenizer_fn = lru_cache(maxsize=1024)(memory.tokenizer_fn)
        memory._binding = binding
        memory._as_system = "insert_method" in options and memory.insert_method == InsertMethod.SYSTEM
        if history is not None:
            memory.set(history)
        return memory

    async def aget(self, input: str | ChatMessage | None = None, **block_kwargs: Any) -> list[ChatMessage]:
        """The chat so far, with what bears on `input` or else on the question that awaits its answer."""
        messages = await super().aget(input=input, **block_kwargs)
        turn = self._turn
        asked = (input.content if isinstance(input, ChatMessage) else input) or turn.question
        if asked is None:
            return [literal(message) for message in messages]
        if asked != turn.question:
            # A context engine asks once, before it puts the question.
            at, recalled = len(messages), await self._recall(asked, messages)
        else:
            at = max(
                (at for at, message in enumerate(messages) if message.role == "user"), default=len(messages)
            )
            if turn.recalled is None:
                turn.recalled = await self._recall(asked, messages[:at])
            recalled = turn.recalled
        return with_recalled(messages, recalled, at, as_system=self._as_system)

    async def aput(self, message: ChatMessage) -> None:
        await super().aput(message)
        await self._retain(self._turn.add([message]))

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        await super().aput_messages(messages)
        await self._retain(self._turn.add(messages))

    async def aset(self, messages: list[ChatMessage]) -> None:
        await super().aset(messages)
        self._turn.restart(messages)

    async def areset(self, status: MessageStatus | None = None) -> None:
        await super().areset(status)
        if status != MessageStatus.ARCHIVED:
            self._turn.restart()

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        # A workflow copies its state when it edits it, and the turn must end on the caller's object.
        return self

    def __getstate__(self) -> dict[str, Any]:
        """LlamaIndex's own would leave out what can't be pickled, and give a copy that remembers nothing."""
        raise TypeError("a HindsightMemory can't be pickled; make it again with from_defaults")

    async def _recall(self, question: str, earlier: list[ChatMessage]) -> str:
        binding = self._binding
        with binding.guard("recall"):
            history = list(as_dicts(earlier))
            return await binding.off_loop(
                partial(
                    binding.context, binding.bank(), question, history=history, session_id=self.session_id
                )
            )
        return ""

    async def _retain(self, messages: list[ChatMessage]) -> None:
        binding = self._binding
        with binding.guard("retain"):
            if messages:
                said = list(as_dicts(messages))
                await binding.off_loop(
                    partial(binding.remember, binding.bank(), said, session_id=self.session_id)
                )
