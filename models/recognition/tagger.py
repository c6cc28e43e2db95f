"""Run our own network over a batch of tokens, with onnxruntime."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from topolocate.models.recognition.features import COLUMN, FEATURES, FIRST_VALUES
from topolocate.models.recognition.labels import GRAPH, LABELS, PIECES, SORTS, VECTORS
from topolocate.models.recognition.passages import first_alike, passage_bounds
from topolocate.models.recognition.pieces import Speller
from topolocate.models.text.tokens import Bytes, Ints, Tokens

#: How far each layer looks to either side, and the layers before tokens hear of their passage.
DILATIONS = (1, 2, 4, 1, 2, 8, 1)
POOLED_AFTER = 4
#: A byte holds a value as this many steps from `ZERO`.
STEP, ZERO = 1 / 24, 128
_AT_ONCE = 512  # tokens, so that a layer's values stay in the processor's cache


def open_session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = (
        1  # more cores take more processes
    )
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # it would keep a plan for each length
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def _neighbours(bounds: Ints, back: Ints) -> dict[str, np.ndarray]:
    """The graph's inputs that say which tokens belong together. `bounds` begins at 0."""
    at, lengths = np.arange(bounds[-1]), np.diff(bounds)
    first, end = np.repeat(bounds[:-1], lengths), np.repeat(bounds[1:], lengths)
    inputs: dict[str, np.ndarray] = {"passage": first, "alike": at - back}
    for name, group in list(inputs.items()):
        inputs[f"{name}_count"] = np.bincount(group)[group, None].astype(np.float32)
    for step in set(DILATIONS):
        window = at[:, None] + (-step, 0, step)
        window[(window < first[:, None]) | (window >= end[:, None])] = -1
        inputs[f"window_{step}"] = window
    return inputs


class Tagger:
    def __init__(self, folder: Path) -> None:
        self._speller = Speller(folder / PIECES)
        self._vectors = np.load(folder / VECTORS, mmap_mode="r").view(np.ndarray)
        self._session = open_session(folder / GRAPH)

    def _word_vectors(self, pieces: NDArray[np.int32]) -> Bytes:
        """Of the first piece, the last and the mean of all, and room for the features."""
        vectors, size = self._vectors[pieces], self._vectors.shape[1]
        counts = (pieces > 0).sum(1, np.float32, keepdims=True).clip(min=1)
        rows = np.zeros((len(pieces), 3 * size + sum(FEATURES.values())), np.int8)
        rows[:, : 2 * size] = vectors[:, :2].reshape(len(pieces), 2 * size)
        rows[:, 2 * size : 3 * size] = (vectors.sum(1, np.int16) / counts).round()
        return rows.view(np.uint8) ^ np.uint8(ZERO)

    def probabilities(self, tokens: Tokens, features: Bytes) -> NDArray[np.float32]:
        """A row for each token, and a column for each of `LABELS` and then of `SORTS`."""
        spelling, bounds = self._speller.spell(tokens), passage_bounds(tokens)
        words, back = self._word_vectors(spelling.pieces), first_alike(tokens, bounds)
        hot = features + (FIRST_VALUES + 3 * self._vectors.shape[1]).astype(np.int16)
        hot[:, COLUMN["edges"]] += spelling.edges
        output = np.empty((len(tokens), len(LABELS) + len(SORTS)), np.float32)
        calls = np.flatnonzero(np.diff(bounds[:-1] // _AT_ONCE, prepend=-1)).tolist()
        for a, b in pairwise([*calls, len(bounds) - 1]):
            own = slice(bounds[a], bounds[b])
            rows = words[spelling.row[own]]
            np.put_along_axis(rows, hot[own], ZERO + round(2 / STEP), 1)
            inputs = _neighbours(bounds[a : b + 1] - bounds[a], back[own])
            [output[own]] = self._session.run(None, inputs | {"tokens": rows})
        return output
