"""Time and peak memory of sampling a large raster, beside reading it whole.

    python benchmarks/rasters.py gm_ve_v2_2_1.zip --classes 254

Each row is a fresh process. The points are spread evenly over the raster's pixels.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from topolocate.models.geo.geodesy import to_degrees
from topolocate.schemas.rasters import RasterSettings
from topolocate.schemas.tables import TOPONYMS
from topolocate.tasks.io.store import read_table, write_rows
from topolocate.tasks.rasters.cells import find_cells
from topolocate.tasks.rasters.read import open_surface
from topolocate.tasks.rasters.sample import sample_raster

NSIDE = 256


def measure(file: Path, cells: Path, settings: RasterSettings | None) -> tuple[float, float, int]:
    """Processor seconds, peak MB, and the number of cells with a value above 0."""
    start, found = time.process_time(), 0
    if settings is None:
        with open_surface(file, RasterSettings(classes=[0])) as surface:
            surface.read(slice(0, surface.height), slice(0, surface.width))
    else:
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder)
            sample_raster(out, cells=cells, nside=NSIDE, file=file, sidecars=[], settings=settings)
            found = int((read_table(out / "cells.parquet")["value"].to_numpy() > 0).sum())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # KB on Linux
    return time.process_time() - start, peak, found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("raster", type=Path)
    parser.add_argument("--classes", type=int, nargs="+", required=True)
    parser.add_argument("--cells", type=int, default=1000, help="each has two points")
    arguments = parser.parse_args()

    random = np.random.default_rng(0)
    with open_surface(arguments.raster, RasterSettings(classes=arguments.classes)) as surface:
        print(f"{arguments.raster.name}: {surface.height * surface.width:,} pixels")
        pixels = random.uniform(
            0, [[surface.height - 1], [surface.width - 1]], (2, arguments.cells)
        )
        lat, lon = to_degrees(surface.vectors(*np.hstack([pixels, pixels + 0.25])))

    cases = {
        "point": RasterSettings(),
        "mean": RasterSettings(classes=arguments.classes),
        "distance": RasterSettings(classes=arguments.classes, measure="distance"),
        "read whole": None,
    }
    with tempfile.TemporaryDirectory() as folder:
        cells = Path(folder)
        rows = ({"lat": a, "lon": b} for a, b in zip(lat, lon, strict=True))
        write_rows(cells / "toponyms.parquet", TOPONYMS, rows)
        find_cells(cells, toponyms=cells / "toponyms.parquet", nside=NSIDE)
        results = {}
        for name, settings in cases.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                results[name] = pool.submit(measure, arguments.raster, cells, settings).result()

    print(f"{'':12}{'seconds':>8}{'peak MB':>9}{'of whole':>10}{'cells above 0':>15}")
    for name, (seconds, peak, found) in results.items():
        share = peak / results["read whole"][1]
        print(f"{name:12}{seconds:8.1f}{peak:9.0f}{share:10.2f}{found:15}")


if __name__ == "__main__":
    main()
