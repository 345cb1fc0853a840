"""The core's tools, in the form that `ToolNode` and `bind_tools` take."""

from collections.abc import Iterable
from typing import Any, Literal

from langchain_core.tools import BaseTool

from hindsight_core import Hindsight
from langchain_hindsight import tools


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
    **options: Any,
) -> list[BaseTool]:
    """The tools retain, recall, reflect and read_mental_model; with `allow_forget`, forget too.

    >>> builder.add_node("tools", ToolNode(create_memory_tools(client=memory)))

    The bank is `bank_id` or the run's `user_id`, never the model's choice. The other arguments are those
    of `hindsight_core.Binding`.
    """
    options |= {
        "tags": tags,
        "agent_id": agent_id,
        "budget": budget,
        "max_tokens": max_tokens,
        "on_error": on_error,
    }
    return tools.create_memory_tools(client=client, bank_id=bank_id, allow_forget=allow_forget, **options)
