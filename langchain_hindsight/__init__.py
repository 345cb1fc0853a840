"""Hindsight memory for LangChain."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from langchain_hindsight.memory import HindsightMemory

__all__ = ["HindsightMemory"]

# Loaded on first use, because only HindsightMemory needs langchain-classic.
_MODULES = {"HindsightMemory": "memory"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
