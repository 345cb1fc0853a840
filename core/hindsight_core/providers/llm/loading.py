"""Imports litellm, which takes seconds, without the downloads and side effects of a plain import."""

import importlib
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from hindsight_core.errors import LLMUnavailableError

_DURING_IMPORT = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    # In its default mode litellm loads `.env`.
    "LITELLM_MODE": "PRODUCTION",
}
_SET_BY_LITELLM = ("TIKTOKEN_CACHE_DIR",)

_lock = threading.RLock()
_litellm: Any = None


def load_litellm() -> Any:
    global _litellm
    with _lock:
        if _litellm is None:
            with _borrowed_environment():
                _litellm = _import()
        return _litellm


def _import() -> Any:
    # Left to inherit the application's level, this logger writes to stdout, and at DEBUG whole prompts.
    logger = logging.getLogger("LiteLLM")
    if logger.level == logging.NOTSET and "LITELLM_LOG" not in os.environ:
        logger.setLevel(logging.ERROR)
    try:
        litellm: Any = importlib.import_module("litellm")
    except ImportError as error:
        raise LLMUnavailableError(
            f"litellm can't be imported ({error}). Run `pip install --upgrade litellm`."
        ) from error
    litellm.suppress_debug_info = True
    litellm.telemetry = False
    litellm.disable_hf_tokenizer_download = True
    # These would load in mid-call: one sets a variable, and the other fetches a file unless one is set.
    # Neither is public, so another version may lack them.
    with suppress(ImportError, OSError):
        importlib.import_module("litellm.litellm_core_utils.default_encoding")
    with suppress(ImportError, AttributeError):
        importlib.import_module("litellm.anthropic_beta_headers_manager")._load_beta_headers_config()
    return litellm


@contextmanager
def _borrowed_environment() -> Iterator[None]:
    """A variable that the user has set is their choice, and wins."""
    before = {name: os.environ.get(name) for name in (*_DURING_IMPORT, *_SET_BY_LITELLM)}
    for name, value in _DURING_IMPORT.items():
        os.environ.setdefault(name, value)
    try:
        yield
    finally:
        for name, old in before.items():
            if old is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = old


def _in_child() -> None:
    global _lock
    _lock = threading.RLock()


# A child forked during the import would inherit half a module, so a fork waits for it.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _lock.acquire(), after_in_parent=lambda: _lock.release(), after_in_child=_in_child
    )
