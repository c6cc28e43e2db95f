"""Build the reports' map of coasts, lakes, rivers, borders and names from Natural Earth.

    python scripts/build_basemap.py NATURAL_EARTH

NATURAL_EARTH is a folder that holds the 1:10m shapefiles, at any depth. They are public domain,
at naturalearthdata.com and in conda-forge's `cartopy_offlinedata`. Needs shapely.
The towns come from the embedded gazetteer.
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
import pyogrio
import shapely

from topolocate.models.gazetteer.index import Index
from topolocate.models.gazetteer.lookup import EMBEDDED
from topolocate.schemas.records import Place
from topolocate.tasks.reports.geography import polyline

TARGET = Path(__file__).parents[1] / "tasks" / "reports" / "data" / "basemap.json.xz"
#: Coordinates are whole numbers of this many degrees, about 1 km.
UNIT = 0.01
#: How far, in degrees, a simplified line may stray from its source.
FINE, FINEST = 0.05, 0.015
#: The public corpora are mostly about towns and counties of the United States.
UNITED_STATES = shapely.box(-126, 24, -66, 50)
#: The countries whose states and provinces are drawn.
DIVIDED = {"USA", "CAN", "MEX", "BRA", "AUS", "IND", "CHN", "RUS"}

Feature = tuple[dict[str, Any], shapely.Geometry]


def read(folder: Path, name: str) -> list[Feature]:
    path = next(folder.rglob(f"ne_10m_{name}.shp"), None)
    if path is None:
        raise SystemExit(f"{folder}: holds no ne_10m_{name}.shp. Download it from Natural Earth.")
    about, table = pyogrio.read_arrow(path)
    shapes = shapely.from_wkb(table[about["geometry_name"] or "wkb_geometry"].to_pylist())
    rows = ({key.lower(): value for key, value in row.items()} for row in table.to_pylist())
    return [(row, shape) for row, shape in zip(rows, shapes, strict=True) if shape]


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


def simplified(line: shapely.LineString) -> np.ndarray:
    points = shapely.get_coordinates(line)
    tolerances = np.where(shapely.contains_xy(UNITED_STATES, *points.T), FINEST, FINE)
    starts = [0, *np.flatnonzero(np.diff(tolerances[:-1])) + 1, len(points) - 1]
    runs = [
        shapely.simplify(
            shapely.linestrings(points[a : b + 1]), tolerances[a], preserve_topology=False
        )
        for a, b in pairwise(starts)
    ]
    return shapely.get_coordinates(runs)


def encoded(layer: list[shapely.LineString]) -> Iterator[str]:
    for line in layer:
        west, south, east, north = line.bounds
        if line.is_closed and max(east - west, north - south) < 2 * FINE:
            continue
        points = simplified(line)
        moves = np.diff(np.round(points / UNIT), axis=0).any(axis=1).sum()
        if moves >= (3 if line.is_closed else 1):
            yield polyline(points, UNIT)


def towns() -> list[tuple[float, str, float, float]]:
    """The largest town of each square of a grid, and at a closer zoom those of a finer grid."""
    places = [p for p in Index(EMBEDDED).places() if p.kind in ("ppl", "capital")]
    places.sort(key=lambda place: (place.kind != "capital", -place.population, place.id))
    zooms: dict[Place, float] = {}
    for zoom, degrees, people in ((4.6, 6, 300_000), (5.6, 2, 100_000)):
        squares: dict[tuple[float, float], Place] = {}
        for place in places:
            if place.population >= people:
                squares.setdefault((place.lat // degrees, place.lon // degrees), place)
        zooms = dict.fromkeys(squares.values(), zoom) | zooms
    return [(zoom, place.name, place.lon, place.lat) for place, zoom in zooms.items()]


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
        "credit": "Made with Natural Earth (public domain) and GeoNames (CC BY 4.0)",
        "unit": UNIT,
        "layers": {name: list(encoded(layer)) for name, layer in layers.items()},
        **{
            key: [[zoom, name, round(x, 2), round(y, 2)] for zoom, name, x, y in sorted(labels)]
            for key, labels in {"names": names, "towns": towns()}.items()
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("natural_earth", type=Path)
    basemap = build(parser.parse_args().natural_earth)
    content = json.dumps(basemap, separators=(",", ":"), ensure_ascii=False).encode()
    TARGET.write_bytes(lzma.compress(content))
    print(f"{len(content):,} bytes in each page, {TARGET.stat().st_size:,} in {TARGET.name}")


if __name__ == "__main__":
    main()
