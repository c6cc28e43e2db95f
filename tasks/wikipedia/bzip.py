"""Decompress a bzip2 file on every core, and from any block, whether it has one stream or many.

bzip2 packs each block by itself. Blocks and stream ends begin with a 48-bit mark, at any bit.
So a block can be cut out, and given to the standard library as a stream of its own.
"""

import bz2
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

from topolocate.tasks.wikipedia.workers import in_threads

_BLOCK, _END = 0x314159265359, 0x177245385090
_READ_BYTES = 1 << 20
_HEADER_BITS = 32
#: A block holds at most 900 kB, which grow a little when they cannot be compressed.
_MAX_BLOCK_BITS = 8 * 1_200_000
#: A stream's end is the mark, a checksum, padding to a byte, and the next stream's header.
_MAX_END_BITS = 48 + 32 + 7 + _HEADER_BITS


class DamagedBlock(Exception):
    """The data at some place in the file is not bzip2."""


def blocks(path: Path, start: int = 0) -> Iterator[tuple[int, bytes]]:
    """The bit at which each block begins, and its data, from the block at `start`.

    Raises EOFError at once if the file does not end as a stream does.
    """
    size = path.stat().st_size
    if not any(80 <= 8 * size - bit <= 87 for bit in _marks(path, max(0, size - 11))):
        raise EOFError
    start = max(start, _HEADER_BITS)
    later = (bit for bit in _marks(path, start // 8) if bit > start)
    spans = pairwise(chain([start], later, [8 * size]))
    results = in_threads(partial(_decompress, path), spans)
    for span, data in results:
        if data is None:
            # Once in 2**47 bits, compressed data spells a mark by chance and splits a block.
            rest, _ = next(results, (span, None))
            _, data = _decompress(path, (span[0], rest[1]))
        if data is None:
            raise DamagedBlock(f"bad bzip2 data after byte {span[0] // 8:,}")
        if data:
            yield span[0], data


def _marks(path: Path, offset: int) -> Iterator[int]:
    """The bit of each mark, from the byte at `offset`."""
    with path.open("rb") as file:
        # Reads overlap, so that a mark which begins in one is whole in it.
        while file.seek(offset) >= 0 and (data := file.read(_READ_BYTES + 6)):
            found = (
                bit for mark in (_BLOCK, _END) for n in range(8) for bit in _find(data, mark, n)
            )
            yield from sorted(8 * offset + bit for bit in found if bit < 8 * _READ_BYTES)
            offset += _READ_BYTES


def _find(data: bytes, mark: int, shift: int) -> Iterator[int]:
    """Where `mark` begins `shift` bits into a byte."""
    whole_bytes = (mark << (8 - shift)).to_bytes(7)[1:6]
    at = 0
    while (at := data.find(whole_bytes, at + 1)) > 0:
        bits = int.from_bytes(data[at - 1 : at + 6].ljust(7, b"\0"))
        if (bits >> (8 - shift)) & (2**48 - 1) == mark:
            yield 8 * (at - 1) + shift


def _decompress(path: Path, span: tuple[int, int]) -> tuple[tuple[int, int], bytes | None]:
    """The data between two marks, or None if they do not bound a block or a stream's end."""
    start, end = span
    length = end - start
    if not 80 <= length <= _MAX_BLOCK_BITS:
        return span, None
    with path.open("rb") as file:
        file.seek(start // 8)
        packed = file.read((end + 7) // 8 - start // 8)
    bits = (int.from_bytes(packed) >> (-end % 8)) & ((1 << length) - 1)
    if bits >> (length - 48) == _END:
        return span, b"" if length <= _MAX_END_BITS else None
    # The checksum of a stream of one block is that block's, which follows its mark.
    checksum = (bits >> (length - 80)) & (2**32 - 1)
    stream = ((bits << 80) | (_END << 32) | checksum) << (-length % 8)
    try:
        return span, bz2.decompress(b"BZh9" + stream.to_bytes((length + 87) // 8))
    except (OSError, ValueError):
        return span, None
