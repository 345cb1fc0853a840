"""Whose run this is."""

from collections.abc import Mapping

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.runtime import get_runtime


def user_of_run(config: RunnableConfig | None = None) -> object:
    """The `user_id` in the run's context, or else in its config; None if neither has one."""
    # A node gets its runtime in the config. A tool that is called by hand has only the graph around it.
    contexts = (_context(), getattr(_configured("__pregel_runtime", config), "context", None))
    found = [
        one.get("user_id") if isinstance(one, Mapping) else getattr(one, "user_id", None) for one in contexts
    ]
    return next((user for user in (*found, _configured("user_id", config)) if user not in (None, "")), None)


def thread_of_run() -> str | None:
    thread = _configured("thread_id", None)
    return None if thread is None or thread == "" else str(thread)


def _configured(key: str, config: RunnableConfig | None) -> object:
    return ensure_config(config).get("configurable", {}).get(key)


def _context() -> object:
    try:
        return getattr(get_runtime(), "context", None)
    except (RuntimeError, KeyError):  # Not inside a graph.
        return None
