"""Named columns whose rows come in runs, one run for each name or referent."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topolocate.schemas.errors import ModelError

Ints = NDArray[np.intp]
Array = NDArray[Any]
_PAIRS = 50_000  # at a time, which bounds memory and keeps the arrays in the processor's cache


class Arrays(dict[str, Array]):
    def __missing__(self, name: str) -> Array:
        raise ModelError(
            f"the model uses the feature {name!r}, which this topolocate does not have. "
            "Upgrade topolocate, or train the model again."
        )

    def take(self, rows: Array) -> "Arrays":
        return Arrays({name: values[rows] for name, values in self.items()})


def stack(*parts: Mapping[str, Array]) -> Arrays:
    """One below the other. A column that a part lacks is 0 there."""
    types = {name: values.dtype for part in parts[::-1] for name, values in part.items()}
    zeros = [np.zeros(len(next(iter(part.values()))), bool) for part in parts]
    return Arrays(
        {
            name: np.concatenate([p.get(name, z) for p, z in zip(parts, zeros, strict=True)])
            for name in types
        }
    )


def spans(starts: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """Which range, and its members: starts 5 and 0 with sizes 2 and 1 give 0, 0, 1 and 5, 6, 0."""
    which = np.repeat(np.arange(len(sizes)), sizes)
    return which, np.arange(len(which)) + (starts - (np.cumsum(sizes) - sizes))[which]


def matching(wanted: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """The positions of every two that are equal. `keys` are sorted."""
    first = np.searchsorted(keys, wanted)
    return spans(first, np.searchsorted(keys, wanted, "right") - first)


def runs(*keys: Ints) -> Ints:
    """Where each run of equal keys starts."""
    changed = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return np.flatnonzero(np.concatenate([[len(keys[0]) > 0], changed]))


def highest(at: Ints, values: Array, count: int) -> Array:
    """For each of `count` places, the highest of the values that are put there, or 0."""
    found = np.zeros(count, np.float32)
    np.maximum.at(found, at, values.astype(np.float32))
    return found


def pairs(passage: Ints, name: Ints, rows: Ints, others: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Each of `rows` with each of `others` in its passage that belongs to another name."""
    bounds = np.searchsorted(passage[others], np.arange(passage[-1] + 2))
    first, sizes = bounds[passage[rows]], np.diff(bounds)[passage[rows]]
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _PAIRS)) + 1
    for part in np.split(np.arange(len(rows)), cuts):
        which, members = spans(first[part], sizes[part])
        i, j = rows[part][which], others[members]
        different = name[i] != name[j]
        if different.any():
            yield i[different], j[different]


class Runs:
    """`owner` rises from 0 and skips none. The methods give a value for each row, unless told."""

    def __init__(self, columns: Mapping[str, Array], owner: Ints) -> None:
        self.columns, self.owner, self.starts = Arrays(columns), owner, runs(owner)
        self.sizes = np.diff(self.starts, append=len(owner))

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __len__(self) -> int:
        return len(self.owner)

    def of(self, owners: Ints) -> tuple[Ints, Ints]:
        """All the rows of each of these owners, as `spans` gives them."""
        return spans(self.starts[owners], self.sizes[owners])

    def take(self, rows: Array) -> "Runs":
        return Runs(self.columns.take(rows), self.owner[rows])

    def joined(self, columns: Mapping[str, Array], owner: Ints) -> "Runs":
        """With more rows, each at the end of its owner's run."""
        owner = np.concatenate([self.owner, owner])
        order = np.argsort(owner, kind="stable")
        return Runs(stack(self.columns, columns).take(order), owner[order])

    def total(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts)[self.owner]

    def top(self, values: Array) -> Array:
        return np.maximum.reduceat(values, self.starts)[self.owner]

    def best(self, values: Array) -> Ints:
        """For each owner, its first row with the highest value."""
        at = np.where(values >= self.top(values), np.arange(len(values)), len(values))
        return np.minimum.reduceat(at, self.starts)

    def ranks(self, values: Array) -> Ints:
        """0 for the highest of each run, 1 for the next, and so on."""
        found = np.empty(len(self), np.intp)
        found[np.lexsort((-values, self.owner))] = np.arange(len(self)) - self.starts[self.owner]
        return found

    def softmax(self, scores: Array) -> Array:
        odds = np.exp(scores.astype(float) - np.maximum(self.top(scores), -1e9))
        return odds / np.maximum(self.total(odds), 1e-300)
