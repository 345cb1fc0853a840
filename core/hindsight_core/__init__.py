"""Long-term memory for agents: retain what happens, recall what matters, and reflect on it."""

from hindsight_core.adapters.binding import Binding
from hindsight_core.adapters.remote.client import connect
from hindsight_core.adapters.tools import Tool
from hindsight_core.adapters.wrappers.sdks import wrap_anthropic, wrap_litellm, wrap_openai
from hindsight_core.client import Hindsight
from hindsight_core.errors import (
    AccessDeniedError,
    EmbedderMismatchError,
    HindsightError,
    InvalidInputError,
    LLMError,
    LLMUnavailableError,
    ModelError,
    NotFoundError,
    ReplyCutOffError,
    StorageError,
)
from hindsight_core.ingest.api import ingest_files
from hindsight_core.ingest.report import FileReport, IngestReport, Problem
from hindsight_core.models.health import Finding, Health
from hindsight_core.models.query import Query
from hindsight_core.models.records import (
    Bank,
    BankStats,
    Completion,
    Document,
    Entity,
    Evidence,
    Item,
    Memory,
    Neighbor,
    Operation,
    Revision,
    Usage,
)
from hindsight_core.models.reflection import (
    Citation,
    Directive,
    MentalModel,
    MentalModelVersion,
    ReflectResult,
    ReflectTrace,
)
from hindsight_core.models.results import (
    ArmTrace,
    ForgetPreview,
    Forgettable,
    Moment,
    Profile,
    ProfileLine,
    RecalledMemory,
    RecallResult,
    RecallTrace,
    ResultTrace,
    RetainResult,
    Timeline,
)
from hindsight_core.ports import LLM, Embedder, Reranker
from hindsight_core.providers.llm import LiteLLM, LiteLLMEmbedder

__all__ = [
    "LLM",
    "AccessDeniedError",
    "ArmTrace",
    "Bank",
    "BankStats",
    "Binding",
    "Citation",
    "Completion",
    "Directive",
    "Document",
    "Embedder",
    "EmbedderMismatchError",
    "Entity",
    "Evidence",
    "FileReport",
    "Finding",
    "ForgetPreview",
    "Forgettable",
    "Health",
    "Hindsight",
    "HindsightError",
    "IngestReport",
    "InvalidInputError",
    "Item",
    "LLMError",
    "LLMUnavailableError",
    "LiteLLM",
    "LiteLLMEmbedder",
    "Memory",
    "MentalModel",
    "MentalModelVersion",
    "ModelError",
    "Moment",
    "Neighbor",
    "NotFoundError",
    "Operation",
    "Problem",
    "Profile",
    "ProfileLine",
    "Query",
    "RecallResult",
    "RecallTrace",
    "RecalledMemory",
    "ReflectResult",
    "ReflectTrace",
    "ReplyCutOffError",
    "Reranker",
    "ResultTrace",
    "RetainResult",
    "Revision",
    "StorageError",
    "Timeline",
    "Tool",
    "Usage",
    "connect",
    "ingest_files",
    "wrap_anthropic",
    "wrap_litellm",
    "wrap_openai",
]
