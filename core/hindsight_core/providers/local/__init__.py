"""Embedders and rerankers that run in this process, on ONNX Runtime."""

from hindsight_core.providers.local.encoders import LocalEmbedder, LocalReranker
from hindsight_core.providers.local.source import DEFAULT_EMBEDDER, DEFAULT_RERANKER

__all__ = ["DEFAULT_EMBEDDER", "DEFAULT_RERANKER", "LocalEmbedder", "LocalReranker"]
