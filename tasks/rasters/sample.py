"""Sample one raster at a corpus's cells and gold points."""

from pathlib import Path

import numpy as np

from topolocate.schemas.errors import InputError
from topolocate.schemas.rasters import RasterSettings
from topolocate.schemas.tables import CELL_VALUES, POINT_VALUES
from topolocate.tasks.engine.progress import log, progress
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.store import read_table, write_json, write_table


@step("sample")
def sample_raster(
    out: Path,
    *,
    cells: Path,
    nside: int,
    file: Path,
    sidecars: list[Path],
    settings: RasterSettings,
) -> None:
    """Write cells.parquet and points.parquet, row for row with those of `cells`, and unit.json.

    GDAL finds the `sidecars` by itself. They are an argument so that the cache key holds them.
    """
    from topolocate.models.geo.nearest import distances_km
    from topolocate.models.geo.sampling import cell_means, point_values
    from topolocate.tasks.rasters.read import open_surface

    centres, points = read_table(cells / "cells.parquet"), read_table(cells / "points.parquet")
    ids = centres["cell"].to_numpy()
    lat = np.concatenate([centres["lat"], points["lat"]])
    lon = np.concatenate([centres["lon"], points["lon"]])

    def track(items: list) -> list:
        return progress(f"sample {file.name}", items, unit="window")

    with open_surface(file, settings) as surface:
        match settings.chosen_measure:
            case "point":
                values = point_values(surface, lat, lon)
            case "mean":
                means = cell_means(surface, ids, nside, track)
                values = np.concatenate([means, means[np.searchsorted(ids, points["cell"])]])
            case "distance":
                values = distances_km(surface, lat, lon, track)

    unit = "of the area" if settings.classes else surface.unit
    unit = "km" if settings.chosen_measure == "distance" else unit
    write_json(out / "unit.json", {"unit": settings.unit or unit or ""})

    if np.isinf(values).any():
        raise InputError(
            f"{file}: no pixel is of classes {list(settings.classes or ())}, so there is nothing "
            "to measure a distance to. Check the codes against the raster's legend."
        )
    at_cells, at_points = values[: len(ids)], values[len(ids) :]
    if missing := int(np.isnan(at_cells).sum()):
        report = log.warning if missing == len(ids) else log.info
        report("%s has no data at %d of %d cells, which are null", file.name, missing, len(ids))
    write_table(out / "cells.parquet", CELL_VALUES, {"cell": ids, "value": at_cells})
    write_table(
        out / "points.parquet",
        POINT_VALUES,
        {"lat": lat[len(ids) :], "lon": lon[len(ids) :], "value": at_points},
    )
