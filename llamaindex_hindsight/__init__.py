"""Hindsight memory for LlamaIndex."""

try:
    import llama_index.core  # noqa: F401
except ImportError as error:
    raise ImportError(
        "llamaindex_hindsight needs LlamaIndex: pip install 'hindsight-memory[llamaindex]'"
    ) from error

from llamaindex_hindsight.memory import HindsightMemory
from llamaindex_hindsight.retriever import HindsightRetriever
from llamaindex_hindsight.tools import HindsightToolSpec

__all__ = ["HindsightMemory", "HindsightRetriever", "HindsightToolSpec"]
