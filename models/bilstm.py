"""The published recurrent layer: a BiLSTM with penalised tanh, max-pooled over time."""

from typing import Any

import keras
from keras import initializers, ops

from topolocate.models.losses import Tensor


@keras.saving.register_keras_serializable("topolocate")
def penalised_tanh(x: Tensor) -> Tensor:
    return ops.leaky_relu(ops.tanh(x), 0.25)


class _Cell(keras.layers.Layer):
    """One step of an LSTM whose inputs have been projected already."""

    def __init__(self, units: int, seed: int) -> None:
        super().__init__()
        self.state_size, self.output_size = [units, units], units
        self.kernel = self.add_weight((units, 4 * units), initializers.Orthogonal(seed=seed))
        self.built = True

    def call(self, projected: Tensor, states: list[Tensor], training: bool = False) -> Any:
        h, c = states
        # Penalised tanh stands for both the sigmoid and tanh, so one call does all four gates.
        i, f, g, o = ops.split(penalised_tanh(projected + ops.matmul(h, self.kernel)), 4, axis=-1)
        c = f * c + i * g
        h = o * penalised_tanh(c)
        return h, [h, c]


class _Direction(keras.layers.Layer):
    def __init__(self, width: int, units: int, seed: int) -> None:
        super().__init__()
        self.kernel = self.add_weight((width, 4 * units), initializers.GlorotUniform(seed=seed))
        self.bias = self.add_weight((4 * units,), "zeros")
        self.bias.assign(ops.repeat(ops.array([0.0, 1.0, 0.0, 0.0]), units))  # open forget gates
        self.recurrence = keras.layers.RNN(_Cell(units, seed + 1), return_sequences=True)
        self.recurrence.build((None, None, 4 * units))
        self.built = True

    def call(self, tokens: Tensor, positions: Tensor) -> Tensor:
        # One large product over the real tokens, in place of a small one in each padded step.
        projected = ops.matmul(tokens, self.kernel) + self.bias  # (tokens, 4 units)
        steps = ops.take(projected, ops.maximum(positions, 0), axis=0)  # (windows, time, 4 units)
        states = self.recurrence(steps)  # (windows, time, units)
        # Padding follows the tokens, so it cannot reach their states: only the pool needs a mask.
        padding = ops.expand_dims(ops.cast(positions < 0, states.dtype), -1)
        return ops.max(states - 1e4 * padding, axis=1)


class PooledBiLSTM(keras.layers.Layer):
    """Reads ragged windows whose `tokens` (tokens, width) lie end to end."""

    def __init__(self, width: int, units: int, seed: int) -> None:
        super().__init__()
        self.ahead = _Direction(width, units, seed)
        self.back = _Direction(width, units, seed + 2)
        self.built = True

    def call(self, tokens: Tensor, ahead: Tensor, back: Tensor) -> Tensor:
        """`ahead` and `back` (windows, time) list each window's tokens in order, then -1."""
        tokens = ops.cast(tokens, "float32")
        return ops.concatenate([self.ahead(tokens, ahead), self.back(tokens, back)], axis=-1)
