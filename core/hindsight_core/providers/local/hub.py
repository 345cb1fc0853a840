"""Fetches a model's files from the Hugging Face Hub, into that library's own cache."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import constants
from huggingface_hub.utils.tqdm import are_progress_bars_disabled, disable_progress_bars, enable_progress_bars

from hindsight_core.errors import ModelError
from hindsight_core.providers.local.recipe import ONNX_FILES, SAFETENSORS, choose_weights, read_json
from hindsight_core.providers.local.source import ModelSource

_SMALL_FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
)
_TIMEOUT_S = 10


def fetch(source: ModelSource, receipt: Path) -> Path:
    """A folder with the model's files. `receipt` remembers it, so that a rebuild needs no network."""
    if receipt.is_file():
        folder = Path(receipt.read_text("utf-8", "replace"))
        if _is_usable(folder):
            return folder
    try:
        with _discreet():
            folder = _download(source)
    except ModelError:
        raise
    except Exception as error:  # the hub's errors come from three different HTTP libraries, by version
        config = hub.try_to_load_from_cache(source.name, "config.json")
        if isinstance(config, str) and _is_usable(Path(config).parent):
            return Path(config).parent
        raise _unavailable(source, error) from error
    receipt.write_text(str(folder), "utf-8")
    return folder


def _is_usable(folder: Path) -> bool:
    return all((folder / name).is_file() for name in ("config.json", "tokenizer.json")) and any(
        (folder / name).is_file() for name in (SAFETENSORS, *ONNX_FILES)
    )


def _download(source: ModelSource) -> Path:
    info = hub.model_info(source.name, timeout=_TIMEOUT_S)
    files = {file.rfilename for file in info.siblings or ()}

    def get(name: str) -> Path:
        return Path(hub.hf_hub_download(source.name, name))

    with _no_progress_bars():
        small = {name: get(name) for name in _SMALL_FILES if name in files}
    config = read_json(small["config.json"]) if "config.json" in small else {}
    weights = choose_weights(source, config, files)
    # The weights come last, so that an interrupted download never looks usable.
    for name in (f"{weights}_data", f"{weights}.data", weights):
        if name in files:
            get(name)
    return small["config.json"].parent


@contextmanager
def _discreet() -> Iterator[None]:
    """Keep the hub from reporting usage and from advertising tokens, for our requests only."""
    logger = logging.getLogger("huggingface_hub")
    level, disabled = logger.level, constants.HF_HUB_DISABLE_TELEMETRY
    logger.setLevel(logging.ERROR)
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        yield
    finally:
        logger.setLevel(level)
        constants.HF_HUB_DISABLE_TELEMETRY = disabled


@contextmanager
def _no_progress_bars() -> Iterator[None]:
    # A choice made in the environment stands, and the hub warns about attempts to change it.
    if constants.HF_HUB_DISABLE_PROGRESS_BARS is not None or are_progress_bars_disabled():
        yield
        return
    disable_progress_bars()
    try:
        yield
    finally:
        enable_progress_bars()


def _unavailable(source: ModelSource, error: Exception) -> ModelError:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403, 404):
        cause = f"the hub answered {status}. Check the name, and set HF_TOKEN for a private or gated model"
    else:
        detail = str(error).strip().partition("\n")[0][:200].rstrip(".")
        cause = f"{type(error).__name__}: {detail}. Run once with a network connection"
    return ModelError(
        f"The {source.task} {source.name!r} is not cached and can't be downloaded: {cause}. To work offline, "
        f"run `hf download {source.name} --local-dir FOLDER` elsewhere and pass {source.task}='FOLDER', "
        "or point HINDSIGHT_MEMORY_CACHE at a copy of the cache of a machine that has used the model."
    )
