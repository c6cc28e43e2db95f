"""A BERT-like encoder's layers as an onnxruntime graph that multiplies in 8-bit integers."""

from typing import Any

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from transformers.modeling_outputs import BaseModelOutput

from topolocate.schemas.errors import SettingsError

#: The Hugging Face architectures whose layers are BERT's.
_MODEL_TYPES = ("bert", "roberta", "xlm-roberta")
#: Seven bits: without VNNI, x86 adds pairs of 8-bit products in 16 bits, which could overflow.
_LARGEST_WEIGHT = 63
_FUSED = "com.microsoft"  # onnxruntime's own operators


class _EncoderGraph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input is the name of another node's output, or else a constant."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                array, value = np.asarray(value), f"constant_{len(self.constants)}"
                self.constants.append(numpy_helper.from_array(array, value))
            names.append(value)
        output = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def products(self, x: str, *layers: Any) -> list[str]:
        """`x` times each linear layer's weights, with no bias.

        Each token has its own scale. With one for the tensor, as in onnxruntime's quantiser, the
        few tokens with huge values would blur the rest, and a vector would depend on its batch.
        """
        node, zero = self.node, np.uint8(128)
        lowest = node("Neg", node("ReduceMin", x, axes=[-1]))
        scale = node("Max", node("ReduceMax", x, axes=[-1]), lowest, np.float32(1e-8))
        step = np.float32(1 / 127)
        integers = node("QuantizeLinear", node("Div", x, scale), step, zero)
        products = []
        for layer in layers:
            weights = layer.weight.numpy().T
            steps = np.abs(weights).max(0).clip(1e-8) / _LARGEST_WEIGHT
            matrix = (weights / steps).round().astype(np.int8)
            inputs = integers, matrix, step, steps, zero
            product = node("MatMulIntegerToFloat", *inputs, domain=_FUSED)
            products.append(node("Mul", product, scale))
        return products

    def add_and_normalise(self, x: str, hidden: str, block: Any) -> str:
        norm, [y] = block.LayerNorm, self.products(hidden, block.dense)
        # Sum, not Add, or onnxruntime would fuse these into its slower SkipLayerNormalization.
        total = self.node("Sum", self.node("Add", y, block.dense.bias), x)
        return self.node("LayerNormalization", total, norm.weight, norm.bias, epsilon=norm.eps)

    def layer(self, x: str, layer: Any, heads: int) -> str:
        attention, widen = layer.attention.self, layer.intermediate.dense
        parts = attention.query, attention.key, attention.value
        inputs = *self.products(x, *parts), torch.cat([part.bias for part in parts])
        attended = self.node("MultiHeadAttention", *inputs, num_heads=heads, domain=_FUSED)
        x = self.add_and_normalise(x, attended, layer.attention.output)
        hidden = self.node("BiasGelu", *self.products(x, widen), widen.bias, domain=_FUSED)
        return self.add_and_normalise(x, hidden, layer.output)


class Int8Model(torch.nn.Module):
    """Stands in for the model, on the CPU. The windows of a batch must be equally long."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        config = model.config
        usual = config.model_type in _MODEL_TYPES and config.hidden_act == "gelu"
        if not usual or config.is_decoder:
            raise SettingsError(
                'precision "int8" needs an encoder with the layers of BERT or RoBERTa, which this '
                f'{config.model_type} model lacks. Use "auto".'
            )
        self.embeddings = model.requires_grad_(False).embeddings
        graph, states = _EncoderGraph(), ["embedded"]
        for layer in model.encoder.layer:
            states.append(graph.layer(states[-1], layer, config.num_attention_heads))
        shape = ["windows", "tokens", config.hidden_size]
        ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in states]
        whole = helper.make_model(
            helper.make_graph(graph.nodes, "encoder", ends[:1], ends[1:], graph.constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
            ir_version=8,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        self.session = onnxruntime.InferenceSession(
            whole.SerializeToString(), options, ["CPUExecutionProvider"]
        )

    def forward(self, input_ids: Any, **_: Any) -> BaseModelOutput:
        embedded = self.embeddings(input_ids=input_ids)
        layers = self.session.run(None, {"embedded": embedded.numpy()})
        states = (embedded, *map(torch.from_numpy, layers))
        return BaseModelOutput(last_hidden_state=states[-1], hidden_states=states)
