"""The published recurrent layer: a BiLSTM with penalised tanh, max-pooled over time."""

from typing import Any

import keras
from keras import initializers, ops

from topolocate.models.network.losses import Tensor

#: JAX compiles a whole training step, once for each shape of its inputs.
COMPILED = keras.backend.backend() == "jax"
_UNROLL = 8 if COMPILED else 1


@keras.saving.register_keras_serializable("topolocate")
def penalised_tanh(x: Tensor) -> Tensor:
    return ops.leaky_relu(ops.tanh(x), 0.25)


def _slope(y: Tensor) -> Tensor:
    """The derivative of penalised tanh where its value is `y`."""
    return ops.where(y > 0, 1 - y * y, 0.25 - 4 * y * y)


def _previous(states: Tensor) -> Tensor:
    return ops.concatenate([ops.zeros_like(states[:1]), states[:-1]])


def _product(left: Tensor, right: Tensor, dtype: str) -> Tensor:
    return ops.cast(ops.matmul(ops.cast(left, dtype), ops.cast(right, dtype)), "float32")


def recur(projected: Tensor, kernel: Tensor, products: str = "float32") -> Tensor:
    """An LSTM's states (time, windows, units) from projected inputs (time, windows, 4 units)."""
    return ops.custom_gradient(lambda x, w: _recur(x, w, products))(projected, kernel)


def _recur(projected: Tensor, kernel: Tensor, products: str) -> Any:
    """The states, and the function that gives their gradient.

    The gradient is written out. Automatic differentiation transposes the kernel and adds to its
    gradient at every step, which for a few long windows costs several times the useful work.
    """
    units = kernel.shape[0]
    no_gates = ops.zeros_like(projected[0])
    zeros = (no_gates[:, :units], no_gates[:, :units], no_gates)

    def forward(state: Any, inputs: Tensor) -> Any:
        h, c, _ = state
        # Penalised tanh stands for both the sigmoid and tanh, so one call does all four gates.
        gates = penalised_tanh(inputs + ops.matmul(h, kernel))
        i, f, g, o = ops.split(gates, 4, axis=-1)
        c = f * c + i * g
        state = (o * penalised_tanh(c), c, gates)
        return state, state

    _, (hs, cs, all_gates) = ops.scan(forward, zeros, projected, unroll=_UNROLL)

    def gradient(*arguments: Tensor, upstream: Tensor = None) -> tuple[Tensor, Tensor]:
        upstream = arguments[0] if upstream is None else upstream  # only torch passes it by name
        transposed, cs_before = ops.transpose(kernel), _previous(cs)

        def backward(state: Any, t: Tensor) -> Any:
            dh, dc, _ = state
            gates, c, c_before = all_gates[t], cs[t], cs_before[t]
            i, f, g, o = ops.split(gates, 4, axis=-1)
            squashed = penalised_tanh(c)
            dh = dh + upstream[t]
            dc = dc + dh * o * _slope(squashed)
            dz = _slope(gates) * ops.concatenate([dc * g, dc * c_before, dc * i, dh * squashed], -1)
            state = (ops.matmul(dz, transposed), dc * f, dz)
            return state, state

        steps = ops.flip(ops.arange(ops.shape(cs)[0], dtype="int32"), 0)
        dz = ops.flip(ops.scan(backward, zeros, steps, unroll=_UNROLL)[1][2], 0)
        before = ops.transpose(ops.reshape(_previous(hs), (-1, units)))
        return dz, _product(before, ops.reshape(dz, (-1, 4 * units)), products)

    return hs, gradient


def _pool(states: Tensor, positions: Tensor) -> Tensor:
    """The highest of each window's states (time, windows, units)."""
    # Padding follows the tokens, so it cannot reach their states: only the pool needs a mask.
    padding = ops.expand_dims(ops.cast(positions < 0, states.dtype), -1)
    return ops.max(states - 1e4 * padding, axis=0)


class Direction(keras.layers.Layer):
    def __init__(self, width: int, units: int, seed: int, products: str = "float32") -> None:
        super().__init__()
        self.products = products
        self.kernel = self.add_weight((width, 4 * units), initializers.GlorotUniform(seed=seed))
        self.recurrent = self.add_weight((units, 4 * units), initializers.Orthogonal(seed=seed + 1))
        self.bias = self.add_weight((4 * units,), "zeros")
        self.bias.assign(ops.repeat(ops.array([0.0, 1.0, 0.0, 0.0]), units))  # open forget gates
        self.built = True

    def call(self, tokens: Tensor, positions: Tensor) -> Tensor:
        positions = ops.transpose(positions)  # (time, windows)
        # One large product over the real tokens, in place of a small one in each padded step.
        projected = _product(tokens, self.kernel, self.products) + self.bias  # (tokens, 4 units)
        steps = ops.take(projected, ops.maximum(positions, 0), axis=0)
        # The product makes a tensor of the variable, which a custom gradient needs.
        return _pool(recur(steps, self.recurrent * 1.0, self.products), positions)


class PooledBiLSTM(keras.layers.Layer):
    """Reads ragged windows whose `tokens` (tokens, width) lie end to end.

    `products` is the type of the matrix products that span all steps. Those of one step are too
    small to gain from bfloat16, so they stay in float32, as do the weights and the states.
    """

    def __init__(self, width: int, units: int, seed: int, products: str = "float32") -> None:
        super().__init__()
        self.ahead = Direction(width, units, seed, products)
        self.back = Direction(width, units, seed + 2, products)
        self.built = True

    def call(self, tokens: Tensor, ahead: Tensor, back: Tensor) -> Tensor:
        """`ahead` and `back` (windows, time) list each window's tokens in order, then -1."""
        tokens = ops.cast(tokens, "float32")
        if COMPILED:
            return self._both_at_once(tokens, ops.swapaxes(ops.stack([ahead, back]), 1, 2))
        return ops.concatenate([self.ahead(tokens, ahead), self.back(tokens, back)], axis=-1)

    def _both_at_once(self, tokens: Tensor, positions: Tensor) -> Tensor:
        """A GPU's time goes to starting each step, so the two directions share their steps."""

        products = self.ahead.products

        def read(arguments: Any) -> Tensor:
            order, kernel, recurrent, bias = arguments
            steps = ops.take(tokens, ops.maximum(order, 0), axis=0)
            projected = _product(steps, kernel, products) + bias
            return _pool(recur(projected, recurrent, products), order)

        weights = [
            ops.stack([a.value, b.value])
            for a, b in zip(self.ahead.weights, self.back.weights, strict=True)
        ]
        return ops.concatenate(list(ops.vectorized_map(read, (positions, *weights))), axis=-1)
