"""An embedding model behind litellm."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hindsight_core.errors import LLMError, LLMUnavailableError, ModelError, TryLaterError
from hindsight_core.ports import Floats
from hindsight_core.providers.llm.endpoint import Endpoint
from hindsight_core.providers.llm.faults import with_quick_retries

# Within the smallest limit among the common providers.
_BATCH = 96


class EmbedderUnavailableError(ModelError, TryLaterError):
    """An outage of the embedder, by which a background job loses no attempt."""


class LiteLLMEmbedder:
    """Any embedding model that litellm can reach. Every retain and recall then waits for the provider.

    >>> memory = Hindsight("./memory", embedder=LiteLLMEmbedder("openai/text-embedding-3-small"))

    Other options, such as `dimensions`, go to `litellm.embedding`.
    """

    def __init__(
        self,
        model: str,
        *,
        api_base: str | None = None,
        api_key: str | None = None,
        timeout: float = 60,
        **litellm_options: Any,
    ) -> None:
        self._endpoint = Endpoint("embedder", model, api_base, api_key, timeout, litellm_options)
        self.model = self._endpoint.model
        size = litellm_options.get("dimensions")
        self.name = f"litellm:{self.model}" + (f":{size}" if size else "")

    def __repr__(self) -> str:
        return f"LiteLLMEmbedder({self.model!r})"

    def embed_passages(self, texts: Sequence[str]) -> Floats:
        if len(texts) == 0:
            return np.empty((0, 0), np.float32)
        rows = [row for at in range(0, len(texts), _BATCH) for row in self._embed(texts[at : at + _BATCH])]
        try:
            return np.array(rows, np.float32).reshape(len(texts), -1)
        except (TypeError, ValueError):
            raise ModelError(f"{self._endpoint.who} returned no vectors of one size.") from None

    def embed_query(self, text: str) -> Floats:
        return self.embed_passages([text]).ravel()

    def _embed(self, texts: Sequence[str]) -> list[Any]:
        # Providers refuse an empty string.
        batch = [text or " " for text in texts]
        try:
            data = with_quick_retries(lambda: self._endpoint.call("embedding", input=batch)).data
        except LLMUnavailableError as error:
            raise EmbedderUnavailableError(str(error), error.seconds) from None
        except LLMError as error:
            raise ModelError(str(error)) from None
        if len(data) != len(texts):
            raise ModelError(f"{self._endpoint.who} returned {len(data)} vectors for {len(texts)} texts.")
        return [item["embedding"] for item in sorted(data, key=lambda item: item.get("index") or 0)]
