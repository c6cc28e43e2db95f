"""The network as an ONNX graph in 8 bits, and back into torch for more training."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from topolocate.models.recognition.labels import GRAPH, LABELS, SORTS, VECTORS
from topolocate.models.recognition.network import LIMIT, POOLED, TaggerNetwork
from topolocate.models.recognition.tagger import DILATIONS, POOLED_AFTER, STEP, ZERO

#: Seven bits: without VNNI, x86 adds pairs of 8-bit products in 16 bits, which could overflow.
_LARGEST_WEIGHT = 63
_FUSED = "com.microsoft"  # onnxruntime's own operators


def write_graph(network: TaggerNetwork, path: Path) -> None:
    """Products are of integers on a fixed scale, so no token's result depends on other passages."""
    state, width = network.state_dict(), network.head.in_features
    nodes: list[onnx.NodeProto] = []
    constants: dict[str, np.ndarray] = {
        "step": np.array(STEP, np.float32),
        "zero": np.array(ZERO, np.uint8),
        "limit": np.array(LIMIT, np.float32),
        "ones": np.ones(width, np.float32),
        "nothing": np.full((1, width), ZERO, np.uint8),
        "sizes": np.array([len(LABELS), len(SORTS)]),
        "halves": np.array([POOLED, POOLED]),
        "last": np.array([1]),
    }

    def node(operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}_{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def split(x: str, sizes: str) -> list[str]:
        nodes.append(helper.make_node("Split", [x, sizes], [x + "a", x + "b"], axis=1))
        return [x + "a", x + "b"]

    def linear(x: str, name: str) -> str:
        matrix = state[f"{name}.weight"].cpu().numpy().T
        scale = np.abs(matrix).max(0).clip(1e-8) / _LARGEST_WEIGHT
        constants[f"{name}.weight"] = (matrix / scale).round().astype(np.int8)
        constants[f"{name}.scale"] = scale
        constants[f"{name}.bias"] = state[f"{name}.bias"].cpu().numpy()
        own = f"{name}.weight", "step", f"{name}.scale", "zero", "", f"{name}.bias"
        return node("MatMulIntegerToFloat", x, *own, domain=_FUSED)

    def normalised(x: str) -> str:
        return node("QuantizeLinear", node("LayerNormalization", x, "ones"), "step", "zero")

    def means(x: str, group: str) -> str:
        where = node("Unsqueeze", group, "last")
        sums = node("ScatterND", node("Sub", x, x), where, x, reduction="add")
        return node("Div", node("Gather", sums, group), f"{group}_count")

    x = linear("tokens", "input")
    for number, step in enumerate(DILATIONS):
        if number == POOLED_AFTER:
            told = node("Min", node("Relu", linear(normalised(x), "tell")), "limit")
            heard = map(means, split(told, "halves"), ("alike", "passage"))
            pooled = node("QuantizeLinear", node("Concat", *heard, axis=1), "step", "zero")
            x = node("Add", x, linear(pooled, "hear"))
        # Row -1 stands for a neighbour beyond the passage.
        own = node("Concat", normalised(x), "nothing", axis=0)
        windows = node("Flatten", node("Gather", own, f"window_{step}"))
        x = node("Add", x, node("Relu", linear(windows, f"layers.{number}")))
    parts = [node("Softmax", part) for part in split(linear(normalised(x), "head"), "sizes")]
    output = node("Concat", *parts, axis=1)

    value = helper.make_tensor_value_info
    inputs = [
        value("tokens", TensorProto.UINT8, ["n", network.input.in_features]),
        *(value(f"window_{step}", TensorProto.INT64, ["n", 3]) for step in sorted(set(DILATIONS))),
        *(value(name, TensorProto.INT64, ["n"]) for name in ("alike", "passage")),
        *(value(f"{name}_count", TensorProto.FLOAT, ["n", 1]) for name in ("alike", "passage")),
    ]
    weights = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    outputs = [value(output, TensorProto.FLOAT, None)]
    graph = helper.make_graph(nodes, "tagger", inputs, outputs, weights)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def frozen_vectors(folder: Path) -> torch.nn.Embedding:
    """Frozen, so that the pieces which training never meets stay in step with the rest."""
    return torch.nn.Embedding.from_pretrained(torch.tensor(np.load(folder / VECTORS)) * STEP)


def read_network(folder: Path) -> TaggerNetwork:
    stored = {t.name: numpy_helper.to_array(t) for t in onnx.load(folder / GRAPH).graph.initializer}
    vectors = frozen_vectors(folder)
    network = TaggerNetwork(vectors, vectors.embedding_dim, len(stored["ones"]))
    for name, layer in network.named_modules():
        if isinstance(layer, torch.nn.Linear):
            weight = stored[f"{name}.weight"] * stored[f"{name}.scale"]
            layer.weight.data = torch.tensor(weight.T.copy())
            layer.bias.data = torch.tensor(stored[f"{name}.bias"])
    return network
