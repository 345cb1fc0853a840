"""`create_memory_tools`: the core's tools in LangChain's form."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool

from hindsight_core import Binding, Hindsight, Tool
from langchain_hindsight.runs import user_of_run


def create_memory_tools(
    *, client: Hindsight, bank_id: str | None = None, allow_forget: bool = False, **options: Any
) -> list[BaseTool]:
    """The tools `retain`, `recall`, `reflect` and `read_mental_model`. The model never picks the bank.

    >>> agent = create_agent(model, create_memory_tools(client=Hindsight("./memory"), bank_id="alice"))

    Args:
        bank_id: Whose memory this is; by default the `user_id` in the run's context or config.
        allow_forget: Add `forget`, which erases a memory for good.
        options: Those of `Binding`.
    """
    binding = Binding(client, bank_id=bank_id, **options)
    return [_adapted(tool, binding) for tool in binding.tools(allow_forget=allow_forget)]


def _adapted(tool: Tool, binding: Binding) -> BaseTool:
    def named(text: tuple[str, ...], arguments: dict[str, Any]) -> dict[str, Any]:
        """An agent without tool calling gives one string, which is the first argument."""
        return dict(zip(tool.arguments.model_fields, text, strict=False)) | arguments

    def run(*text: str, config: RunnableConfig, **arguments: Any) -> str:
        return tool(binding.bank(user_of_run(config)), named(text, arguments))

    async def arun(*text: str, config: RunnableConfig, **arguments: Any) -> str:
        bank_id, given = binding.bank(user_of_run(config)), named(text, arguments)
        with binding.guard(tool.name):
            return await binding.off_loop(lambda: tool(bank_id, given), slow=tool.name == "reflect")
        return "Memory is unavailable just now. Go on without it."

    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=tool.arguments,
        func=run,
        coroutine=arun,
        handle_validation_error=_explained,
    )


def _explained(error: Any) -> str:
    """For the model, so that it can try again."""
    return "Error: " + "; ".join(f"{'.'.join(map(str, x['loc']))}: {x['msg']}" for x in error.errors())
