"""What every frozen encoder can do, and how windows are batched for it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from topolocate.models.encoders.windows import Offsets
from topolocate.schemas.errors import ModelError

log = logging.getLogger("topolocate")

_FLOAT16_MAX = float(np.finfo(np.float16).max)


class Embedded(NamedTuple):
    """A window's tokens. Special tokens, such as [CLS], have the offsets (0, 0)."""

    vectors: NDArray[np.float16]  # (tokens, width), never empty
    offsets: Offsets


class Tokeniser(Protocol):
    """The light half of an encoder: enough to cut windows and to foresee the work."""

    special_tokens: int  # added to each window
    max_tokens: int  # in a window, with the special ones
    flops_per_token: float

    def offsets(self, text: str) -> Offsets: ...


class Encoder(Protocol):
    width: int

    def embed(self, texts: Sequence[str]) -> Iterator[tuple[int, Embedded]]:
        """Each text's index and vectors, in any order."""
        ...


def to_embedded(vectors: NDArray[np.float32], offsets: Offsets) -> Embedded:
    """Round to float16. A window with no tokens gets one of zeros."""
    if not len(vectors):
        return Embedded(np.zeros((1, vectors.shape[1]), np.float16), np.zeros((1, 2), np.int32))
    import torch

    # Torch converts with vector instructions, many times faster than numpy.
    rounded = torch.from_numpy(vectors).clamp(-_FLOAT16_MAX, _FLOAT16_MAX).half().numpy()
    return Embedded(rounded, offsets)


def is_out_of_memory(error: BaseException) -> bool:
    """Whether torch, TensorFlow or JAX ran out of device memory, without importing them."""
    name = type(error).__name__
    return name in ("OutOfMemoryError", "ResourceExhaustedError") or (
        isinstance(error, RuntimeError) and str(error).startswith("RESOURCE_EXHAUSTED")
    )


def run_sorted(
    lengths: Sequence[int],
    batch_tokens: int,
    forward: Callable[[list[int]], Sequence[NDArray[np.float32]]],
    padding: float = 0.25,
) -> Iterator[tuple[int, NDArray[np.float32]]]:
    """Call `forward` on batches of indices of like length, halving them if memory runs out.

    `padding` is the share by which a window may be shorter than the longest of its batch.
    """
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    done = 0
    while done < len(order):
        longest = max(lengths[order[done]], 1)
        batch = order[done : done + max(batch_tokens // longest, 1)]
        shortest = (1 - padding) * longest
        batch = batch[:1] + [index for index in batch[1:] if lengths[index] >= shortest]
        try:
            outputs = forward(batch)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            if len(batch) == 1:
                raise ModelError(
                    f"The GPU has no memory for one window of {longest} tokens. "
                    "Choose a smaller `encoder` or `paragraph_tokens`, or free the GPU."
                ) from error
            batch_tokens = len(batch) // 2 * longest
            log.warning("Out of GPU memory: embedding %d tokens at a time.", batch_tokens)
            continue
        yield from zip(batch, outputs, strict=True)
        done += len(batch)
