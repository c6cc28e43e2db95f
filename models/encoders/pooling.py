"""The features of `fast`: six mean vectors for each toponym of a document."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from topolocate.models.encoders.encoder import Embedded

#: The scale of each vector. With equal scales a network learns its training documents by heart
#: from their context, before it learns the names.
BLOCKS = {"name": 2, "span": 1, "document": 1, "names": 1, "previous": 0.5, "next": 0.5}

#: A paragraph, and for each toponym that reads it: its number, start and end in the paragraph.
Paragraph = tuple[Embedded, Sequence[tuple[int, int, int]]]


def pool_document(
    names: Sequence[Embedded], paragraphs: Iterable[Paragraph]
) -> NDArray[np.float16]:
    """(toponyms, 6 × width), from each toponym's mention window and the document's paragraphs."""
    name = _unit(np.stack([window.vectors.mean(axis=0, dtype=np.float32) for window in names]))
    span, document = np.zeros_like(name), np.zeros_like(name[0])
    for (vectors, offsets), toponyms in paragraphs:
        document += vectors.sum(axis=0, dtype=np.float32)
        for number, start, end in toponyms:
            inside = (offsets[:, 0] < end) & (offsets[:, 1] > start)
            span[number] = vectors[inside].sum(axis=0, dtype=np.float32)
    edge = np.zeros_like(name[:1])
    blocks = (
        name,
        _unit(span),
        _unit(document),
        _unit(name.sum(axis=0)),
        np.concatenate([edge, name[:-1]]),
        np.concatenate([name[1:], edge]),
    )
    scaled = (block * scale for block, scale in zip(blocks, BLOCKS.values(), strict=True))
    return np.concatenate(np.broadcast_arrays(*scaled), axis=1).astype(np.float16)


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Scale to a root mean square of 1, so that one learning rate suits every encoder."""
    return vectors / np.sqrt(np.mean(vectors**2, axis=-1, keepdims=True) + 1e-12)
