"""Turns a model's published files into the ones that runtime.py loads."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

import numpy as np

from hindsight_core.errors import ModelError
from hindsight_core.ports import Floats
from hindsight_core.providers.local.graph import read_weights, write_graph
from hindsight_core.providers.local.probe import agrees, run_probe
from hindsight_core.providers.local.recipe import (
    ONNX_FILES,
    SAFETENSORS,
    Recipe,
    choose_weights,
    read_json,
    read_recipe,
)
from hindsight_core.providers.local.runtime import GRAPH_FILE, TOKENIZER_FILE, Model
from hindsight_core.providers.local.source import ModelSource


def build(source: ModelSource, published: Path, target: Path) -> tuple[Recipe, str, Floats]:
    """Fill `target`. Returns the recipe, the precision chosen, and the probe's exact outputs."""
    config = read_json(published / "config.json")
    names = ("config.json", TOKENIZER_FILE, SAFETENSORS, *ONNX_FILES)
    chosen = choose_weights(source, config, {name for name in names if (published / name).is_file()})
    recipe = read_recipe(source, published)
    _write_tokenizer(published / TOKENIZER_FILE, target / TOKENIZER_FILE)
    if chosen != SAFETENSORS:
        _copy_graph(published / chosen, target)
        return recipe, "onnx", _exact_outputs(source, Model(target, recipe, "onnx"))

    weights = read_weights(published / chosen)

    def written(precision: str) -> Model:
        write_graph(source, config, weights, precision, target)
        return Model(target, recipe, precision)

    expected = _exact_outputs(source, written("fp32"))
    # Both compute the same, but the quicker int8 overflows on x86 without VNNI.
    unsigned = run_probe(written("uint8"), source.task)
    overflows = not np.allclose(run_probe(written("int8"), source.task), unsigned, atol=1e-5)
    precision = "uint8" if overflows else "int8"
    if not agrees(written(precision), source.task, expected):
        written(precision := "fp32")
    return recipe, precision, expected


def _exact_outputs(source: ModelSource, model: Model) -> Floats:
    if source.task == "reranker" and model.score("a", "b").size != 1:
        raise ModelError(
            f"{source.name!r} is not a reranker. Use a cross-encoder that gives one score a pair."
        )
    outputs = run_probe(model, source.task)
    if source.task == "embedder" and outputs.shape[1] == 1:
        raise ModelError(f"{source.name!r} gives a score, not a vector. Pass it as the reranker.")
    if not np.isfinite(outputs).all():
        raise ModelError(f"The {source.task} {source.name!r} computes NaN. Get a fresh copy of its weights.")
    return outputs


def _write_tokenizer(published: Path, target: Path) -> None:
    tokenizer = read_json(published)
    if tokenizer["model"].get("type") == "Unigram":
        # Here "</s>" is also an ordinary piece with the best score. Make spelling it out always cheaper.
        special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
        for entry in tokenizer["model"]["vocab"]:
            if entry[0] in special:
                entry[1] = -1e4
    target.write_text(json.dumps(tokenizer, ensure_ascii=False, separators=(",", ":")), "utf-8")


def _copy_graph(graph: Path, target: Path) -> None:
    shutil.copyfile(graph, target / GRAPH_FILE)
    for suffix in ("_data", ".data"):
        weights = graph.with_name(graph.name + suffix)
        if weights.is_file():
            shutil.copyfile(weights, target / weights.name)
