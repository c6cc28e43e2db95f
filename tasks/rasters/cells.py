"""The cells in which a corpus's gold points lie, and the table of their properties."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from topolocate.models.geo.grid import cells_of, centroids
from topolocate.schemas.errors import SettingsError
from topolocate.schemas.rasters import POINTS
from topolocate.schemas.tables import CELLS, table_schema
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.store import read_json, read_table, write_table


@step("cells")
def find_cells(out: Path, *, toponyms: Path, nside: int) -> None:
    """Write cells.parquet and points.parquet, both distinct and sorted."""
    located = read_table(toponyms, ["lat", "lon"]).drop_null()
    lat, lon = np.unique(np.column_stack([located["lat"], located["lon"]]), axis=0).T
    cells = cells_of(lat, lon, nside)
    write_table(out / "points.parquet", POINTS, {"lat": lat, "lon": lon, "cell": cells})

    cells = np.unique(cells)
    lat, lon = centroids(cells, nside)
    write_table(out / "cells.parquet", CELLS, {"cell": cells, "lat": lat, "lon": lon})


@step("sample")
def join_properties(out: Path, *, cells: Path, properties: dict[str, Path]) -> None:
    """Write cells.parquet with a column for each property, and its unit as metadata."""
    columns = read_table(cells / "cells.parquet").to_pydict()
    for name, folder in properties.items():
        if name in CELLS.names:
            raise SettingsError(
                f'A raster property cannot be called "{name}", which is a column of '
                "cells.parquet already. Rename its file, or its table in topolocate.toml."
            )
        columns[name] = read_table(folder / "cells.parquet")["value"].to_pylist()
    fields = (
        pa.field(name, pa.float64(), metadata={"unit": read_json(folder / "unit.json")["unit"]})
        for name, folder in sorted(properties.items())
    )
    write_table(out / "cells.parquet", table_schema("cells", *CELLS, *fields), columns)
