"""Write a long step's output in shards, so that a killed run goes on from the last whole one."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from topolocate.tasks.io.store import Row, read_json, write_json

#: Each batch is made from about 2 MB of input.
BATCHES_PER_SHARD = 128
#: One reader feeds the workers, and cannot keep more than these busy.
MAX_WORKERS = 16


def worker_count() -> int:
    from joblib import cpu_count  # knows of container quotas, and of LOKY_MAX_CPU_COUNT

    return min(cpu_count(), MAX_WORKERS)


@dataclass(frozen=True)
class Batch:
    rows: dict[str, list[Row]]  # by the name of their shards
    counts: Counter[str]
    position: list[int]  # where the next batch begins in the input


class Shards:
    """Fills `out` with <name>-00000.parquet and so on, and with counts.json."""

    def __init__(self, out: Path, schemas: dict[str, pa.Schema]) -> None:
        self._out, self._schemas = out, schemas
        self._checkpoint = out / "checkpoint.json"
        self._done = 0
        self._counts: Counter[str] = Counter()
        self._sizes: dict[str, int] = {}
        #: Where to go on reading, or None at the start.
        self.position: list[int] | None = None
        if self._checkpoint.exists():
            self._resume(read_json(self._checkpoint))

    def _resume(self, saved: dict[str, Any]) -> None:
        sizes = {path.name: path.stat().st_size for path in self._out.iterdir()}
        if saved["sizes"].items() <= sizes.items():
            self._done, self._sizes = saved["done"], saved["sizes"]
            self._counts, self.position = Counter(saved["counts"]), saved["position"]

    def write(self, batches: Iterable[Batch]) -> None:
        batches = iter(batches)
        for first in batches:
            self._write_shard(first, islice(batches, BATCHES_PER_SHARD - 1))
        write_counts(self._out, self._counts)
        self._checkpoint.unlink(missing_ok=True)

    def _write_shard(self, first: Batch, rest: Iterable[Batch]) -> None:
        paths = {name: self._out / f"{name}-{self._done:05}.parquet" for name in self._schemas}
        with ExitStack() as stack:
            writers = {
                name: stack.enter_context(pq.ParquetWriter(paths[name], schema, compression="zstd"))
                for name, schema in self._schemas.items()
            }
            for batch in chain([first], rest):
                for name, rows in batch.rows.items():
                    if rows:
                        writers[name].write_table(pa.Table.from_pylist(rows, self._schemas[name]))
                self._counts += batch.counts
                self.position = batch.position
        self._done += 1
        self._sizes |= {path.name: path.stat().st_size for path in paths.values()}
        saved = {"done": self._done, "sizes": self._sizes, "counts": self._counts}
        draft = self._checkpoint.with_suffix(".part")
        write_json(draft, saved | {"position": self.position})
        draft.replace(self._checkpoint)


def shard_files(folder: Path, name: str) -> list[Path]:
    return sorted(folder.glob(f"{name}-*.parquet"))


def write_counts(folder: Path, counts: Mapping[str, int]) -> None:
    write_json(folder / "counts.json", {"counts": {k: n for k, n in sorted(counts.items()) if n}})


def read_counts(folder: Path) -> Counter[str]:
    return Counter(read_json(folder / "counts.json")["counts"])
