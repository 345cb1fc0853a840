"""`HindsightToolSpec`: the core's tools, for an agent that decides when to use its memory."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from llama_index.core.tools import FunctionTool, ToolMetadata
from llama_index.core.tools.tool_spec.base import SPEC_FUNCTION_TYPE, BaseToolSpec

from hindsight_core import Binding, Hindsight, InvalidInputError, Tool


class HindsightToolSpec(BaseToolSpec):
    """The tools `retain`, `recall`, `reflect` and `read_mental_model` on one bank.

    >>> tools = HindsightToolSpec(client=Hindsight("./memory"), bank_id="alice").to_tool_list()
    >>> agent = FunctionAgent(llm=llm, tools=tools)

    Args:
        allow_forget: Adds `forget`, which erases a memory for good.
        options: Those of `Binding`.
    """

    def __init__(
        self, *, client: Hindsight, bank_id: str, allow_forget: bool = False, **options: Any
    ) -> None:
        if bank_id is None:
            raise InvalidInputError("HindsightToolSpec needs a bank_id, such as the user's id")
        self._binding = Binding(client, bank_id=bank_id, **options)
        self._tools = {tool.name: tool for tool in self._binding.tools(allow_forget=allow_forget)}
        self.spec_functions = list(self._tools)

    def to_tool_list(
        self,
        spec_functions: list[SPEC_FUNCTION_TYPE] | None = None,
        func_to_metadata_mapping: dict[str, ToolMetadata] | None = None,
    ) -> list[FunctionTool]:
        """All the tools, or those named in `spec_functions`."""
        tools = []
        for name in spec_functions or self.spec_functions:
            if not isinstance(name, str) or name not in self._tools:
                raise InvalidInputError(
                    f"there is no tool {name!r}; choose from {', '.join(self._tools)} "
                    "(forget needs allow_forget=True)"
                )
            tool = self._tools[name]
            metadata = (func_to_metadata_mapping or {}).get(name) or ToolMetadata(
                name=name, description=tool.description, fn_schema=tool.arguments
            )
            call, acall = _functions(self._binding, tool)
            tools.append(FunctionTool(fn=call, async_fn=acall, metadata=metadata))
        return tools


def _functions(binding: Binding, tool: Tool) -> tuple[Callable[..., str], Callable[..., Awaitable[str]]]:
    def call(*values: Any, **named: Any) -> str:
        # LlamaIndex's `call_tool` passes a lone argument by position.
        return tool(binding.bank(), {**dict(zip(tool.arguments.model_fields, values, strict=False)), **named})

    async def acall(*values: Any, **named: Any) -> str:
        with binding.guard(tool.name):
            return await binding.off_loop(partial(call, *values, **named), slow=tool.name == "reflect")
        return "Memory is unavailable just now. Go on without it."

    return call, acall
