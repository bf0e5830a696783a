"""Build DINOv2-small (Oquab et al. 2023) as an ONNX graph from its published weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from scenedex_workers.arrays import Array
from scenedex_workers.vision.backbone import PATCH, WIDTH

LAYERS, HEADS = 12, 6
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
# Seven bits cannot saturate on processors without VNNI, so one graph serves every worker.
WEIGHT_RANGE = 64
FUSED = "com.microsoft"


class _Graph:
    def __init__(self, weights: Mapping[str, Array], precision: str) -> None:
        self.weights, self.precision = weights, precision
        self.dtype = np.float16 if precision == "fp16" else np.float32
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, values: Array) -> str:
        name = f"c{len(self.constants)}"
        values = values.astype(self.dtype) if values.dtype.kind == "f" else values
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def serialise(self, inputs: list[Any], outputs: list[Any]) -> bytes:
        graph = helper.make_graph(self.nodes, "dinov2-small", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())

    def linear(self, x: str, matrix: Array, bias: Array) -> str:
        """x @ matrix + bias, with a scale for each output channel when quantised."""
        if self.precision != "int8":
            return self.node("Add", self.node("MatMul", x, self.constant(matrix)), self.constant(bias))
        scale = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / WEIGHT_RANGE
        codes = self.constant(np.rint(matrix / scale).astype(np.int8))
        inputs = (x, codes, self.constant(scale), "", self.constant(bias))
        return self.node("DynamicQuantizeMatMul", *inputs, domain=FUSED)

    def pair(self, name: str) -> tuple[Array, Array]:
        return self.weights[f"{name}.weight"].T, self.weights[f"{name}.bias"]

    def norm(self, x: str, name: str) -> str:
        return self.node("LayerNormalization", x, *map(self.constant, self.pair(name)), epsilon=1e-6)

    def residual(self, x: str, branch: str, name: str, scale_name: str) -> str:
        """Add a branch's last linear layer, with LayerScale folded into it."""
        (matrix, bias), scale = self.pair(name), self.weights[f"{scale_name}.lambda1"]
        return self.node("Add", x, self.linear(branch, matrix * scale, bias * scale))

    def layer(self, x: str, name: str) -> str:
        normed = self.norm(x, f"{name}.norm1")
        parts = [self.pair(f"{name}.attention.attention.{part}") for part in ("query", "key", "value")]
        projected = [self.linear(normed, *part) for part in parts]
        attended = self.node("MultiHeadAttention", *projected, num_heads=HEADS, domain=FUSED)
        x = self.residual(x, attended, f"{name}.attention.output.dense", f"{name}.layer_scale1")
        hidden = self.linear(self.norm(x, f"{name}.norm2"), *self.pair(f"{name}.mlp.fc1"))
        hidden = self.node("FastGelu", hidden, domain=FUSED)
        return self.residual(x, hidden, f"{name}.mlp.fc2", f"{name}.layer_scale2")


def empty_graph() -> bytes:
    """A graph without weights, to try a device with."""
    graph = _Graph({}, "fp32")
    ends = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in ("x", graph.node("Relu", "x"))
    ]
    return graph.serialise(ends[:1], ends[1:])


def build_backbone(weights: Mapping[str, Array], precision: str) -> dict[str, Array]:
    """The arrays that `Backbone` is made from. `precision` is int8, fp16 or fp32.

    The graph takes (B, 1 + patches, 588) bytes, of which row 0 is zero and stands for the class
    token, and (1 + patches, 384) offsets that hold positions, biases and that token.
    """
    graph = _Graph(weights, precision)
    element = helper.np_dtype_to_tensor_dtype(np.dtype(graph.dtype))
    kernel = weights["embeddings.patch_embeddings.projection.weight"].transpose(2, 3, 1, 0)
    matrix = (kernel / (255 * DEVIATION)[:, None]).reshape(-1, WIDTH)
    bias = weights["embeddings.patch_embeddings.projection.bias"]
    bias = bias - np.einsum("yxcd,c->d", kernel, MEAN / DEVIATION)
    x = graph.node("MatMul", graph.node("Cast", "patches", to=element), graph.constant(matrix))
    x = graph.node("Add", x, graph.node("Cast", "offsets", to=element))
    for number in range(LAYERS):
        x = graph.layer(x, f"encoder.layer.{number}")
    output = graph.node("Cast", graph.norm(x, "layernorm"), to=TensorProto.FLOAT)
    inputs = [
        helper.make_tensor_value_info("patches", TensorProto.UINT8, ["batch", "tokens", 3 * PATCH**2]),
        helper.make_tensor_value_info("offsets", TensorProto.FLOAT, ["tokens", WIDTH]),
    ]
    outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["batch", "tokens", WIDTH])]
    positions = weights["embeddings.position_embeddings"][0]
    side = round((len(positions) - 1) ** 0.5)
    return {
        "graph": np.frombuffer(graph.serialise(inputs, outputs), np.uint8),
        "positions": (positions[1:] + bias).reshape(side, side, WIDTH).astype(np.float32),
        "class_token": positions[:1] + weights["embeddings.cls_token"][0],
    }
