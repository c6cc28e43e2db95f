"""Ragged float16 shards: the vectors of one list of windows, end to end with no padding."""

from collections.abc import Iterable, Mapping
from io import FileIO
from pathlib import Path

import numpy as np

from topolocate.models.encoders.encoder import Embedded
from topolocate.schemas.errors import InputError
from topolocate.schemas.network import SHARD
from topolocate.tasks.io.store import read_json, read_table, write_json, write_table


def write_shard(
    out: Path, windows: int, width: int, embedded: Iterable[tuple[int, Embedded]]
) -> None:
    first, tokens = np.zeros(windows, np.int64), np.zeros(windows, np.int64)
    total = 0
    with (out / "vectors.f16").open("wb") as vectors, (out / "offsets.i32").open("wb") as offsets:
        for row, window in embedded:
            vectors.write(window.vectors.astype("<f2", copy=False).tobytes())
            offsets.write(window.offsets.astype("<i4", copy=False).tobytes())
            first[row], tokens[row] = total, len(window.vectors)
            total += len(window.vectors)
    write_table(out / "index.parquet", SHARD, {"first": first, "tokens": tokens})
    write_json(out / "shard.json", {"width": width, "windows": windows, "tokens": total})


def read_row_range(file: FileIO, first: int, rows: np.ndarray, stage: str) -> np.ndarray:
    """Fill `rows` from a file of such rows, starting at its row `first`."""
    # Read, not mapped: a fault maps its neighbours too, and all count as the process's memory.
    file.seek(first * rows[0].nbytes)
    if file.readinto(rows.data) != rows.nbytes:
        raise InputError(f"{file.name}: cut short. Run with --force {stage}.")
    return rows


class Shard:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.width: int = read_json(folder / "shard.json")["width"]
        index = read_table(folder / "index.parquet")
        self.first, self.tokens = index["first"].to_numpy(), index["tokens"].to_numpy()

    def read(self, row: int) -> Embedded:
        def window(name: str, dtype: str, width: int) -> np.ndarray:
            values = np.empty((self.tokens[row], width), dtype)
            with FileIO(self.folder / name) as file:
                return read_row_range(file, self.first[row], values, "embed")

        return Embedded(window("vectors.f16", "<f2", self.width), window("offsets.i32", "<i4", 2))


def list_name(kind: str, number: int) -> str:
    return f"{kind}-{number:04d}"


def open_shards(kind: str, folders: Mapping[str, Path]) -> list[Shard]:
    """The shards of one kind of window, in the order of their lists."""
    return [Shard(folders[list_name(kind, number)]) for number in range(len(folders))]
