"""`HindsightRetriever`: recall as a LangChain retriever."""

from typing import Any, Literal

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig
from pydantic import ConfigDict, Field

from hindsight_core import Binding, Hindsight, InvalidInputError, RecalledMemory
from langchain_hindsight.runs import user_of_run

# So that `k` alone decides how much is returned.
_AMPLE_TOKENS = 100_000


class HindsightRetriever(BaseRetriever):
    """The `k` memories that bear most on a query, best first.

    >>> HindsightRetriever(client=Hindsight("./memory"), bank_id="alice").invoke("Where do I live?", k=2)

    A document's metadata is the memory's own, and over that its other fields, such as `score`, `speaker`,
    `mentioned_at` and `status`.

    Args:
        bank_id: Whose memory this is; by default the `user_id` in the run's context or config.
        min_score: The relevance below which nothing is returned. There is no floor unless given.
        tags: All required of what is returned. LangChain also puts them on its traces.

    It takes the other options of `Binding` too. `limit` is the default for `k`, and caps it.
    """

    model_config = ConfigDict(extra="allow")

    client: Hindsight = Field(exclude=True, repr=False)
    bank_id: str | None = None
    k: int = Field(default=4, ge=0)
    agent_id: str | None = None
    budget: Literal["low", "mid", "high"] = "mid"
    max_tokens: int | None = None
    min_score: float | None = None
    on_error: Literal["log", "raise"] = "log"

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        try:
            self._binding()
        except TypeError as error:
            raise InvalidInputError(f"HindsightRetriever takes the options of Binding: {error}") from None

    # The methods that a retriever is meant to implement aren't shown the config.
    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> list[Document]:
        return super().invoke(input, config, _user_id=user_of_run(config), **kwargs)

    async def ainvoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Document]:
        return await super().ainvoke(input, config, _user_id=user_of_run(config), **kwargs)

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **kwargs: Any
    ) -> list[Document]:
        binding = self._binding()
        request = self._request(binding, query, **kwargs)
        with binding.guard("recall"):
            return [_document(memory) for memory in binding.recall(**request)]
        return []

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **kwargs: Any
    ) -> list[Document]:
        binding = self._binding()
        request = self._request(binding, query, **kwargs)
        with binding.guard("recall"):
            return [_document(memory) for memory in await binding.off_loop(lambda: binding.recall(**request))]
        return []

    def _binding(self) -> Binding:
        """Made afresh, so that it follows a field that was assigned or configured."""
        return Binding(
            self.client,
            bank_id=self.bank_id,
            tags=self.tags,
            agent_id=self.agent_id,
            budget=self.budget,
            max_tokens=_AMPLE_TOKENS if self.max_tokens is None else self.max_tokens,
            min_score=self.min_score or 0.0,
            on_error=self.on_error,
            **(self.model_extra or {}),
        )

    def _request(
        self, binding: Binding, query: str, _user_id: object = None, k: int | None = None, **others: Any
    ) -> dict[str, Any]:
        """Checked outside the guard, where the caller's mistake would pass for an empty bank."""
        if unknown := sorted(others.keys() - {"verbose"}):
            raise InvalidInputError(f"invoke takes only k, not {unknown}; use client.recall to filter")
        if not isinstance(query, str):
            raise InvalidInputError(f"the query must be text, not {type(query).__name__}")
        most = binding.recall_options.get("limit")
        limit = k if k is not None else self.k if most is None or "k" in self.model_fields_set else most
        if not isinstance(limit, int) or limit < 0:
            raise InvalidInputError(f"k must be a whole number, 0 or more, not {limit!r}")
        return {
            "bank_id": binding.bank(_user_id),
            "query": query,
            "limit": limit if most is None else min(limit, most),
        }


def _document(memory: RecalledMemory) -> Document:
    fields = memory.model_dump(mode="json", exclude={"text", "metadata"})
    given = {name: value for name, value in fields.items() if value is not None}
    # Every field is there, as a prompt that formats documents fails on a missing one.
    return Document(memory.text, id=memory.id, metadata={**fields, **memory.metadata, **given})
