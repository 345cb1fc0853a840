"""The nodes that go before and after a graph's model."""

import asyncio
import hashlib
import logging
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda

from hindsight_core import Binding, Hindsight
from langchain_hindsight.messages import as_dicts, question_span, role_of, without_thinking
from langgraph_hindsight.carrier import carrying, has_recalled, lost_its_memories, plain
from langgraph_hindsight.run import Run
from langgraph_hindsight.saver import adopt

log = logging.getLogger("hindsight_memory")
# Many graphs trim what the model sees. A line recalled needlessly costs less than one wrongly left out.
_IN_VIEW = 20


class _Block(str):
    """Recalled text that knows what it answers, so that a loop through the node recalls once a turn."""

    asked: object = None


def recall_node(
    *,
    client: Hindsight,
    bank_id: str | None = None,
    tags: Iterable[str] | None = None,
    agent_id: str | None = None,
    budget: Literal["low", "mid", "high"] = "mid",
    max_tokens: int = 1024,
    min_score: float | None = None,
    reflect: bool = False,
    on_error: Literal["log", "raise"] = "log",
    messages_key: str = "messages",
    output_key: str | None = None,
    **options: Any,
) -> Runnable[Any, dict[str, Any]]:
    """A node that recalls what bears on the user's latest message. No checkpoint holds what it finds.

    >>> builder.add_node("recall", recall_node(client=memory))
    >>> graph.invoke({"messages": "What should I cook?"}, {"configurable": {"user_id": "alice"}})

    Later nodes of the run read the memories at the start of that message's `content`. With `output_key`
    they read them from that key of the state, declared as `Annotated[str, UntrackedValue]`.
    With `reflect`, a reasoned answer stands in place of the recalled lines.
    The other arguments are those of `hindsight_core.Binding`.
    """
    options |= {
        "tags": tags,
        "agent_id": agent_id,
        "budget": budget,
        "max_tokens": max_tokens,
        "min_score": min_score,
    }
    binding = Binding(client, bank_id=bank_id, reflect=reflect, on_error=on_error, **options)
    node = uuid4().hex

    def recall(run: Run) -> dict[str, Any]:
        bank, span = binding.bank(run.user_id), question_span(run.messages)
        messages = [plain(message) for message in run.messages]
        question = "\n".join(messages[at].text for at in span)
        history = as_dicts(messages[: span.start][-_IN_VIEW:])
        session_id = None if run.thread_id in (None, "") else str(run.thread_id)
        context = partial(binding.context, bank, question, history=history, session_id=session_id)
        if output_key is not None:
            run.check_output(output_key)
            asked, block = (node, bank, span, question), run.value(output_key)
            if not isinstance(block, _Block) or block.asked != asked:
                block = _Block(context())
                block.asked = asked
            return {output_key: block}
        if not span or has_recalled(latest := run.messages[span[-1]], node, bank):
            return {}
        # The block is new, so whatever the model has thought until now, it thought without it.
        messages = [without_thinking(message) for message in messages]
        messages[span[-1]] = carrying(latest, node, bank, context())
        return run.replacing(messages)

    return _node("recall", recall, messages_key)


def retain_node(
    *,
    client: Hindsight,
    bank_id: str | None = None,
    tags: Iterable[str] | None = None,
    agent_id: str | None = None,
    on_error: Literal["log", "raise"] = "log",
    messages_key: str = "messages",
    **options: Any,
) -> Runnable[Any, dict[str, Any]]:
    """A node that retains the newest turn, once: the question, tool calls with results, and the answer.

    >>> builder.add_node("retain", retain_node(client=memory))

    The run's `thread_id` is the conversation. The other arguments are those of `hindsight_core.Binding`.
    """
    binding = Binding(client, bank_id=bank_id, tags=tags, agent_id=agent_id, on_error=on_error, **options)

    def retain(run: Run) -> dict[str, Any]:
        bank, messages = binding.bank(run.user_id), [plain(message) for message in run.messages]
        with binding.guard("note whose thread this is"):
            adopt(run.saver, run.config, bank)
        if turn := _newest_turn(messages, is_saved=run.is_saved):
            session = (messages[0].id or turn[0]["id"]) if run.thread_id in (None, "") else run.thread_id
            binding.remember(bank, turn, session_id=str(session))
        if not (messages and isinstance(messages[-1], AIMessage)) or messages[-1].tool_calls:
            return {}
        if any(lost_its_memories(run.messages[at]) for at in question_span(messages)):
            log.warning(
                "This turn went on from a checkpoint, which holds no recalled memories. To have them after "
                "a resume, lead the edge from the interrupted node through the recall node."
            )
        return run.replacing(messages)

    return _node("retain", retain, messages_key)


def _newest_turn(messages: list[BaseMessage], *, is_saved: bool) -> list[dict[str, Any]]:
    """A message with no id, where it begins the turn, gets one that a retry or a replay arrives at again."""
    # With no ids and no saved history, only the day tells a repeated sentence from a retry.
    salt = "" if is_saved else str(datetime.now(UTC).date())
    span = question_span(messages)
    turn = as_dicts(messages[span.start :])
    for at, message in enumerate(turn, span.start):
        if not message["id"] and (role_of(messages[at]) == "user" or not span):
            so_far = ascii((salt, [earlier.text for earlier in messages[: at + 1]]))
            message["id"] = hashlib.blake2b(so_far.encode(), digest_size=12).hexdigest()
    return turn


def _node(
    name: str, step: Callable[[Run], dict[str, Any]], messages_key: str
) -> Runnable[Any, dict[str, Any]]:
    # A Runnable gets the graph's whole state, whatever its schema.
    def call(state: Any, config: RunnableConfig) -> dict[str, Any]:
        return step(Run(state, config, messages_key))

    async def acall(state: Any, config: RunnableConfig) -> dict[str, Any]:
        return await asyncio.to_thread(call, state, config)

    node = RunnableLambda(call, acall, name=name)
    vars(node)["__name__"] = name  # what `add_sequence` names a node by
    return node
