"""Draw the Wikipedia instances for a training set: links whose targets lie in its cells."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray

from topolocate.models.geo.grid import cells_of
from topolocate.schemas.records import Document, Toponym
from topolocate.schemas.wikipedia import WikipediaSettings
from topolocate.tasks.engine.progress import log, progress
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.store import read_documents, read_table, write_documents
from topolocate.tasks.wikipedia.shards import shard_files, write_counts

#: A link's lot in the draw, and where it is stored.
_TICKET = np.dtype([("lot", "u8"), ("file", "i4"), ("row", "i8"), ("start", "i4")])


@step("select")
def select_links(
    out: Path, *, links: Path, training: list[Path], nside: int, settings: WikipediaSettings
) -> None:
    """Write a corpus folder of paragraphs. Only the drawn links have coordinates."""
    cells = _training_cells(training, nside)
    files = shard_files(links, "paragraphs")
    # The lowest lots win. A link's lot is the same in every draw with this seed, so that the
    # selections of a corpus's folds mostly agree, and their union is cheap to embed.
    drawn, eligible = np.empty(0, _TICKET), 0
    for number, file in enumerate(progress("Wikipedia's instances", files, unit="shard")):
        tickets = _tickets(file, number, cells, nside, settings.seed)
        eligible += len(tickets)
        drawn = np.concatenate([drawn, tickets])
        # A page that is in two dumps gives the same lots twice.
        drawn = drawn[np.unique(drawn["lot"], return_index=True)[1][: settings.wiki_instances]]
    if not len(drawn):
        log.warning(
            "No Wikipedia link points into the training corpus's cells, so Wikipedia adds nothing. "
            "Use a larger dump, more coordinates (geo_tags), or a smaller nside."
        )
    write_documents(out, _documents(files, drawn))
    write_counts(out, {"links in the training cells": eligible, "instances": len(drawn)})


@step("select")
def merge_selections(out: Path, *, selections: list[Path]) -> None:
    """Write the union of selections: each paragraph once, with every link that any of them drew."""
    merged: dict[str, Document] = {}
    for selection in selections:
        for document in read_documents(selection):
            earlier = merged.get(document.id, document)
            pairs = zip(earlier.toponyms or (), document.toponyms or (), strict=True)
            toponyms = tuple(a if a.located else b for a, b in pairs)
            merged[document.id] = replace(document, toponyms=toponyms)
    write_documents(out, (merged[name] for name in sorted(merged)))


def _training_cells(training: list[Path], nside: int) -> NDArray[np.int64]:
    cells = []
    for folder in training:
        points = read_table(folder / "toponyms.parquet", ["lat", "lon"]).drop_null()
        cells.append(cells_of(points["lat"].to_numpy(), points["lon"].to_numpy(), nside))
    return np.unique(np.concatenate(cells))


def _mix(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's hash of each number."""
    x = x + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def _tickets(file: Path, number: int, cells: NDArray[np.int64], nside: int, seed: int) -> NDArray:
    import pyarrow.compute as pc

    table = read_table(file, ["digest", "start", "lat", "lon"])
    start, lat, lon = (pc.list_flatten(table[n]).to_numpy() for n in ("start", "lat", "lon"))
    tickets = np.empty(len(start), _TICKET)
    tickets["file"], tickets["start"] = number, start
    tickets["row"] = pc.list_parent_indices(table["start"]).to_numpy()
    digests = table["digest"].to_numpy()[tickets["row"]]
    tickets["lot"] = _mix(digests ^ _mix(start.astype(np.uint64) + np.uint64(seed << 32)))
    return tickets[np.isin(cells_of(lat, lon, nside), cells)]


def _documents(files: list[Path], drawn: NDArray) -> Iterator[Document]:
    for number in np.unique(drawn["file"]):
        tickets = drawn[drawn["file"] == number]
        chosen = set(zip(tickets["row"].tolist(), tickets["start"].tolist(), strict=True))
        rows, first = np.unique(tickets["row"]), 0
        with pq.ParquetFile(files[number]) as file:
            for group in range(file.num_row_groups):
                count = file.metadata.row_group(group).num_rows
                here = rows[(first <= rows) & (rows < first + count)]
                found = (
                    file.read_row_group(group).take(here - first).to_pylist() if len(here) else []
                )
                for row, p in zip(here.tolist(), found, strict=True):
                    spans = zip(p["start"], p["end"], p["lat"], p["lon"], strict=True)
                    toponyms = tuple(
                        Toponym(a, b, p["text"][a:b], *(point if (row, a) in chosen else ()))
                        for a, b, *point in spans
                    )
                    yield Document(p["doc_id"], p["text"], toponyms)
                first += count
