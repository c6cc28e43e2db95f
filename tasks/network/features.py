"""Stream a network's inputs from the disk. Instances are numbered on through several corpora."""

from collections.abc import Iterable, Sequence
from io import FileIO
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from topolocate.models.network.batches import Inputs, Rows, by_paragraph, pack, shuffled
from topolocate.schemas.errors import InputError
from topolocate.schemas.network import KINDS
from topolocate.tasks.io.store import read_json, read_rows, read_table
from topolocate.tasks.network.shards import Shard, open_shards, read_row_range

Span = tuple[str, int, int]


class Embedding(TypedDict):
    """An embedded corpus: its pooled features, or else its shards by kind of window."""

    instances: Path
    pooled: NotRequired[Path]
    shards: NotRequired[dict[str, dict[str, Path]]]


def find_rows(instances: Path, spans: Iterable[Span]) -> Rows:
    """The row of each (doc_id, start, end) in an instance table."""
    wanted = list(spans)
    found = dict.fromkeys(wanted, -1)
    for number, row in enumerate(read_rows(instances, ["doc_id", "start", "end"])):
        if found.get(span := (row["doc_id"], row["start"], row["end"])) == -1:
            found[span] = number
    for span, number in found.items():
        if number < 0:
            raise InputError(
                f"{instances}: has no instance for {span}. Run with --force instances."
            )
    return np.array([found[span] for span in wanted], np.int64)


class PooledFeatures:
    def __init__(self, corpora: Sequence[Embedding]) -> None:
        self.files = [corpus["pooled"] / "features.f16" for corpus in corpora]
        shapes = [read_json(corpus["pooled"] / "features.json") for corpus in corpora]
        self.width: int = max(shape["width"] for shape in shapes)
        self.firsts = np.cumsum([0, *(shape["instances"] for shape in shapes)])

    def batches(self, rows: Rows, size: int, rng: np.random.Generator) -> list[Rows]:
        return shuffled(len(rows), size, rng)

    def inputs(self, rows: Rows) -> Inputs:
        features = np.empty((len(rows), self.width), "<f2")
        corpora = self.firsts.searchsorted(rows, "right") - 1
        for corpus in np.unique(corpora):
            with FileIO(self.files[corpus]) as file:
                for at in np.flatnonzero(corpora == corpus):
                    row = rows[at] - self.firsts[corpus]
                    read_row_range(file, row, features[at : at + 1], "pool")
        return {"features": features}


class WindowFeatures:
    def __init__(self, corpora: Sequence[Embedding]) -> None:
        tables = [read_table(corpus["instances"]) for corpus in corpora]
        self.firsts = np.cumsum([0, *map(len, tables)])
        self.shards: list[Shard] = []
        # Windows are numbered on through all the shards.
        self.shard_firsts = [0]
        windows: dict[str, list[Rows]] = {kind: [] for kind in KINDS}
        for corpus, table in zip(corpora, tables, strict=True):
            for kind in KINDS:
                lists = table[f"{kind}_list"].to_numpy() + len(self.shards)
                for shard in open_shards(kind, corpus["shards"][kind]):
                    self.shards.append(shard)
                    self.shard_firsts.append(self.shard_firsts[-1] + len(shard.tokens))
                rows = table[f"{kind}_row"].to_numpy()
                windows[kind].append(np.array(self.shard_firsts)[lists] + rows)
        self.windows = {kind: np.concatenate(numbers) for kind, numbers in windows.items()}
        self.lengths = np.concatenate([shard.tokens for shard in self.shards])
        self.width = self.shards[0].width
        self.longest = {
            kind: int(self.lengths[self.windows[kind]].max(initial=1)) for kind in KINDS
        }

    def tokens(self, rows: Rows) -> int:
        """About how many tokens an epoch on these instances reads."""
        return sum(int(self.lengths[np.unique(self.windows[kind][rows])].sum()) for kind in KINDS)

    def batches(self, rows: Rows, size: int, rng: np.random.Generator) -> list[Rows]:
        paragraphs = self.windows["paragraph"][rows]
        return by_paragraph(paragraphs, self.lengths[paragraphs], size, rng)

    def read(self, window: int) -> np.ndarray:
        shard = int(np.searchsorted(self.shard_firsts, window, "right")) - 1
        return self.shards[shard].read(window - self.shard_firsts[shard]).vectors

    def inputs(self, rows: Rows) -> Inputs:
        from topolocate.models.network.bilstm import COMPILED

        inputs: Inputs = {}
        for kind in KINDS:
            distinct, window_of = np.unique(self.windows[kind][rows], return_inverse=True)
            steps = self.longest[kind] if COMPILED else None
            inputs |= pack(kind, [self.read(window) for window in distinct], window_of, steps)
        return inputs


def open_features(corpora: Sequence[Embedding]) -> PooledFeatures | WindowFeatures:
    return PooledFeatures(corpora) if "pooled" in corpora[0] else WindowFeatures(corpora)
