"""Small operations on columns of numbers, which stand in for loops over rows."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.intp]
Arrays = TypeVar("Arrays", bound=tuple[Any, ...])


def ranges(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """For each number in each range: which range it is in, and the number."""
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) + (starts - np.cumsum(counts) + counts)[which]


def firsts(*columns: NDArray[np.generic]) -> NDArray[np.bool_]:
    """Which rows differ from the row before."""
    first = np.zeros(len(columns[0]), bool)
    first[:1] = True
    for column in columns:
        first[1:] |= column[1:] != column[:-1]
    return first


def taken(record: Arrays, at: Any) -> Arrays:
    """Some rows of a named tuple of columns."""
    return type(record)(*(column[at] for column in record))


def stacked(*records: Arrays) -> Arrays:
    return type(records[0])(*map(np.concatenate, zip(*records, strict=True)))
