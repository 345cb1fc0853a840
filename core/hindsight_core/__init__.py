"""Long-term memory for agents: retain what happens, recall what matters, and reflect on it."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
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

# Where those names are, cheapest first. Each is imported when it is asked for, so that a program that needs
# one part, such as a hook or an embedder, doesn't load the rest.
_HOMES = (
    "errors",
    "models.health",
    "models.query",
    "models.records",
    "models.reflection",
    "models.results",
    "ports",
    "providers.llm",
    "client",
    "adapters.binding",
    "adapters.remote.client",
    "adapters.tools",
    "adapters.wrappers.sdks",
    "ingest.api",
    "ingest.report",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home in _HOMES if name in __all__ else ():
            if (found := vars(import_module(f"{__name__}.{home}")).get(name)) is not None:
                globals()[name] = found
                return found
        if name.isidentifier() and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
