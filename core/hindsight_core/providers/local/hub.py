"""Fetches a model's files from the Hugging Face Hub, into that library's own cache."""

from __future__ import annotations

import hashlib
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import constants
from huggingface_hub.utils.tqdm import are_progress_bars_disabled, disable_progress_bars, enable_progress_bars

from hindsight_core.errors import ModelError
from hindsight_core.providers.local.pins import PINS, Pin
from hindsight_core.providers.local.recipe import ONNX_FILES, SAFETENSORS, choose_weights, read_json
from hindsight_core.providers.local.source import ModelSource

log = logging.getLogger("hindsight_memory")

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
    """Returns a folder with the model's files. `receipt` remembers it, so a rebuild needs no network."""
    if receipt.is_file():
        folder = Path(receipt.read_text("utf-8", "replace"))
        if _is_usable(folder):
            return folder
    pin = PINS.get(source.name)
    try:
        with _discreet():
            folder = _pinned(source, pin, receipt.with_name("mirrored")) if pin else _download(source)
    except ModelError:
        raise
    except Exception as error:  # the hub's errors come from three different HTTP libraries, by version
        cached = _cached(source, "main")
        if cached is None or not _is_usable(cached):
            raise _unavailable(source, error) from error
        if pin:
            log.warning("The pinned revision of %s can't be downloaded; using %s", source.name, cached)
        return cached
    receipt.write_text(str(folder), "utf-8")
    return folder


def _is_usable(folder: Path) -> bool:
    return all((folder / name).is_file() for name in ("config.json", "tokenizer.json")) and any(
        (folder / name).is_file() for name in (SAFETENSORS, *ONNX_FILES)
    )


def _cached(source: ModelSource, revision: str) -> Path | None:
    """Returns the revision's folder in the hub's cache, if it has one. It may be incomplete."""
    config = hub.try_to_load_from_cache(source.name, "config.json", revision=revision)
    return Path(config).parent if isinstance(config, str) else None


def _digest(file: Path) -> str | None:
    """Returns the file's SHA-256, or None if it is missing."""
    if not file.is_file():
        return None
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _pinned(source: ModelSource, pin: Pin, own_folder: Path) -> Path:
    """Returns a folder with exactly the pinned files: from the cache, the pinned commit or else `main`."""
    for folder in (_cached(source, pin.revision), _cached(source, "main"), own_folder):
        # A file that the pin lacks must be missing too, as it could change the pooling or the prompts.
        names = (*_SMALL_FILES, SAFETENSORS)
        if folder and all(_digest(folder / name) == pin.digests.get(name) for name in names):
            return folder
    try:
        # Unlike a download, this fails soon when there is no network.
        hub.model_info(source.name, revision=pin.revision, timeout=_TIMEOUT_S)
        return _download_checked(source, pin, pin.revision)
    except Exception as error:  # see `fetch`
        if _status(error) is None:
            raise
        log.debug("The hub refused revision %s of %s: %r", pin.revision, source.name, error)
    # Some mirrors serve only `main`. It stays out of the hub's cache, where files that we had refused
    # would be found and used by the next run that has no network.
    try:
        return _download_checked(source, pin, "main", own_folder)
    except ModelError:
        shutil.rmtree(own_folder, ignore_errors=True)
        raise


def _download_checked(source: ModelSource, pin: Pin, revision: str, folder: Path | None = None) -> Path:
    """Returns the folder that the files went to: `folder`, or else one in the hub's cache."""
    files = {}
    for name, expected in pin.digests.items():
        earlier = folder or _cached(source, revision)
        damaged = earlier is not None and _digest(earlier / name) not in (None, expected)
        if earlier and damaged:
            # Even a forced download leaves the cache's link pointing at the old content.
            (earlier / name).unlink()
        with nullcontext() if name == SAFETENSORS else _no_progress_bars():
            files[name] = Path(
                hub.hf_hub_download(
                    source.name, name, revision=revision, local_dir=folder, force_download=damaged
                )
            )
        if _digest(files[name]) != expected:
            raise ModelError(
                f"The {source.task} {source.name!r} is pinned to revision {pin.revision}, but the hub "
                f"sent another {name}. Check HF_ENDPOINT, or {_by_hand(source)}."
            )
    return files["config.json"].parent


def _download(source: ModelSource) -> Path:
    """Returns the folder of the model's `main` branch in the hub's cache."""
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


def _status(error: BaseException | None) -> int | None:
    """Returns the HTTP status behind an error, or None if the hub gave no answer."""
    if error is None:
        return None
    return getattr(getattr(error, "response", None), "status_code", None) or _status(error.__cause__)


def _by_hand(source: ModelSource) -> str:
    """Returns the advice for getting the model on another machine."""
    revision = f" --revision {PINS[source.name].revision}" if source.name in PINS else ""
    command = f"hf download {source.name}{revision} --local-dir FOLDER"
    return f"run `{command}` elsewhere and pass {source.task}='FOLDER'"


def _unavailable(source: ModelSource, error: Exception) -> ModelError:
    status = _status(error)
    if status in (401, 403, 404):
        cause = f"the hub answered {status}. Check the name, and set HF_TOKEN for a private or gated model"
    else:
        detail = str(error).strip().partition("\n")[0][:200].rstrip(".")
        cause = f"{type(error).__name__}: {detail}. Run once with a network connection"
    return ModelError(
        f"The {source.task} {source.name!r} is not cached and can't be downloaded: {cause}. To work offline, "
        f"{_by_hand(source)}, or point HINDSIGHT_MEMORY_CACHE at a copy of the cache of a machine that has "
        "used the model."
    )
