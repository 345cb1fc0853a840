"""Chat models and embedders behind litellm, and the gateway through which pipelines ask any LLM."""

from hindsight_core.providers.llm.chat import LiteLLM
from hindsight_core.providers.llm.embedder import LiteLLMEmbedder
from hindsight_core.providers.llm.gateway import Gateway
from hindsight_core.providers.llm.resolve import resolve_llm

__all__ = ["Gateway", "LiteLLM", "LiteLLMEmbedder", "resolve_llm"]
