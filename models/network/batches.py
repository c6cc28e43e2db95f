"""Which instances go in a batch together, and how ragged windows are laid out in one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]
Inputs = dict[str, np.ndarray]

#: Paragraphs are sorted by length among this many, so batches still differ between epochs.
BUCKET = 512


def shuffled(count: int, size: int, rng: np.random.Generator) -> list[Rows]:
    """Batches of one size, which Keras traces once. The last is filled from the first."""
    size = min(size, count)
    return list(np.resize(rng.permutation(count), (-(-count // size), size)))


def by_paragraph(
    paragraphs: Rows, lengths: Rows, size: int, rng: np.random.Generator
) -> list[Rows]:
    """Batches that keep a paragraph's instances together, and paragraphs of like length."""
    distinct, paragraph = np.unique(paragraphs, return_inverse=True)
    rank = rng.permutation(len(distinct))[paragraph]
    order = np.lexsort((rank, lengths, rank // BUCKET))
    batches = np.split(order, range(size, len(order), size))
    return [batches[index] for index in rng.permutation(len(batches))]


def pack(
    kind: str, windows: Sequence[NDArray[np.float16]], window_of: Rows, steps: int | None = None
) -> Inputs:
    """A BiLSTM's inputs, from the distinct windows of a batch and each instance's among them.

    With `steps`, the length of the longest window there is, batches are padded to few shapes.
    """
    lengths = np.array([len(window) for window in windows])[:, None]
    if steps:
        half = -(-steps * len(window_of) // 2)
        windows = [*windows, np.zeros((-lengths.sum() % half, windows[0].shape[1]), np.float16)]
        lengths = np.pad(lengths, ((0, len(window_of) - len(lengths)), (0, 0)))
    ends = np.cumsum(lengths)[:, None]
    time = np.arange(steps or lengths.max())
    return {
        f"{kind}_tokens": np.concatenate(windows),
        f"{kind}_ahead": np.where(time < lengths, ends - lengths + time, -1).astype("int32"),
        f"{kind}_back": np.where(time < lengths, ends - 1 - time, -1).astype("int32"),
        f"{kind}_window": window_of.astype("int32"),
    }
