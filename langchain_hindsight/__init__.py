"""Hindsight memory for LangChain."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hindsight_core.errors import how_to_install

if TYPE_CHECKING:
    from langchain_hindsight.history import HindsightChatMessageHistory
    from langchain_hindsight.memory import HindsightMemory
    from langchain_hindsight.middleware import HindsightMiddleware
    from langchain_hindsight.retriever import HindsightRetriever
    from langchain_hindsight.tools import create_memory_tools

__all__ = [
    "HindsightChatMessageHistory",
    "HindsightMemory",
    "HindsightMiddleware",
    "HindsightRetriever",
    "create_memory_tools",
]

# Loaded on first use, because only HindsightMemory needs langchain-classic.
_MODULES = {
    "HindsightChatMessageHistory": "history",
    "HindsightMemory": "memory",
    "HindsightMiddleware": "middleware",
    "HindsightRetriever": "retriever",
    "create_memory_tools": "tools",
}
_FRAMEWORK = ("langchain", "langchain_classic", "langchain_core", "langgraph")


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    except ImportError as error:
        if (package := (error.name or "").partition(".")[0]) not in _FRAMEWORK:
            raise
        raise ImportError(
            f"{name} needs {package.replace('_', '-')}: {how_to_install('langchain')}"
        ) from error


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
