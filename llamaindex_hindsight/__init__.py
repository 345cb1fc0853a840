"""Hindsight memory for LlamaIndex."""

from hindsight_core.errors import how_to_install

try:
    import llama_index.core  # noqa: F401
except ImportError as error:
    raise ImportError(f"llamaindex_hindsight needs LlamaIndex: {how_to_install('llamaindex')}") from error

from llamaindex_hindsight.memory import HindsightMemory
from llamaindex_hindsight.retriever import HindsightRetriever
from llamaindex_hindsight.tools import HindsightToolSpec

__all__ = ["HindsightMemory", "HindsightRetriever", "HindsightToolSpec"]
