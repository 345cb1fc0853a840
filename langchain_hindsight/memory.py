"""`HindsightMemory`: long-term memory for chains and `AgentExecutor`."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar
from uuid import uuid4

from langchain_classic.base_memory import BaseMemory
from langchain_core.agents import AgentAction
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, get_buffer_string
from pydantic import ConfigDict, Field, PrivateAttr

from hindsight_core import Binding, Hindsight, InvalidInputError, StorageError
from langchain_hindsight.chain_values import answer_in, question_in
from langchain_hindsight.conversation import RecentMessage, RecentMessages

T = TypeVar("T")


class HindsightMemory(BaseMemory):
    """Gives a chain the memories that bear on its input and the last few turns, and retains each turn.

    >>> memory = HindsightMemory(client=Hindsight("./memory"), bank_id="alice", session_id="support-7")
    >>> ConversationChain(llm=llm, memory=memory).invoke("What should I cook tonight?")

    Args:
        bank_id: Whose memory this is. Required: a chain doesn't show its memory the run's config.
        session_id: Names the conversation, so that its last turns survive a restart.
        speaker: The user's name.
        recent_turns: How many questions, each with its answer, are given word for word.
        return_messages: Give a list of messages, for a `MessagesPlaceholder`, instead of text.
        input_key, output_key: Where the question and the answer are, if the chain has several candidates.
        options: Those of `Binding`.
    """

    model_config = ConfigDict(extra="forbid", validate_assignment=True)

    bank_id: str = Field(min_length=1)
    session_id: str | None = Field(default=None, min_length=1)
    speaker: str | None = Field(default=None, min_length=1)
    recent_turns: int = Field(default=4, ge=0, frozen=True)
    memory_key: str = "history"
    return_messages: bool = False
    input_key: str | None = None
    output_key: str | None = None

    _binding: Binding = PrivateAttr()
    _strict: bool = PrivateAttr()
    _unnamed_session: str = PrivateAttr(default_factory=lambda: uuid4().hex)
    _current: RecentMessages | None = PrivateAttr(default=None)

    def __init__(
        self,
        *,
        client: Hindsight,
        bank_id: str,
        session_id: str | None = None,
        speaker: str | None = None,
        recent_turns: int = 4,
        memory_key: str = "history",
        return_messages: bool = False,
        input_key: str | None = None,
        output_key: str | None = None,
        **options: Any,
    ) -> None:
        binding = Binding(client, bank_id=bank_id, **options)
        if bank_id is None:
            raise InvalidInputError("HindsightMemory needs a bank_id, such as the user's id")
        fields: dict[str, Any] = {
            "bank_id": bank_id,
            "session_id": session_id,
            "speaker": speaker,
            "recent_turns": recent_turns,
            "memory_key": memory_key,
            "return_messages": return_messages,
            "input_key": input_key,
            "output_key": output_key,
        }
        super().__init__(**fields)
        self._binding = binding
        self._strict = options.get("on_error") == "raise"

    @property
    def memory_variables(self) -> list[str]:
        return [self.memory_key]

    def load_memory_variables(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """The last turns, then directives, pinned mental models and what bears on the input."""
        question = question_in(inputs, self.input_key, self.memory_key)
        conversation = self._conversation()
        latest = conversation.latest()
        history = [{"role": said.role, "content": said.text} for said in latest]
        block = self._binding.context(
            conversation.bank_id, question, history=history, session_id=conversation.session_id
        )
        messages: list[BaseMessage] = [
            HumanMessage(said.text) if said.role == "user" else AIMessage(said.text) for said in latest
        ]
        if self.return_messages:
            return {self.memory_key: [*messages, HumanMessage(block)] if block else messages}
        return {self.memory_key: "\n".join(filter(None, [get_buffer_string(messages), block]))}

    def save_context(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        """Retain the question, the answer and any intermediate steps of an `AgentExecutor`."""
        turn = [
            RecentMessage("user", question_in(inputs, self.input_key, self.memory_key)),
            RecentMessage("assistant", answer_in(outputs, self.output_key)),
        ]
        steps = outputs.get("intermediate_steps") or ()
        self._conversation().add([said for said in turn if said.text.strip()], self.speaker, _calls(steps))

    def clear(self) -> None:
        """Drop the last turns from the prompt. The bank keeps them, and they can still be recalled."""
        self._conversation().clear()

    async def aload_memory_variables(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return await self._off_loop(lambda: self.load_memory_variables(inputs))

    async def asave_context(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        await self._off_loop(lambda: self.save_context(inputs, outputs))

    async def _off_loop(self, call: Callable[[], T]) -> T:
        try:
            return await self._binding.off_loop(call)
        except StorageError:
            # A closed client has no threads, and the chat must still keep its last turns. A fault that
            # came from the call itself was asked for with on_error="raise".
            if self._strict:
                raise
            return await asyncio.to_thread(call)

    def _conversation(self) -> RecentMessages:
        """Follows `bank_id` and `session_id`, so that nothing carries over to another user."""
        wanted = (self.bank_id, self.session_id or self._unnamed_session)
        current = self._current
        if current is None or (current.bank_id, current.session_id) != wanted:
            current = self._current = RecentMessages(self._binding, *wanted, size=2 * self.recent_turns)
        return current


def _calls(steps: Any) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    for number, step in enumerate(steps):
        if isinstance(step, tuple) and isinstance(action := step[0], AgentAction):
            call = {"id": str(number), "name": action.tool, "args": action.tool_input}
            messages += [
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "tool_call_id": call["id"], "content": step[1]},
            ]
    return messages
