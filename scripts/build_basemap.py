"""Build the reports' map of coasts, lakes, rivers, borders and names from Natural Earth.

    python scripts/build_basemap.py NATURAL_EARTH

NATURAL_EARTH is a folder that holds the 1:10m shapefiles, at any depth. They are public domain,
at naturalearthdata.com and in conda-forge's `cartopy_offlinedata`. Needs shapely and pyshp.
"""

import argparse
import json
import lzma
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import shapefile
import shapely

TARGET = Path(__file__).parents[1] / "tasks" / "reports" / "data" / "basemap.json.xz"
#: Coordinates are whole numbers of this many degrees, about 550 m.
UNIT = 0.005
#: How far, in degrees, a simplified line may stray from its source.
COARSE, FINE, FINEST = 0.2, 0.04, 0.01
#: The public corpora are mostly about towns and counties of the United States.
UNITED_STATES = shapely.box(-126, 24, -66, 50)
#: The countries whose states and provinces are drawn.
DIVIDED = {"USA", "CAN", "MEX", "BRA", "AUS", "IND", "CHN", "RUS"}

Feature = tuple[dict[str, Any], shapely.Geometry]


def read(folder: Path, name: str) -> list[Feature]:
    path = next(folder.rglob(f"ne_10m_{name}.shp"), None)
    if path is None:
        raise SystemExit(f"{folder}: holds no ne_10m_{name}.shp. Download it from Natural Earth.")
    with shapefile.Reader(path) as reader:
        return [
            (
                {key.lower(): value for key, value in item.record.as_dict().items()},
                shapely.geometry.shape(item.shape),
            )
            for item in reader.iterShapeRecords()
            if item.shape.points
        ]


def lines(geometries: Iterable[shapely.Geometry]) -> list[shapely.LineString]:
    merged = shapely.line_merge(shapely.multilinestrings(shapely.get_parts(list(geometries))))
    return list(shapely.get_parts(merged))


def outlines(geometries: Iterable[shapely.Geometry]) -> list[shapely.LineString]:
    return list(shapely.get_exterior_ring(shapely.get_parts(list(geometries))))


def holes(geometries: Iterable[shapely.Geometry]) -> list[shapely.LineString]:
    return [ring for polygon in shapely.get_parts(list(geometries)) for ring in polygon.interiors]


def inner_borders(states: list[Feature]) -> list[shapely.LineString]:
    """The edges that two states of one country share, which leaves out coasts and frontiers."""
    edges = Counter(
        (fields["adm0_a3"], *sorted(edge))
        for fields, geometry in states
        for ring in outlines([geometry])
        for edge in pairwise(ring.coords)
    )
    return lines(shapely.linestrings([edge[1:] for edge, count in edges.items() if count > 1]))


def simplified(line: shapely.LineString, tolerance: float) -> np.ndarray:
    points = shapely.get_coordinates(line)
    tolerances = np.full(len(points), tolerance)
    if tolerance == FINE:
        tolerances[shapely.contains_xy(UNITED_STATES, *points.T)] = FINEST
    starts = [0, *np.flatnonzero(np.diff(tolerances[:-1])) + 1, len(points) - 1]
    runs = [
        shapely.simplify(
            shapely.linestrings(points[a : b + 1]), tolerances[a], preserve_topology=False
        )
        for a, b in pairwise(starts)
    ]
    return shapely.get_coordinates(runs)


def encoded(layer: list[shapely.LineString], tolerance: float) -> Iterator[list[int]]:
    """Each line as x, y, x, y..., every point but the first as a step from the one before."""
    for line in layer:
        west, south, east, north = line.bounds
        if line.is_closed and max(east - west, north - south) < 2 * tolerance:
            continue
        points = np.round(simplified(line, tolerance) / UNIT).astype(int)
        steps = np.diff(points, axis=0)
        steps = steps[steps.any(axis=1)]
        if len(steps) >= (3 if line.is_closed else 1):
            yield [*points[0].tolist(), *steps.ravel().tolist()]


def build(folder: Path) -> dict[str, Any]:
    states = read(folder, "admin_1_states_provinces_lakes")
    states = [state for state in states if state[0]["adm0_a3"] in DIVIDED]
    land = [geometry for _, geometry in read(folder, "land")]
    lakes = [geometry for fields, geometry in read(folder, "lakes") if fields["scalerank"] <= 3]
    rivers = read(folder, "rivers_lake_centerlines")
    layers = {
        "land": outlines(land),
        "lakes": outlines(lakes) + holes(land),
        "rivers": lines(geometry for fields, geometry in rivers if fields["scalerank"] <= 5),
        "states": inner_borders(states),
        "borders": lines(geometry for _, geometry in read(folder, "admin_0_boundary_lines_land")),
    }
    names = [
        (fields["min_label"], fields["name"], fields["label_x"], fields["label_y"])
        for fields, _ in read(folder, "admin_0_countries")
    ] + [
        (max(fields["min_label"], 4.5), fields["name"], fields["longitude"], fields["latitude"])
        for fields, _ in states
        if fields["name"]
    ]
    return {
        "credit": "Made with Natural Earth (public domain)",
        "unit": UNIT,
        "coarse": {k: list(encoded(v, COARSE)) for k, v in layers.items() if k != "rivers"},
        "fine": {k: list(encoded(v, FINE)) for k, v in layers.items()},
        "names": [[zoom, name, round(x, 2), round(y, 2)] for zoom, name, x, y in sorted(names)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("natural_earth", type=Path)
    basemap = build(parser.parse_args().natural_earth)
    TARGET.write_bytes(lzma.compress(json.dumps(basemap, separators=(",", ":")).encode()))
    for level in ("coarse", "fine"):
        print(level, {k: sum(map(len, v)) // 2 for k, v in basemap[level].items()}, "points")
    print(TARGET.name, TARGET.stat().st_size, "bytes")


if __name__ == "__main__":
    main()
