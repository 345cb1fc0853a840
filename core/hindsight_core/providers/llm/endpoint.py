"""A model's name, address and key, and the one place where litellm is called."""

import math
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from hindsight_core.errors import InvalidInputError
from hindsight_core.providers.llm.faults import classify
from hindsight_core.providers.llm.loading import load_litellm

OLLAMA = ("ollama", "ollama_chat")
_LOCAL_PROVIDERS = (*OLLAMA, "lm_studio", "llamafile")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LM_STUDIO = "http://localhost:1234/v1"
_OURS = ("messages", "input", "stream", "response_format", "max_tokens", "max_completion_tokens")


class _Zero(int):
    """A zero that is true, since litellm takes `max_retries or 2` for OpenAI's embeddings."""

    def __bool__(self) -> bool:
        return True


class Endpoint:
    def __init__(
        self,
        role: str,
        model: str,
        api_base: str | None,
        api_key: str | None,
        timeout: float,
        options: Mapping[str, Any],
    ) -> None:
        if not isinstance(model, str) or not model.strip() or model.strip().endswith("/"):
            raise InvalidInputError(f'The {role} needs a name of the form "provider/model".')
        if api_key is not None and not isinstance(api_key, str):
            raise InvalidInputError("`api_key` must be a string.")
        if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
            raise InvalidInputError("`timeout` must be a positive number of seconds.")
        if taken := [name for name in _OURS if name in options]:
            raise InvalidInputError(f"`{taken[0]}` is set for each call. Leave it out of the options.")
        self.model = model.strip()
        self.provider = self.model.partition("/")[0] if "/" in self.model else ""
        self.who = f"The {role} {self.model!r}"
        on_loopback = api_base is not None and _host(api_base) in _LOOPBACK
        self.is_local = on_loopback or self.provider in _LOCAL_PROVIDERS
        api_key = api_key and api_key.strip()
        if self.provider == "lm_studio":
            # litellm has no default address for it, and would send the prompt to OpenAI.
            api_base = api_base or os.environ.get("LM_STUDIO_API_BASE") or _LM_STUDIO
        elif self.provider == "openai" and on_loopback and not os.environ.get("OPENAI_API_KEY"):
            api_key = api_key or "none"  # the client insists on one
        given = {name: value for name, value in (("api_base", api_base), ("api_key", api_key)) if value}
        # litellm's retries multiply with ours, and include calls that can never succeed.
        retries = _Zero() if role == "embedder" else 0
        self._options = {"timeout": timeout, "max_retries": retries, "drop_params": True, **given, **options}

    def call(self, function: str, **request: Any) -> Any:
        """The user's options win over the request's. Raises only `LLMError`."""
        litellm = load_litellm()
        if self.provider in OLLAMA:
            self._list_as_free(litellm, function)
        try:
            return getattr(litellm, function)(**{"model": self.model, **request, **self._options})
        except Exception as error:  # the boundary with the provider
            fault = classify(error, self.who)
        # Raised out here, so that no traceback carries the provider's message.
        raise fault

    def catalogue_entry(self) -> Mapping[str, Any]:
        """What litellm's bundled price list says of the model; nothing if it isn't listed."""
        listed = load_litellm().model_cost
        return listed.get(self.model) or listed.get(self.model.partition("/")[2]) or {}

    def _list_as_free(self, litellm: Any, function: str) -> None:
        """litellm asks Ollama about an unlisted model, and may do so at the default address, not ours."""
        entry = {
            "litellm_provider": "ollama",
            "mode": "chat" if function == "completion" else function,
            "input_cost_per_token": 0.0,
            "output_cost_per_token": 0.0,
        }
        litellm.model_cost.setdefault("ollama/" + self.model.partition("/")[2], entry)


def _host(api_base: object) -> str:
    try:
        parts = urlsplit(api_base if isinstance(api_base, str) else "")
        if parts.scheme in ("http", "https") and parts.hostname:
            return parts.hostname
    except ValueError:
        pass
    raise InvalidInputError('`api_base` must be a URL, such as "http://localhost:8080/v1".')
