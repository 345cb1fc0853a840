"""Imported first, so that a missing LangGraph is reported with its cure."""

from hindsight_core.errors import how_to_install

try:
    import langgraph.checkpoint.sqlite
    import langgraph.graph  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"langgraph_hindsight needs LangGraph: {how_to_install('langgraph')}", name=error.name
    ) from error
