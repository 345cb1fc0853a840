"""An embedding model behind litellm."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from hindsight_core.errors import (
    LLMError,
    LLMUnavailableError,
    ModelError,
    RequestTooLargeError,
    TryLaterError,
)
from hindsight_core.models.values import ROLES_SUFFIX
from hindsight_core.ports import Floats
from hindsight_core.providers.llm.endpoint import Endpoint
from hindsight_core.providers.llm.faults import with_quick_retries
from hindsight_core.providers.llm.roles import Role, Roles, roles_for

# Within the smallest limit among the common providers.
_BATCH = 96
# A `retain` that fails stores nothing, so it sits out a provider's wait of up to this long.
_PATIENCE_SECONDS = 10.0


class EmbedderUnavailableError(ModelError, TryLaterError):
    """An outage of the embedder, by which a background job loses no attempt."""


class LiteLLMEmbedder:
    """Any embedding model that litellm can reach. Every retain and recall then waits for the provider.

    >>> memory = Hindsight("./memory", embedder=LiteLLMEmbedder("openai/text-embedding-3-small"))

    A model that tells queries from passages is told which is which.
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
        self._roles = roles_for(self.model, litellm_options)
        self.name = f"litellm:{self.model}" + (f":{size}" if size else "")
        if self._roles.passage != Role():
            self.name += ROLES_SUFFIX

    def __repr__(self) -> str:
        return f"LiteLLMEmbedder({self.model!r})"

    def embed_passages(self, texts: Sequence[str]) -> Floats:
        return self._vectors(texts, self._roles.passage)

    def embed_query(self, text: str) -> Floats:
        if self._roles.query == self._roles.passage:
            return self.embed_passages([text]).ravel()
        return self._vectors([text], self._roles.query).ravel()

    def _vectors(self, texts: Sequence[str], role: Role) -> Floats:
        if len(texts) == 0:
            return np.empty((0, 0), np.float32)
        batches = (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))
        rows = [row for batch in batches for row in self._embed(batch, role)]
        try:
            return np.array(rows, np.float32).reshape(len(texts), -1)
        except (TypeError, ValueError):
            raise ModelError(f"{self._endpoint.who} returned no vectors of one size.") from None

    def _embed(self, texts: Sequence[str], role: Role) -> list[Any]:
        # Providers refuse an empty string.
        batch = [role.prefix + text or " " for text in texts]
        call = partial(self._endpoint.call, "embedding", input=batch, **role.options)
        try:
            data = with_quick_retries(call, _PATIENCE_SECONDS).data
        except RequestTooLargeError as error:
            if len(texts) == 1:
                raise ModelError(str(error)) from None
            middle = len(texts) // 2
            return self._embed(texts[:middle], role) + self._embed(texts[middle:], role)
        except LLMUnavailableError as error:
            raise EmbedderUnavailableError(str(error), error.seconds) from None
        except LLMError as error:
            raise ModelError(str(error)) from None
        if len(data) != len(texts):
            raise ModelError(f"{self._endpoint.who} returned {len(data)} vectors for {len(texts)} texts.")
        return [item["embedding"] for item in sorted(data, key=lambda item: item.get("index") or 0)]


def without_roles(embedder: object) -> LiteLLMEmbedder | None:
    """A copy that sends texts as they are. None unless that gives passages other vectors."""
    if not isinstance(embedder, LiteLLMEmbedder) or embedder._roles.passage == Role():
        return None
    plain = copy.copy(embedder)
    plain._roles = Roles()
    return plain
