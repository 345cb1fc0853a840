"""Long-term memory for agents: retain what happens, recall what matters, and reflect on it."""

from hindsight_core.binding import Binding
from hindsight_core.client import Hindsight
from hindsight_core.errors import (
    EmbedderMismatchError,
    HindsightError,
    InvalidInputError,
    ModelError,
    NotFoundError,
    StorageError,
)
from hindsight_core.models.records import Bank, Document, Entity, Item, Memory, Operation
from hindsight_core.models.results import RecalledMemory, RecallResult, RetainResult
from hindsight_core.ports import Embedder, Reranker

__all__ = [
    "Bank",
    "Binding",
    "Document",
    "Embedder",
    "EmbedderMismatchError",
    "Entity",
    "Hindsight",
    "HindsightError",
    "InvalidInputError",
    "Item",
    "Memory",
    "ModelError",
    "NotFoundError",
    "Operation",
    "RecallResult",
    "RecalledMemory",
    "Reranker",
    "RetainResult",
    "StorageError",
]
