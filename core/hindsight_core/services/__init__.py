"""Work that joins a pipeline to storage and an LLM, beyond what the engine does itself."""
