"""What of a memory the semantic and keyword arms see."""

from typing import Protocol

from hindsight_core.text.terms import terms

# Of a longer context or source, only this much is searched, and copied to each passage.
LONG_LABEL = 500
_HEADINGS = 160


class Spoken(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def speaker(self) -> str | None: ...
    @property
    def form(self) -> str: ...
    @property
    def context(self) -> str | None: ...
    @property
    def source(self) -> str | None: ...


def embedding_text(memory: Spoken) -> str:
    """A passage says "I", so its speaker goes with it. A file's passage has its headings instead."""
    if memory.form != "passage":
        return memory.text
    if memory.speaker:
        return f"{memory.speaker}: {memory.text}"
    # Put first, the headings would make all of a document's passages look alike.
    return (
        f"{memory.text} ({memory.context[-_HEADINGS:]})" if memory.source and memory.context else memory.text
    )


def keyword_text(text: str, context: str | None) -> str:
    return " ".join(terms(text) + terms(context[:LONG_LABEL]) if context else terms(text))
