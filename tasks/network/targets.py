"""What a network is to learn: each training toponym's cell, point and geophysical properties."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import numpy as np
import pyarrow as pa

from topolocate.models.geo.geodesy import Floats, to_vectors
from topolocate.models.geo.grid import cells_of, centroids
from topolocate.models.network.batches import Rows
from topolocate.models.network.cells import Cells
from topolocate.schemas.network import TARGETS
from topolocate.tasks.engine.progress import log
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.store import read_rows, read_table, write_table
from topolocate.tasks.network.features import Embedding, find_rows


class Labelled(TypedDict):
    """Training documents of one corpus."""

    embedding: Embedding
    targets: Path
    properties: dict[str, Path]  # the folders of raster samples


@step("cells")
def find_targets(out: Path, *, documents: Path, nside: int) -> None:
    """Write targets.parquet. This is a step of its own so that training needs no healpy."""
    toponyms = read_table(documents / "toponyms.parquet", TARGETS.names[:5]).drop_null()
    cell = cells_of(toponyms["lat"].to_numpy(), toponyms["lon"].to_numpy(), nside)
    lat, lon = centroids(cell, nside)
    columns = toponyms.to_pydict() | {"cell": cell, "cell_lat": lat, "cell_lon": lon}
    write_table(out / "targets.parquet", TARGETS, columns)


def training_cells(parts: Sequence[Labelled]) -> Cells:
    table = pa.concat_tables([read_table(part["targets"]) for part in parts])
    ids, first = np.unique(table["cell"].to_numpy(), return_index=True)
    return Cells(ids, table["cell_lat"].to_numpy()[first], table["cell_lon"].to_numpy()[first])


@dataclass(frozen=True)
class Property:
    """A raster property, in standard deviations from its mean at the training toponyms."""

    name: str
    mean: float
    deviation: float
    known: int  # training toponyms with a value
    cells: Floats  # in the raster's own unit

    def scale(self, values: Floats) -> Floats:
        return (values - self.mean) / self.deviation


def _point_values(part: Labelled, name: str) -> Floats:
    """The property at each target of a part. NaN is nodata."""
    values = {}
    if name in part["properties"]:
        rows = read_rows(part["properties"][name] / "points.parquet")
        values = {(row["lat"], row["lon"]): row["value"] for row in rows}
    targets = read_rows(part["targets"], ["lat", "lon"])
    return np.array([values.get((row["lat"], row["lon"])) for row in targets], float)


def training_properties(parts: Sequence[Labelled], cells: Cells) -> list[Property]:
    """Where corpora have different sources for a cell, the first with a value gives it."""
    properties = []
    for name in sorted({name for part in parts for name in part["properties"]}):
        by_cell = {
            row["cell"]: row["value"]
            for part in reversed(parts)
            if name in part["properties"]
            for row in read_rows(part["properties"][name] / "cells.parquet")
            if row["value"] is not None
        }
        column = np.array([by_cell.get(cell) for cell in cells.ids.tolist()], float)
        values = np.concatenate([_point_values(part, name) for part in parts])
        values = values[~np.isnan(values)]
        if np.isnan(column).all() or not len(values):
            log.warning("The raster %s covers no training toponym, so it adds no loss.", name)
            continue
        deviation = float(values.std()) if np.ptp(values) else 1.0
        properties.append(Property(name, float(values.mean()), deviation, len(values), column))
    return properties


def read_targets(
    part: Labelled, cells: Cells, properties: Sequence[Property]
) -> tuple[Rows, dict[str, np.ndarray]]:
    """The instance rows of a part's toponyms in these cells, and their targets by output."""
    table = read_table(part["targets"])
    spans = zip(*(table[name].to_pylist() for name in ("doc_id", "start", "end")), strict=True)
    rows = find_rows(part["embedding"]["instances"], spans)
    cell = table["cell"].to_numpy()
    targets = {
        "cell": cells.ids.searchsorted(cell).astype("int32"),
        "point": to_vectors(table["lat"].to_numpy(), table["lon"].to_numpy()).astype("float32"),
    }
    for number, measure in enumerate(properties):
        values = measure.scale(_point_values(part, measure.name))
        targets[f"property_{number}"] = values.astype("float32")[:, None]
    kept = np.isin(cell, cells.ids)
    return rows[kept], {name: column[kept] for name, column in targets.items()}
