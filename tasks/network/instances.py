"""Cut a corpus into instances, and list the distinct windows that they read."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from topolocate.models.encoders.windows import cut_windows, overlap
from topolocate.schemas.network import INSTANCES, WINDOWS, WindowSettings
from topolocate.tasks.engine.estimate import warn_if_slow
from topolocate.tasks.engine.progress import progress
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.store import read_documents, read_table, write_rows, write_table
from topolocate.tasks.network.encoders import load_tokeniser
from topolocate.tasks.network.shards import list_name

#: A list holds about half a minute of work for two cores: the most that a killed run loses.
LIST_FLOPS = 4e12
LIST_TOKENS = 200_000


class _Lists:
    """Writes the distinct windows of one kind in reading order, so appending keeps old lists."""

    def __init__(self, out: Path, kind: str, capacity: float) -> None:
        self.out, self.kind, self.capacity = out, kind, capacity
        self.places: dict[bytes, tuple[int, int]] = {}
        self.texts: list[str] = []
        self.number = self.tokens = self.total_tokens = 0

    def add(self, text: str, tokens: int) -> tuple[int, int]:
        """The list and the row that hold this text."""
        digest = hashlib.blake2b(text.encode(), digest_size=16).digest()
        if digest not in self.places:
            if self.tokens + tokens > self.capacity:
                self.flush()
            self.places[digest] = (self.number, len(self.texts))
            self.texts.append(text)
            self.tokens += tokens
            self.total_tokens += tokens
        return self.places[digest]

    def flush(self) -> None:
        if self.texts:
            path = self.out / f"{list_name(self.kind, self.number)}.parquet"
            write_table(path, WINDOWS, {"text": self.texts})
            self.number, self.texts, self.tokens = self.number + 1, [], 0


@step("instances")
def cut_instances(
    out: Path, *, corpus: Path, encoder: str | Path, kinds: list[str], settings: WindowSettings
) -> None:
    """Write instances.parquet, and lists such as paragraph-0000.parquet. No label is read."""
    tokeniser = load_tokeniser(encoder)
    size = min(settings.paragraph_tokens, tokeniser.max_tokens) - tokeniser.special_tokens
    capacity = min(LIST_TOKENS, LIST_FLOPS / tokeniser.flops_per_token)
    lists = {kind: _Lists(out, kind, capacity) for kind in kinds}

    def instances() -> Iterator[dict[str, Any]]:
        count = len(read_table(corpus / "documents.parquet", ["doc_id"]))
        for document in progress("instances", read_documents(corpus), total=count, unit="document"):
            if not (toponyms := document.toponyms):
                continue
            text = document.text
            tokens = np.asfortranarray(tokeniser.offsets(text))  # its columns are searched
            rows = [{"doc_id": document.id, "start": t.start, "end": t.end} for t in toponyms]
            for kind in kinds:
                windows = cut_windows(kind, text, toponyms, tokens, size, settings)
                for row, (start, end) in zip(rows, windows, strict=True):
                    first, last = overlap(tokens, start, end)
                    place = lists[kind].add(
                        text[start:end], last - first + tokeniser.special_tokens
                    )
                    row[f"{kind}_list"], row[f"{kind}_row"] = place
                    if kind == "paragraph":
                        row["paragraph_start"] = start
            yield from rows

    write_rows(out / "instances.parquet", INSTANCES, instances())
    for windows in lists.values():
        windows.flush()
    total = sum(windows.total_tokens for windows in lists.values())
    warn_if_slow(
        f"Embedding {total:,} tokens",
        total * tokeniser.flops_per_token,
        "A GPU or a smaller `encoder` is faster. A stopped run keeps its finished shards.",
    )
