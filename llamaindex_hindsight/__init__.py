"""Hindsight memory for LlamaIndex."""

from llamaindex_hindsight.retriever import HindsightRetriever

__all__ = ["HindsightRetriever"]
