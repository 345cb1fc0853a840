"""Writes a BERT or RoBERTa encoder as an ONNX graph of ONNX Runtime's fused operators.

The graph reads one text at a time, so it has no attention mask. Its weights go in a file of their own,
which the runtime maps into memory: the rows of words that never occur are never read.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from hindsight_core.errors import ModelError
from hindsight_core.ports import Floats
from hindsight_core.providers.local.recipe import first_position
from hindsight_core.providers.local.runtime import GRAPH_FILE
from hindsight_core.providers.local.source import ModelSource

_WEIGHTS_FILE = "weights.bin"
_PAGE = 4096
_FUSED = "com.microsoft"


def read_weights(path: Path) -> dict[str, Floats]:
    """The floating-point tensors as float32, under the names that a bare encoder gives them."""
    weights = {}
    # safetensors.numpy would be shorter, but it can't read bfloat16.
    for name, tensor in safetensors.deserialize(path.read_bytes()):  # type: ignore[no-untyped-call]
        if tensor["dtype"] == "BF16":
            values = (np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16).view(np.float32)
        elif dtype := {"F16": "<f2", "F32": "<f4", "F64": "<f8"}.get(tensor["dtype"]):
            values = np.frombuffer(tensor["data"], dtype).astype(np.float32, copy=False)
        else:
            continue
        name = name.removeprefix("bert.").removeprefix("roberta.")
        name = name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")
        weights[name] = values.reshape(tensor["shape"])
    return weights


def write_graph(
    source: ModelSource, config: dict[str, Any], weights: dict[str, Floats], precision: str, folder: Path
) -> None:
    """Write a graph that gives an embedder's hidden states, or a reranker's logit."""
    reranks = source.task == "reranker"
    head = _head_layers(source, weights) if reranks else None
    with (folder / _WEIGHTS_FILE).open("wb") as file:
        graph = _Graph(config, weights, precision, file)
        states = graph.embeddings()
        layers = config["num_hidden_layers"]
        for index in range(layers):
            # The classifier reads only the first token, so the last layer need not compute the others.
            states = graph.layer(states, f"encoder.layer.{index}", reranks and index == layers - 1)
        if head:
            states = graph.exact_linear(graph.op("Tanh", graph.exact_linear(states, head[0])), head[1])
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT32, [1, "tokens"])
        for name in ("input_ids", "token_type_ids")
    ]
    output = helper.make_tensor_value_info(states, TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, [output], graph.tensors),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        # The onnx package's default is often newer than the installed runtime can read.
        ir_version=8,
    )
    (folder / GRAPH_FILE).write_bytes(model.SerializeToString())


def _head_layers(source: ModelSource, weights: dict[str, Floats]) -> tuple[str, str]:
    for hidden, last in (("pooler.dense", "classifier"), ("classifier.dense", "classifier.out_proj")):
        if f"{hidden}.weight" in weights and len(weights.get(f"{last}.weight", ())) == 1:
            return hidden, last
    raise ModelError(f"{source.name!r} is not a reranker. Use a cross-encoder that gives one score a pair.")


class _Graph:
    """Collects nodes and tensors. Each method returns the name of the value that it adds."""

    def __init__(
        self, config: dict[str, Any], weights: dict[str, Floats], precision: str, file: BinaryIO
    ) -> None:
        self.nodes: list[NodeProto] = []
        self.tensors: list[TensorProto] = []
        self._config = config
        self._weights = weights
        self._precision = precision
        self._file = file
        self._epsilon = float(config.get("layer_norm_eps", 1e-12))

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def embeddings(self) -> str:
        words, positions, segments = (
            self._weights[f"embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "position", "token_type")
        )
        states = self.op(
            "EmbedLayerNormalization",
            "input_ids",
            "token_type_ids",
            self._constant(words),
            self._constant(positions[first_position(self._config) :]),
            # A model with one segment type must read both halves of a pair as that type.
            self._constant(segments if len(segments) > 1 else segments.repeat(2, axis=0)),
            *self._scale_and_shift("embeddings.LayerNorm"),
            epsilon=self._epsilon,
            domain=_FUSED,
        )
        self.nodes[-1].output.append("unused_mask_index")
        return states

    def layer(self, states: str, name: str, first_token_only: bool) -> str:
        asking = (
            self.op("Gather", states, self._constant(np.array([0])), axis=1) if first_token_only else states
        )
        attended = self.op(
            "MultiHeadAttention",
            self._linear(asking, f"{name}.attention.self.query"),
            self._linear(states, f"{name}.attention.self.key"),
            self._linear(states, f"{name}.attention.self.value"),
            num_heads=self._config["num_attention_heads"],
            domain=_FUSED,
        )
        states = self._add_and_norm(attended, asking, f"{name}.attention.output")
        wide = self.op("Gelu", self._linear(states, f"{name}.intermediate.dense"), domain=_FUSED)
        return self._add_and_norm(wide, states, f"{name}.output")

    def exact_linear(self, values: str, name: str) -> str:
        product = self.op("MatMul", values, self._constant(self._weights[f"{name}.weight"].T))
        return self.op("Add", product, self._constant(self._weights[f"{name}.bias"]))

    def _linear(self, values: str, name: str) -> str:
        if self._precision == "fp32":
            return self.exact_linear(values, name)
        matrix = self._weights[f"{name}.weight"].T
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / 127
        # "uint8" holds the same integers, moved up by 128.
        zero = np.full(len(scales), 128 * (self._precision == "uint8"), self._precision)
        return self.op(
            "DynamicQuantizeMatMul",
            values,
            self._constant((np.rint(matrix / scales) + zero).astype(zero.dtype)),
            self._constant(scales.astype(np.float32)),
            self._constant(zero) if zero.any() else "",
            self._constant(self._weights[f"{name}.bias"]),
            domain=_FUSED,
        )

    def _add_and_norm(self, values: str, residual: str, name: str) -> str:
        return self.op(
            "SkipLayerNormalization",
            self._linear(values, f"{name}.dense"),
            residual,
            *self._scale_and_shift(f"{name}.LayerNorm"),
            epsilon=self._epsilon,
            domain=_FUSED,
        )

    def _scale_and_shift(self, name: str) -> list[str]:
        return [self._constant(self._weights[f"{name}.{part}"]) for part in ("weight", "bias")]

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant_{len(self.tensors)}"
        if array.nbytes < 4 * _PAGE:
            self.tensors.append(numpy_helper.from_array(array, name))
            return name
        self._file.write(bytes(-self._file.tell() % _PAGE))
        tensor = TensorProto(
            name=name,
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        place = {"location": _WEIGHTS_FILE, "offset": self._file.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._file.write(np.ascontiguousarray(array).data)
        self.tensors.append(tensor)
        return name
