"""Which model a user's string means. Nothing here loads or downloads."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from hindsight_core.errors import InvalidInputError

DEFAULT_EMBEDDER = "intfloat/e5-small-v2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
# The default of release 0.2, with a third of the layers.
SMALLER_RERANKER = "cross-encoder/ms-marco-MiniLM-L2-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Task: TypeAlias = Literal["embedder", "reranker"]

_HUB_NAME = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
# The owners that sentence-transformers assumes, so that names copied from its tutorials work.
_USUAL_OWNER = {"embedder": "sentence-transformers", "reranker": "cross-encoder"}


@dataclass(frozen=True)
class ModelSource:
    """A model and its use. `name` is a hub name, or a folder's absolute path."""

    name: str
    task: Task

    @property
    def folder(self) -> Path | None:
        return Path(self.name) if os.path.isabs(self.name) else None


def parse_source(model: object, task: Task) -> ModelSource:
    """Give every spelling of one model the same name."""
    example = DEFAULT_EMBEDDER if task == "embedder" else DEFAULT_RERANKER
    cure = f"Pass a Hugging Face name such as {example!r}, or a folder that holds a model."
    if not isinstance(model, str | os.PathLike):
        raise InvalidInputError(f"The {task} can't be of type {type(model).__name__}. {cure}")
    if model == "multilingual":
        if task == "reranker":
            raise InvalidInputError(f"'multilingual' names an embedder, not a reranker. {cure}")
        return ModelSource(MULTILINGUAL_EMBEDDER, task)
    path = os.fsdecode(model)
    if "\0" not in path and os.path.isdir(folder := os.path.expanduser(path)):
        return ModelSource(os.path.realpath(folder), task)
    if isinstance(model, str) and _HUB_NAME.fullmatch(model):
        return ModelSource(model if "/" in model else f"{_USUAL_OWNER[task]}/{model}", task)
    raise InvalidInputError(f"The {task} {path[:200]!r} is neither a folder nor a model's name. {cure}")
