"""A few fixed texts that show whether a graph computes what it should on this processor."""

from __future__ import annotations

import numpy as np

from hindsight_core.ports import Floats
from hindsight_core.providers.local.runtime import Model
from hindsight_core.providers.local.source import Task

_QUERY = "Where does Alice live?"
_TEXTS = (
    "Alice moved to Ghent last week.",
    "ERR-4471: the deploy of v2.3.1 failed at 09:40, so we rolled it back.",
    "Ik woon in Gent, maar ik werk in Brussel. 我周末在苏州学陶艺。",
    "We talked for an hour about her sister's wedding, the rising rent, and whether the dog would cope "
    "with the long train ride. In the end she decided to stay at home, paint the kitchen and call on Sunday.",
)
_MIN_COSINE = 0.985
_MAX_LOGIT_ERROR = 0.5


def run_probe(model: Model, task: Task, count: int = len(_TEXTS)) -> Floats:
    """One row for each of the first `count` texts."""
    if task == "reranker":
        return np.stack([model.score(_QUERY, text) for text in _TEXTS[:count]])
    return np.stack([model.embed(text, model.recipe.passage_prefix) for text in _TEXTS[:count]])


def agrees(model: Model, task: Task, expected: Floats) -> bool:
    found = run_probe(model, task, len(expected))
    if task == "reranker":
        return bool(np.abs(found - expected).max() <= _MAX_LOGIT_ERROR)
    return bool((found * expected).sum(axis=1).min() >= _MIN_COSINE)
