"""`HindsightMiddleware`: long-term memory for `create_agent`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime

from hindsight_core import Binding, Hindsight
from hindsight_core.adapters.placement import tool_names, with_block
from langchain_hindsight.messages import as_dicts, question_span, without_thinking
from langchain_hindsight.runs import thread_of_run, user_of_run
from langchain_hindsight.turns import OpenTurns, Position, Turn


class HindsightMiddleware(AgentMiddleware[AgentState[Any], Any]):
    """Puts what memory has beside the user's newest message, and retains the turn with its tool calls.

    >>> agent = create_agent(model, tools, middleware=[HindsightMiddleware(client=Hindsight("./memory"))])
    >>> agent.invoke({"messages": "What should I cook?"}, {"configurable": {"user_id": "alice"}})

    Args:
        bank_id: Whose memory this is; by default the `user_id` in the run's context or config.
        options: Those of `Binding`.
    """

    def __init__(self, *, client: Hindsight, bank_id: str | None = None, **options: Any) -> None:
        super().__init__()
        self._binding = Binding(client, bank_id=bank_id, **options)
        self._turns = OpenTurns()

    # Messages are read as the model is called. Earlier hooks may see them before they are redacted, and
    # later ones after they are summarised, or never if the stream is abandoned.
    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        position = self._position(request.state)
        turn = self._turns.open(position)
        self._catch_up(turn, position, request)
        response = handler(_prepared(request, turn))
        self._turns.note_replies(turn, position, response.result)
        return response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        position = self._position(request.state)
        turn = self._turns.open(position)
        with self._binding.guard("recall and retain"):
            await self._binding.off_loop(lambda: self._catch_up(turn, position, request))
        response = await handler(_prepared(request, turn))
        self._turns.note_replies(turn, position, response.result)
        return response

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        try:
            return handler(request)
        except Exception as error:
            self._note_raised(request, error)
            raise

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        try:
            return await handler(request)
        except Exception as error:
            await asyncio.to_thread(self._note_raised, request, error)
            raise

    def _note_raised(self, request: ToolCallRequest, error: Exception) -> None:
        """An exception ends the run, so no later hook would see this call."""
        if isinstance(error, GraphBubbleUp):
            return
        position, call = self._position(request.state), request.tool_call
        failure = ToolMessage(
            f"{type(error).__name__}: {error}",
            tool_call_id=call["id"],
            status="error",
            id=f"raised:{call['id']}",
        )
        unsaved = as_dicts([AIMessage("", tool_calls=[call]), failure])
        self._binding.remember(position.bank_id, unsaved, session_id=self._turns.open(position).session_id)

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        self._finish(self._position(state))

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        position = self._position(state)
        with self._binding.guard("retain"):
            await self._binding.off_loop(lambda: self._finish(position))

    def _position(self, state: AgentState[Any]) -> Position:
        return Position.of(self._binding.bank(user_of_run()), thread_of_run(), state["messages"])

    def _catch_up(self, turn: Turn, position: Position, request: ModelRequest[Any]) -> None:
        """Recall comes first, or the question would find itself."""
        unsaved = as_dicts(position.step, reply_to=turn.id)
        if turn.block is None:
            turn.block = self._begin(
                position, request, turn.session_id, [*as_dicts(position.asked), *unsaved]
            )
        else:
            self._binding.remember(position.bank_id, unsaved, session_id=turn.session_id)

    def _begin(
        self, position: Position, request: ModelRequest[Any], session_id: str, unsaved: list[dict[str, Any]]
    ) -> str:
        shown = request.messages
        # On a resume in another process, a summary may be all that is left of the question.
        question = [*position.messages[:1], *position.asked][-1:]
        if not question:
            return self._binding.context(position.bank_id, "")
        at = next((at for at, message in enumerate(shown) if message.id == question[0].id), len(shown))
        return self._binding._begin(
            position.bank_id,
            str(question[0].text),
            unsaved,
            history=as_dicts(shown[:at]),
            session_id=session_id,
            tools=tool_names(request.tools),
        )

    def _finish(self, position: Position) -> None:
        turn = self._turns.close(position)
        if turn is None:
            # Either a guardrail ended the turn before the model saw it, or it was resumed in this process
            # and ended with a tool's result.
            if not any(isinstance(message, ToolMessage) for message in position.step):
                return
            turn = Turn.at(position)
        unsaved = as_dicts(position.step, reply_to=turn.id)
        self._binding.remember(position.bank_id, unsaved, session_id=turn.session_id)


def _prepared(request: ModelRequest[Any], turn: Turn) -> ModelRequest[Any]:
    """The block goes into the user's newest message, or into the summary that has replaced it."""
    messages: list[Any] = list(request.messages)
    span = question_span(messages)
    asked = (
        span[-1] if span else next((at for at, message in enumerate(messages) if message.type == "human"), -1)
    )
    replies = [at for at, message in enumerate(messages) if isinstance(message, AIMessage)]
    earlier = sum(at < asked for at in replies)
    for at in replies[: earlier + turn.rounds.foreign(len(replies) - earlier)]:
        messages[at] = without_thinking(messages[at])
    if turn.block and asked < 0:
        messages.insert(0, HumanMessage(turn.block))
    elif turn.block:
        messages[asked] = messages[asked].model_copy(
            update={"content": with_block(messages[asked].content, turn.block)}
        )
    return request.override(messages=messages)
