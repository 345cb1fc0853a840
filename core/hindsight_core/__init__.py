"""Long-term memory for agents: retain what happens, recall what matters, and reflect on it."""

from hindsight_core.binding import Binding
from hindsight_core.client import Hindsight
from hindsight_core.errors import (
    EmbedderMismatchError,
    HindsightError,
    InvalidInputError,
    LLMError,
    ModelError,
    NotFoundError,
    StorageError,
)
from hindsight_core.ingest.api import ingest_files
from hindsight_core.models.query import Query
from hindsight_core.models.records import Bank, Completion, Document, Entity, Item, Memory, Operation, Usage
from hindsight_core.models.reflection import Directive, MentalModel, ReflectResult
from hindsight_core.models.results import RecalledMemory, RecallResult, RetainResult
from hindsight_core.ports import LLM, Embedder, Reranker
from hindsight_core.providers.llm import LiteLLM, LiteLLMEmbedder
from hindsight_core.tools import Tool
from hindsight_core.wrappers.sdks import wrap_anthropic, wrap_litellm, wrap_openai

__all__ = [
    "LLM",
    "Bank",
    "Binding",
    "Completion",
    "Directive",
    "Document",
    "Embedder",
    "EmbedderMismatchError",
    "Entity",
    "Hindsight",
    "HindsightError",
    "InvalidInputError",
    "Item",
    "LLMError",
    "LiteLLM",
    "LiteLLMEmbedder",
    "Memory",
    "MentalModel",
    "ModelError",
    "NotFoundError",
    "Operation",
    "Query",
    "RecallResult",
    "RecalledMemory",
    "ReflectResult",
    "Reranker",
    "RetainResult",
    "StorageError",
    "Tool",
    "Usage",
    "ingest_files",
    "wrap_anthropic",
    "wrap_litellm",
    "wrap_openai",
]
