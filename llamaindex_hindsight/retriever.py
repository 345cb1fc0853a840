"""`HindsightRetriever`: a bank as the source of a query engine or a chat engine."""

from collections.abc import Iterable
from typing import Any

from llama_index.core.callbacks.base import CallbackManager, global_stack_trace_ids
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index.core.vector_stores import MetadataFilters

from hindsight_core import Binding, Hindsight, InvalidInputError, RecalledMemory
from llamaindex_hindsight.filters import recall_filters
from llamaindex_hindsight.nodes import node_of, placeholder_node

# The engine fits nodes to the model's window, so by default only similarity_top_k limits them.
_NO_TOKEN_LIMIT = 1_000_000


class HindsightRetriever(BaseRetriever):
    """Recalls memories as nodes, best first. It never writes to the bank.

    >>> retriever = HindsightRetriever(client=Hindsight("./memory"), bank_id="alice")
    >>> ContextChatEngine.from_defaults(retriever, llm=llm).chat("What should I cook tonight?")

    Args:
        filters: On retained metadata, `tags`, `entities`, `memory_type` and `occurred`.
        placeholder: Whether finding nothing gives one node that says so. Without a node, an engine
            answers "Empty Response" and never calls the LLM. By default only chat engines get it.
        options: Those of `Binding`. `limit` caps `similarity_top_k`.
            There is no floor on the score and no limit on tokens unless you give one.
    """

    def __init__(
        self,
        *,
        client: Hindsight,
        bank_id: str,
        similarity_top_k: int = 10,
        filters: MetadataFilters | None = None,
        placeholder: bool | None = None,
        callback_manager: CallbackManager | None = None,
        **options: Any,
    ) -> None:
        if bank_id is None:
            raise InvalidInputError("HindsightRetriever needs a bank_id, such as the user's id")
        if options.get("min_score") is None:
            options["min_score"] = 0.0
        options.setdefault("max_tokens", _NO_TOKEN_LIMIT)
        self._binding = Binding(client, bank_id=bank_id, **options)
        self._options: dict[str, Any] = {}
        self._most = options.get("limit")
        if filters is not None:
            self._options |= recall_filters(filters, self._binding.scope["tags"] or ())
        self._placeholder = placeholder
        self.similarity_top_k = similarity_top_k
        super().__init__(callback_manager=callback_manager)

    @property
    def similarity_top_k(self) -> int:
        """The most nodes that one retrieval returns."""
        return int(self._options["limit"])

    @similarity_top_k.setter
    def similarity_top_k(self, count: int) -> None:
        if isinstance(count, bool) or not isinstance(count, int) or count < 1:
            raise InvalidInputError(f"similarity_top_k must be a whole number from 1 up, not {count!r}")
        self._options["limit"] = count if self._most is None else min(count, self._most)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        binding = self._binding
        found: Iterable[RecalledMemory] = ()
        with binding.guard("recall"):
            found = binding.recall(binding.bank(), query_bundle.query_str, **self._options)
        return self._nodes(found)

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        binding = self._binding
        found: Iterable[RecalledMemory] = ()
        with binding.guard("recall"):
            found = await binding.off_loop(
                lambda: binding.recall(binding.bank(), query_bundle.query_str, **self._options)
            )
        return self._nodes(found)

    def _nodes(self, found: Iterable[RecalledMemory]) -> list[NodeWithScore]:
        wanted = _in_chat() if self._placeholder is None else self._placeholder
        return [node_of(memory) for memory in found] or ([placeholder_node()] if wanted else [])


def _in_chat() -> bool:
    """A chat engine calls `retrieve` as anyone would, but inside a trace named "chat".

    LlamaIndex keeps the open traces in a context variable, so other threads and tasks don't see it.
    """
    return "chat" in global_stack_trace_ids.get()
