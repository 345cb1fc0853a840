"""Imported first, so that a missing LangGraph is reported with its cure."""

try:
    import langgraph.checkpoint.sqlite
    import langgraph.graph  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'langgraph_hindsight needs LangGraph: pip install "hindsight-memory[langgraph]"', name=error.name
    ) from error
