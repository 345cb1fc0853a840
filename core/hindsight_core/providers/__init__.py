"""Embedders, rerankers and LLMs. Heavy libraries load on first use, never on import."""
