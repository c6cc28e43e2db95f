"""The network as an ONNX graph with 8-bit weights, and back into torch for more training."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from topolocate.models.recognition.features import FEATURES
from topolocate.models.recognition.network import EPSILON, HEAD_WIDTH, TaggerNetwork

#: Seven bits: without VNNI, x86 adds pairs of 8-bit products in 16 bits, which could overflow.
_LARGEST_WEIGHT = 63
_FUSED = "com.microsoft"  # onnxruntime's own operators


def write_graph(network: TaggerNetwork, path: Path) -> None:
    """It takes one passage a call, so that no other text's values set the scale of its sums."""
    weights = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    nodes: list[onnx.NodeProto] = []

    def node(operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}_{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def linear(x: str, name: str) -> str:
        matrix = weights[f"{name}.weight"].T
        scale = np.abs(matrix).max(0).clip(1e-8) / _LARGEST_WEIGHT
        weights[f"{name}.weight"] = (matrix / scale).round().astype(np.int8)
        weights[f"{name}.scale"] = scale
        own = f"{name}.weight", f"{name}.scale", "", f"{name}.bias"
        return node("DynamicQuantizeMatMul", x, *own, domain=_FUSED)

    def add_norm(x: str, y: str, name: str) -> str:
        own = f"{name}.weight", f"{name}.bias"
        # The fused SkipLayerNormalization takes five times as long.
        return node("LayerNormalization", node("Add", x, y), *own, epsilon=EPSILON)

    weights |= {"zero": np.array([0]), "two": np.array([2])}
    x = node("Cast", node("Gather", "pieces", "ids"), to=TensorProto.FLOAT)
    x = node("Mul", x, node("Gather", "piece_scales", "ids"))
    x = node("Add", x, node("Slice", "positions", "zero", node("Shape", "ids", start=1)))
    seen = node("ReduceSum", node("Gather", "features", "feature_ids"), "two", keepdims=0)
    x = add_norm(x, seen, "norm")
    heads = weights["pieces"].shape[1] // HEAD_WIDTH
    for name in (f"layers.{number}" for number in range(len(network.layers))):
        qkv = [f"{name}.{part}" for part in "qkv"]
        nodes.append(helper.make_node("Split", [linear(x, f"{name}.qkv")], qkv, axis=2))
        attended = node("MultiHeadAttention", *qkv, num_heads=heads, domain=_FUSED)
        x = add_norm(x, linear(attended, f"{name}.mix"), f"{name}.norm1")
        hidden = node("FastGelu", linear(x, f"{name}.up"), domain=_FUSED)
        x = add_norm(x, linear(hidden, f"{name}.down"), f"{name}.norm2")
    weights["head.weight"] = weights["head.weight"].T
    output = node("Softmax", node("Add", node("MatMul", x, "head.weight"), "head.bias"))
    graph = helper.make_graph(
        nodes,
        "recogniser",
        [
            helper.make_tensor_value_info("ids", TensorProto.INT64, [1, "n"]),
            helper.make_tensor_value_info(
                "feature_ids", TensorProto.INT64, [1, "n", len(FEATURES)]
            ),
        ],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def read_graph(path: Path) -> TaggerNetwork:
    weights = {t.name: numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}
    layers = sum(name.endswith("qkv.weight") for name in weights)
    vocabulary, width = weights["pieces"].shape
    network = TaggerNetwork(vocabulary, width, layers)
    weights["head.weight"] = weights["head.weight"].T
    for name in [name.removesuffix(".scale") for name in weights if name.endswith(".scale")]:
        weights[f"{name}.weight"] = (weights[f"{name}.weight"] * weights[f"{name}.scale"]).T
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})
    return network
