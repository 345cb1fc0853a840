"""The core's tools, in the form that `ToolNode` and `bind_tools` take."""

import asyncio
from collections.abc import Iterable
from typing import Any, Literal

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool

from hindsight_core import Binding, Hindsight, Tool
from langgraph_hindsight.run import surrounding_user, user_of


def create_memory_tools(
    *,
    client: Hindsight,
    bank_id: str | None = None,
    allow_forget: bool = False,
    tags: Iterable[str] | None = None,
    agent_id: str | None = None,
    budget: Literal["low", "mid", "high"] = "mid",
    max_tokens: int = 1024,
    on_error: Literal["log", "raise"] = "log",
) -> list[BaseTool]:
    """The tools retain, recall, reflect and read_mental_model; with `allow_forget`, forget too.

    >>> builder.add_node("tools", ToolNode(create_memory_tools(client=memory)))

    The bank is `bank_id` or the run's `user_id`, never the model's choice. The other arguments are those
    of `hindsight_core.Binding`.
    """
    binding = Binding(
        client,
        bank_id=bank_id,
        tags=tags,
        agent_id=agent_id,
        budget=budget,
        max_tokens=max_tokens,
        on_error=on_error,
    )
    return [_structured(tool, binding) for tool in binding.tools(allow_forget=allow_forget)]


def _structured(tool: Tool, binding: Binding) -> BaseTool:
    def call(config: RunnableConfig, **arguments: Any) -> str:
        return tool(binding.bank(surrounding_user() or user_of(config)), arguments)

    async def acall(config: RunnableConfig, **arguments: Any) -> str:
        return await asyncio.to_thread(call, config, **arguments)

    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=tool.arguments,
        func=call,
        coroutine=acall,
        handle_validation_error=_mistakes,
    )


def _mistakes(error: Any) -> str:
    """For the model, which can try again; raising would end the run."""
    return "Error: " + "; ".join(f"{'.'.join(map(str, x['loc']))}: {x['msg']}" for x in error.errors())
