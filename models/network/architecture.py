"""The networks: Cardoso et al.'s and the pooled one, with the same heads and joint loss.

Only `keras.ops` is used, so any Keras backend runs them.
"""

from collections.abc import Mapping

import keras
import numpy as np
from keras import initializers, layers, ops

from topolocate.models.geo.geodesy import Floats
from topolocate.models.network import losses
from topolocate.models.network.bilstm import COMPILED, PooledBiLSTM
from topolocate.models.network.cells import Cells
from topolocate.models.network.losses import Tensor
from topolocate.schemas.network import KINDS, NetworkSettings


def _dense(inputs: int, outputs: int, seed: int, activation: str | None = None) -> layers.Dense:
    layer = layers.Dense(outputs, activation, kernel_initializer=initializers.GlorotUniform(seed))
    layer.build((None, inputs))
    return layer


class Recurrent(layers.Layer):
    """The published body: a BiLSTM on each of the three inputs."""

    def __init__(
        self, width: int, settings: NetworkSettings, seed: int, products: str = "float32"
    ) -> None:
        super().__init__()
        self.readers = [
            PooledBiLSTM(width, settings.units, seed + 4 * n, products) for n in range(3)
        ]
        self.width = 6 * settings.units
        self.built = True

    def call(self, inputs: Mapping[str, Tensor]) -> Tensor:
        summaries = []
        for kind, read in zip(KINDS, self.readers, strict=True):
            # Each distinct window of the batch is read once, then handed to its instances.
            windows = read(*(inputs[f"{kind}_{part}"] for part in ("tokens", "ahead", "back")))
            summaries.append(ops.take(windows, inputs[f"{kind}_window"], axis=0))
        return ops.concatenate(summaries, axis=-1)  # (batch, 6 units)


class Pooled(layers.Layer):
    """The body of `fast`: one hidden layer over pooled vectors."""

    def __init__(self, width: int, settings: NetworkSettings, seed: int) -> None:
        super().__init__()
        self.drop = layers.Dropout(settings.dropout, seed=seed)
        self.hidden = _dense(width, settings.units, seed + 1, "relu")
        self.width = settings.units
        self.built = True

    def call(self, inputs: Mapping[str, Tensor], training: bool = False) -> Tensor:
        features = ops.cast(inputs["features"], "float32")
        return self.hidden(self.drop(features, training=training))  # (batch, units)


class Network(keras.Model):
    def __init__(
        self,
        width: int,
        cells: Cells,
        settings: NetworkSettings,
        properties: Floats | None = None,
        products: str = "float32",
    ) -> None:
        """`properties` (properties, cells) holds each cell's scaled values, with NaN for nodata.

        `products` is the type of a BiLSTM's large matrix products.
        """
        super().__init__(autocast=False)
        # Every seed is explicit, so nothing else in the process changes a training.
        seed = int(np.random.default_rng(settings.seed).integers(2**30))
        self.body = (
            Recurrent(width, settings, seed, products)
            if settings.architecture == "bilstm"
            else Pooled(width, settings, seed)
        )
        self.drop = layers.Dropout(settings.dropout, seed=seed + 20)
        self.ancestors = cells.ancestors(settings.levels)
        self.heads = [
            _dense(self.body.width, int(classes.max()) + 1, seed + 21 + level)
            for level, classes in enumerate(self.ancestors)
        ]
        self.centroids = cells.vectors.astype("float32")  # (cells, 3)
        self.columns = np.asarray([] if properties is None else properties, "float32")
        self.built = True

        terms = {
            "cell": (losses.cross_entropy, settings.cell_weight),
            "point": (losses.great_circle_km, settings.distance_weight),
        }
        for number in range(len(self.columns)):
            terms[f"property_{number}"] = (losses.absolute_error, settings.property_weight)
        self.compile(
            optimizer=keras.optimizers.Adam(settings.learning_rate),
            loss={name: loss for name, (loss, _) in terms.items()},
            loss_weights={name: weight for name, (_, weight) in terms.items()},
            jit_compile=COMPILED,  # elsewhere XLA would compile again for each length of window
        )

    def call(self, inputs: Mapping[str, Tensor], training: bool = False) -> dict[str, Tensor]:
        hidden = self.drop(self.body(inputs), training=training)
        logits = self.heads[0](hidden)  # (batch, cells)
        for head, classes in zip(self.heads[1:], self.ancestors[1:], strict=True):
            logits += ops.take(head(hidden), classes, axis=1)  # neighbours share evidence
        outputs = {"cell": logits, "point": losses.interpolate(logits, self.centroids)}
        for number, column in enumerate(self.columns):
            nodata = np.where(np.isnan(column), -1e9, 0).astype("float32")
            values = np.nan_to_num(column)[:, None]
            outputs[f"property_{number}"] = losses.interpolate(ops.add(logits, nodata), values)
        return outputs

    def probabilities(self, inputs: Mapping[str, np.ndarray]) -> Floats:
        logits = np.asarray(self.predict_on_batch(inputs)["cell"], float)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
