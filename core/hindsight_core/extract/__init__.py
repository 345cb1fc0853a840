"""The extraction pipeline: from passages, through the LLM, to checked facts."""
