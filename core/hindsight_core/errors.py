"""Every error that the package raises on purpose. Each message names the cause and the cure."""

# Ends the message of an outage that only the user can end. `banks.health` finds paused jobs by it.
UNTIL_MENDED = "Background jobs wait, and resume by themselves once this is mended."


class HindsightError(Exception):
    """The base of all our errors."""


class InvalidInputError(HindsightError, ValueError):
    """The caller passed something unusable. Nothing of that call was stored."""


class NotFoundError(HindsightError, LookupError):
    """No bank, document, memory or other record has the given id."""


class AccessDeniedError(HindsightError):
    """The caller's key doesn't allow this."""


class StorageError(HindsightError):
    """The store can't be opened, read or written."""


class EmbedderMismatchError(StorageError, ValueError):
    """The store's vectors were made by another embedder than the one given."""


class ModelError(HindsightError):
    """An embedder or reranker can't be loaded, or returned something unusable."""


class TryLaterError(HindsightError):
    """The work is sound, but something it needs is unavailable for now. A job loses no attempt by it."""

    def __init__(self, message: str, seconds: float | None = None) -> None:
        super().__init__(message)
        self.seconds = seconds


class LLMError(HindsightError):
    """The LLM refused a call, or gave no usable reply."""


class LLMUnavailableError(LLMError, TryLaterError):
    """The provider is down, limits our rate or refuses the key, or the day's token cap is reached."""


class ReplyCutOffError(LLMError):
    """The prompt or the reply was too long. The same call would fail again, but a smaller one may not."""


class RequestTooLargeError(ReplyCutOffError):
    """The provider refused the call for its size, so nothing was spent."""


class BlockedError(LLMError):
    """A safety filter stopped the prompt or the reply. A call without the offending text may pass."""


def how_to_install(*extras: str) -> str:
    """Commands that add these extras. The package is not on PyPI, so its name is in neither."""
    from importlib.metadata import requires

    listed = (line.partition(";") for line in requires("hindsight-memory") or ())
    needed = [f'"{name.strip()}"' for name, _, marker in listed if marker.rstrip("\"'").endswith(extras)]
    return f'run pip install ".[{",".join(extras)}]" in a clone, or else pip install {" ".join(needed)}'
