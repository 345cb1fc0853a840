"""Keeps built models on disk, and loaded ones in the process."""

from __future__ import annotations

import json
import logging
import os
import re
import shutil
import threading
import zlib
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

import numpy as np

from hindsight_core.errors import ModelError
from hindsight_core.providers.local.probe import agrees
from hindsight_core.providers.local.recipe import Recipe
from hindsight_core.providers.local.runtime import Model
from hindsight_core.providers.local.source import ModelSource

log = logging.getLogger("hindsight_memory")

# Raise this when a build's files change in form or meaning.
_FORMAT = 1
_MANIFEST = "manifest.json"

_loaded: dict[ModelSource, Model] = {}
# One lock for all models, because loading briefly changes process-wide settings of the libraries.
_loading = threading.Lock()


def shared_model(source: ModelSource) -> Model:
    """The process's one copy of a model, downloaded and built if need be."""
    if source not in _loaded:
        with _loading:
            if source not in _loaded:
                _loaded[source] = _load(source)
    return _loaded[source]


def is_built(source: ModelSource) -> bool:
    return (_home(source) / "built" / _MANIFEST).is_file()


def _after_fork() -> None:
    """A thread that doesn't exist in the child may have held our lock, or one inside a session."""
    global _loading
    _loading = threading.Lock()
    _inherited.extend(_loaded.values())
    _loaded.clear()


# Never used again, but not freed either: a destructor could wait for those same locks.
_inherited: list[Model] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _load(source: ModelSource) -> Model:
    home = _home(source)
    try:
        return _open(source, home) or _build_once(source, home)
    except ModelError:
        raise
    except Exception as error:  # the runtime, the tokenizer and safetensors share no narrower base
        raise ModelError(
            f"The {source.task} {source.name!r} can't be loaded: {type(error).__name__}: {error}. Check that "
            f"its files are whole and that {home} is writable; HINDSIGHT_MEMORY_CACHE names another place."
        ) from error


def _home(source: ModelSource) -> Path:
    root = os.environ.get("HINDSIGHT_MEMORY_CACHE")
    if not root:
        from platformdirs import user_cache_dir

        root = user_cache_dir("hindsight-memory", appauthor=False)
    label = re.sub(r"[^A-Za-z0-9.-]", "_", Path(source.name).name)[:60]
    digest = sha256(os.fsencode(f"{_FORMAT} {source.task} {source.name}")).hexdigest()[:12]
    return Path(root).expanduser() / "models" / f"{label}-{digest}"


def _open(source: ModelSource, home: Path) -> Model | None:
    """The built model, unless it is missing, outdated, damaged or wrong on this processor."""
    built = home / "built"
    try:
        manifest = json.loads((built / _MANIFEST).read_bytes())
        if manifest["origin"] != _origin(source):
            return None
        for name, (stamp, checksum) in manifest["files"].items():
            # Reading every byte would slow each start, so only a file that was touched is read.
            if _stamp(built / name) != stamp and _checksum(built / name) != checksum:
                raise ValueError(f"{name} is damaged")
        model = Model(built, Recipe(**manifest["recipe"]), manifest["precision"])
        if not agrees(model, source.task, np.array([manifest["probe"]], np.float32)):
            raise ValueError("its output has changed")
    except Exception as error:  # whatever is wrong, the cure is to build again
        log.debug("No usable build of %s: %r", source.name, error)
        return None
    return model


def _build_once(source: ModelSource, home: Path) -> Model:
    from filelock import FileLock

    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "lock"):
        # Another process may have built it while this one waited.
        return _open(source, home) or _build(source, home)


def _build(source: ModelSource, home: Path) -> Model:
    published = source.folder
    if published is None:
        from hindsight_core.providers.local.hub import fetch

        published = fetch(source, home / "downloaded")

    from hindsight_core.providers.local.build import build

    built, draft = home / "built", home / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        origin = _origin(source)
        recipe, precision, expected = build(source, published, draft)
        manifest = {
            "origin": origin,
            "recipe": asdict(recipe),
            "precision": precision,
            "probe": expected[0].tolist(),
            "files": {path.name: [_stamp(path), _checksum(path)] for path in draft.iterdir()},
        }
        (draft / _MANIFEST).write_text(json.dumps(manifest), "utf-8")
        # After a power cut, a manifest must not vouch for bytes that never reached the disk.
        for path in draft.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        shutil.rmtree(built, ignore_errors=True)
        draft.rename(built)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return Model(built, recipe, precision)


def _origin(source: ModelSource) -> dict[str, list[int]]:
    """Changes when a folder's model does. A hub model stays as first downloaded, as stored vectors need."""
    if (folder := source.folder) is None:
        return {}
    patterns = ("*.json", "*.safetensors", "*.onnx*", "onnx/*", "*Pooling/*.json")
    return {str(path): _stamp(path) for pattern in patterns for path in folder.glob(pattern)}


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
