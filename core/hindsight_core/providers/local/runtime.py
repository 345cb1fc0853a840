"""Runs a built model: text in, a vector or a logit out.

Each text is run alone, on one thread, and a list is spread over threads. Dynamic int8 scales by the whole
input, so in a padded batch a vector would depend on its neighbours. This way the runtime also has no thread
pool to spin while idle or to be lost in a fork.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

import numpy as np

from hindsight_core.ports import Floats
from hindsight_core.providers.local.recipe import Recipe

if TYPE_CHECKING:
    from tokenizers import Encoding

GRAPH_FILE = "model.onnx"
TOKENIZER_FILE = "tokenizer.json"

# Prose has 4 or 5 characters a token, so this cut leaves more than the model can read.
_CHARACTERS_PER_TOKEN = 16
_MAX_THREADS = 8
_SURROGATE = re.compile("[\ud800-\udfff]")


class Model:
    """A loaded graph with its tokenizer. Safe to share between threads."""

    def __init__(self, folder: Path, recipe: Recipe, precision: str) -> None:
        from tokenizers import Tokenizer

        self.recipe = recipe
        self.precision = precision
        self._session = _open_session(folder / GRAPH_FILE, optimise=precision == "onnx")
        self._inputs = {
            given.name: np.int32 if given.type == "tensor(int32)" else np.int64
            for given in self._session.get_inputs()
        }
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        self._tokenizer.no_padding()
        # Its own truncation builds every combination of the overflowing pieces of a pair.
        self._tokenizer.no_truncation()
        # Despite the name, this makes "[SEP]" in a text ordinary characters.
        self._tokenizer.encode_special_tokens = True

    def embed(self, text: str, prefix: str = "") -> Floats:
        """A vector of unit length."""
        states = self._run(self._clean(text, prefix))
        if states.ndim == 1:
            vector = states
        elif self.recipe.pooling == "mean":
            vector = states.mean(axis=0)
        elif self.recipe.pooling == "max":
            vector = states.max(axis=0)
        else:
            vector = states[0 if self.recipe.pooling == "cls" else -1]
        return np.asarray(vector / (np.linalg.norm(vector) or 1), np.float32)

    def score(self, query: str, text: str) -> Floats:
        """The model's outputs for a pair: one logit, if it is a reranker."""
        return self._run(self._clean(query), self._clean(text)).ravel()

    def _clean(self, text: str, prefix: str = "") -> str:
        text = prefix + text[: self.recipe.max_tokens * _CHARACTERS_PER_TOKEN]
        # Half a surrogate pair has no UTF-8, so the tokenizer would refuse the text.
        text = _SURROGATE.sub("\ufffd", text).strip()
        return text.lower() if self.recipe.lowercase else text

    def _run(self, text: str, pair: str | None = None) -> Floats:
        # Unlike encode_batch, encode starts no thread pool, so there is nothing to warn about after a fork.
        encoding = self._tokenizer.encode(text, pair)
        ids, segments = np.array([encoding.ids]), np.array([encoding.type_ids])
        if len(encoding) > self.recipe.max_tokens:
            kept = _positions_to_keep(encoding, self.recipe.max_tokens)
            ids, segments = ids[:, kept], segments[:, kept]
        values = {
            "input_ids": ids,
            "token_type_ids": segments,
            "attention_mask": np.ones_like(ids),
            "position_ids": np.arange(ids.size)[None],
        }
        feed = {name: values[name].astype(dtype) for name, dtype in self._inputs.items()}
        return np.asarray(self._session.run([self._output], feed)[0][0], np.float32)


def run_each(function: Callable[[str], Floats], texts: Sequence[str]) -> Floats:
    """One row for each text, computed on the cores that this process may use."""
    rows: dict[str, Floats] = {}
    errors: list[Exception] = []
    # The longest is taken first, so that the threads finish together.
    waiting = sorted(set(texts), key=len)

    def work() -> None:
        while not errors:
            try:
                text = waiting.pop()
            except IndexError:
                return
            try:
                rows[text] = function(text)
            except Exception as error:  # raised again in the caller's thread
                errors.append(error)

    # Plain threads, as an executor refuses work once the interpreter starts to exit.
    threads = []
    try:
        for _ in range(min(_cores(), _MAX_THREADS, len(waiting)) - 1):
            thread = Thread(target=work, name="hindsight-model")
            try:
                thread.start()
            except RuntimeError:  # no more threads to be had: this one does the work
                break
            threads.append(thread)
        work()
    finally:
        waiting.clear()
        for thread in threads:
            thread.join()
    if errors:
        raise errors[0]
    return np.stack([rows[text] for text in texts])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _positions_to_keep(encoding: Encoding, limit: int) -> list[int]:
    """Cut the end of the longer text first, and keep the special tokens."""
    groups: dict[int | None, list[int]] = {None: [], 0: [], 1: []}
    for position, owner in enumerate(encoding.sequence_ids):
        groups[owner].append(position)
    room = limit - len(groups[None])
    shorter, longer = sorted((groups[0], groups[1]), key=len)
    shorter = shorter[: room // 2]
    return sorted(groups[None] + shorter + longer[: room - len(shorter)])


def _open_session(path: Path, *, optimise: bool) -> Any:
    with _no_telemetry():
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        # Errors come back as exceptions; the log would repeat them on stderr.
        options.log_severity_level = 4
        # Plans are kept for each input length, and an arena keeps the memory of the longest text for good.
        options.enable_mem_pattern = False
        options.enable_cpu_mem_arena = False
        if not optimise:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


@contextmanager
def _no_telemetry() -> Iterator[None]:
    """ONNX Runtime reports to its makers unless this variable is set at the moment it starts."""
    name = "ORT_DISABLE_TELEMETRY"
    if name in os.environ:
        yield
        return
    os.environ[name] = "1"
    try:
        yield
    finally:
        os.environ.pop(name, None)
