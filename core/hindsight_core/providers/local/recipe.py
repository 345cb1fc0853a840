"""How a model wants to be used, read from its files."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hindsight_core.errors import ModelError
from hindsight_core.providers.local.source import ModelSource

SAFETENSORS = "model.safetensors"
ONNX_FILES = ("onnx/model.onnx", "model.onnx")

_POOLINGS = {
    "mean_tokens": "mean",
    "cls_token": "cls",
    "max_tokens": "max",
    # Differs from the mean only in length, and vectors are scaled to unit length anyway.
    "mean_sqrt_len_tokens": "mean",
}
# Attention's memory grows with the square of the length, and passages are far shorter than this.
_MAX_TOKENS = 2048


@dataclass(frozen=True)
class Recipe:
    max_tokens: int
    pooling: str
    lowercase: bool
    query_prefix: str
    passage_prefix: str


def read_json(path: Path) -> Any:
    """The file's content, or an empty dict if there is no such file."""
    return json.loads(path.read_bytes()) if path.is_file() else {}


def can_build(config: dict[str, Any]) -> bool:
    """Whether graph.py knows this architecture."""
    return (
        config.get("model_type") in ("bert", "roberta", "xlm-roberta")
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        # These models bring code of their own, whatever type they claim.
        and "auto_map" not in config
    )


def first_position(config: dict[str, Any]) -> int:
    """RoBERTa and its kin count positions from just past the padding id."""
    if config.get("model_type") in ("roberta", "xlm-roberta", "camembert", "mpnet"):
        return int(config.get("pad_token_id", 1)) + 1
    return 0


def choose_weights(source: ModelSource, config: dict[str, Any], files: set[str]) -> str:
    """The file to run the model from, among those that it has."""
    if missing := [name for name in ("config.json", "tokenizer.json") if name not in files]:
        raise ModelError(
            f"The {source.task} {source.name!r} has no {' and no '.join(missing)}. "
            "Use a model saved by transformers or sentence-transformers."
        )
    for name in (SAFETENSORS, *ONNX_FILES) if can_build(config) else ONNX_FILES:
        if name in files:
            return name
    raise ModelError(
        f"The {source.task} {source.name!r} (type {config.get('model_type')!r}) has no weights that can be "
        f"run here. BERT, RoBERTa and XLM-RoBERTa need {SAFETENSORS}; export any other to {ONNX_FILES[0]}."
    )


def read_recipe(source: ModelSource, folder: Path) -> Recipe:
    config = read_json(folder / "config.json")
    settings = read_json(folder / "sentence_bert_config.json")
    wanted = settings.get("max_seq_length") or read_json(folder / "tokenizer_config.json").get(
        "model_max_length"
    )
    positions = config.get("max_position_embeddings", 512) - first_position(config)
    max_tokens = int(min(wanted or positions, positions, _MAX_TOKENS))
    lowercase = bool(settings.get("do_lower_case"))
    if source.task == "reranker":
        return Recipe(max_tokens, "cls", lowercase, "", "")
    return Recipe(max_tokens, _pooling(source, folder), lowercase, *_prefixes(source, folder, config))


def _pooling(source: ModelSource, folder: Path) -> str:
    modes = ["mean"]
    for module in read_json(folder / "modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind == "Pooling":
            settings = json.loads((folder / module["path"] / "config.json").read_bytes())
            flags = [key for key, on in settings.items() if key.startswith("pooling_mode_") and on]
            modes = [key.removeprefix("pooling_mode_") for key in flags] or [settings.get("pooling_mode")]
        elif kind not in ("Transformer", "Normalize"):
            raise _unsupported(source, f"a {kind} module")
    mode = _POOLINGS.get(modes[0], modes[0])
    if len(modes) > 1 or mode not in ("mean", "cls", "max", "lasttoken"):
        raise _unsupported(source, f"the pooling {modes}")
    return mode


def _unsupported(source: ModelSource, what: str) -> ModelError:
    return ModelError(
        f"The embedder {source.name!r} needs {what}, which can't be run here. "
        "Load it with sentence-transformers and pass its `encode` method as the embedder."
    )


def _prefixes(source: ModelSource, folder: Path, config: dict[str, Any]) -> tuple[str, str]:
    prompts = read_json(folder / "config_sentence_transformers.json").get("prompts") or {}
    query, passage = prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or ""
    if query or passage:
        return query, passage
    # E5 states its prefixes only in its model card. A copy in a folder of another name still has that card.
    names = f"{source.name} {config.get('_name_or_path', '')}".lower()
    card = folder / "README.md"
    if card.is_file():
        names += " ".join(["", *re.findall(r"(?m)^#+ .*", card.read_text("utf-8", "replace"))[:1]]).lower()
    if re.search(r"(?<![a-z0-9])e5[-_](small|base|large)(?![-_]instruct)", names):
        return "query: ", "passage: "
    return "", ""
