"""Names as numbers. The hash of joined or trimmed words follows from theirs, with no new string.

A key's sum is a polynomial over its letters, less spaces, modulo 2**64. Its hash is 60 bits of the
scrambled sum, then 4 that say where its spaces are. Stored indexes depend on both.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topolocate.models.text.tokens import Ints, code_points

Hashes = NDArray[np.uint64]

SPACING = np.uint64(15)
_BASE = 0x9E3779B97F4A7C15


def _powers(base: int, count: int) -> Hashes:
    factors = np.full(count, base, np.uint64)
    factors[0] = 1
    return np.cumprod(factors)


_SHIFTS = _powers(_BASE, 1024)


def joined(sums: Hashes, lengths: Ints, following: Hashes) -> Hashes:
    return sums + _SHIFTS.take(lengths, mode="clip") * following


def hashed(sums: Hashes, spaces: Ints | int = 0) -> Hashes:
    """`spaces` adds up the number of letters before each space."""
    mixed = (sums ^ (sums >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return mixed & ~SPACING | np.where(spaces, spaces % 15 + 1, 0).astype(np.uint64)


class Keys:
    """Normalised names end to end, less spaces. Each has the letters from `start` to `end`."""

    def __init__(self, keys: Sequence[str]) -> None:
        codes = code_points("\n".join([*keys, ""]))
        breaks = np.flatnonzero(codes <= ord(" "))
        before, last = breaks - np.arange(len(breaks)), codes[breaks] == ord("\n")
        self.end, self._spaces = before[last], before[~last]
        self._spaced = np.cumsum(last)[~last]
        self.start = np.concatenate([[0], self.end])[:-1]
        self.letters = codes[codes > ord(" ")]
        self._sums = np.zeros(len(self.letters) + 1, np.uint64)
        np.cumsum(self.letters * _powers(_BASE, len(self._sums))[1:], out=self._sums[1:])
        self._inverses = _powers(pow(_BASE, -1, 2**64), len(self._sums))

    def sums(self, start: Ints, end: Ints) -> Hashes:
        return (self._sums[end] - self._sums[start]) * self._inverses[start]

    def _spacings(self) -> Ints:
        before = self._spaces - self.start[self._spaced]
        return np.bincount(self._spaced, before, len(self.end)).astype(np.intp)

    def hashes(self) -> Hashes:
        return hashed(self.sums(self.start, self.end), self._spacings())

    def edited(self, cut: Ints, removed: int, *inserted: NDArray[Any]) -> Hashes:
        """For each cut, the hash of its key with letters after it removed and others put in.

        The cuts are in the last axis of the letters. One at the end of a key belongs to that key.
        """
        key = np.searchsorted(self.end, cut + removed, "left")
        start, end = self.start[key], self.end[key]
        tail = self.sums(cut + removed, end)
        for letter in reversed(inserted):
            tail = (letter.astype(np.uint64) + tail) * np.uint64(_BASE)
        moved = self._spaces.searchsorted(end) - self._spaces.searchsorted(cut, "right")
        spaces = self._spacings()[key] + moved.clip(0) * (len(inserted) - removed)
        return hashed(joined(self.sums(start, cut), cut - start, tail), spaces)

    def prefixes(self) -> Hashes:
        """The hashes of what stands before each space, and each character of an unspaced script."""
        c = self.letters
        unspaced = ((c >= 0x0E00) & (c < 0x10A0)) | (c >> 7 == 0x1780 >> 7) | (c >= 0x2E80)
        cuts = np.concatenate([self._spaces, np.flatnonzero(unspaced)])
        return hashed(self.sums(self.start[np.searchsorted(self.end, cuts, "right")], cuts))
