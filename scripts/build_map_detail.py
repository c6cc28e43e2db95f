"""Build the parts of the map that a page takes only as it needs them, from Natural Earth.

    python scripts/build_map_detail.py NATURAL_EARTH

They are finer coasts, waters and borders, cut into squares, and the outline of each country and
first division of the embedded gazetteer, under its id. See build_basemap.py for the source.
"""

import argparse
import json
import lzma
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from build_basemap import Feature, inner_borders, lines, read

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.tasks.reports.geography import DATA, SQUARE, UNIT, polyline

#: How far, in degrees, a simplified line may stray from its source: about 650 m.
TOLERANCE = 0.006
#: Few texts name a village beyond these latitudes, and the coasts there are long.
SOUTH, NORTH = -56, 72
#: An outline is simplified until it has no more points than this.
MOST_POINTS = {"country": 2500, "division": 300}
#: In square degrees. The gazetteer's raster of borders is too coarse for a smaller country.
TINY = 0.05


def encoded(geometry: shapely.Geometry, dimension: int) -> list[str]:
    """Its rings (2) or lines (1), without what clipping left of another dimension."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    parts = parts[(shapely.get_dimensions(parts) == dimension) & ~shapely.is_empty(parts)]
    found = shapely.get_rings(parts) if dimension == 2 else parts
    return [polyline(shapely.get_coordinates(line), UNIT) for line in found]


def squares(folder: Path, states: list[Feature]) -> dict[str, Any]:
    def shapes(name: str) -> list[shapely.Geometry]:
        return [shape for _, shape in read(folder, name)]

    layers = {
        "land": (2, shapely.get_parts(shapes("land"))),
        "lakes": (2, shapely.get_parts(shapes("lakes"))),
        "rivers": (1, lines(shapes("rivers_lake_centerlines"))),
        "states": (1, inner_borders(states)),
        "borders": (1, lines(shapes("admin_0_boundary_lines_land"))),
    }
    found: dict[str, Any] = defaultdict(dict)
    for name, (dimension, parts) in layers.items():
        whole = shapely.make_valid(shapely.simplify(parts, TOLERANCE))
        for west in range(-180, 180, SQUARE):
            strip = shapely.clip_by_rect(whole, west, SOUTH, west + SQUARE, NORTH)
            strip = shapely.make_valid(strip[~shapely.is_empty(strip)])
            for south in range(SOUTH, NORTH, SQUARE):
                box = shapely.box(west, south, west + SQUARE, south + SQUARE)
                inside = shapely.intersection(strip[shapely.intersects(strip, box)], box)
                if drawn := [line for part in inside for line in encoded(part, dimension)]:
                    found[f"{west} {south}"][name] = drawn
    return found


def outline(parts: list[shapely.Geometry], most: int) -> list[str]:
    whole = shapely.union_all(shapely.make_valid(parts))
    pieces = shapely.get_parts(shapely.get_parts(whole))
    areas = shapely.area(pieces)
    for tolerance in TOLERANCE * 1.3 ** np.arange(40):
        kept = pieces[areas >= min(areas.max(), 8 * tolerance**2)]
        simple = shapely.simplify(shapely.multipolygons(kept), tolerance)
        if shapely.get_num_coordinates(simple) <= most:
            break
    return encoded(simple, 2)


def outlines(states: list[Feature]) -> dict[str, list[str]]:
    """The gazetteer says which country and division each of Natural Earth's lies in."""
    gazetteer, members = Gazetteer.open(), defaultdict(list)
    sizes: dict[str, float] = defaultdict(float)
    for fields, shape in states:
        sizes[fields["iso_a2"]] += shape.area
    for fields, shape in states:
        point = shapely.point_on_surface(max(shapely.get_parts(shape), key=shapely.area))
        around = gazetteer.containing(point.y, point.x)
        if sizes[fields["iso_a2"]] < TINY:
            around = [p for p in gazetteer.coded(fields["iso_a2"]) if p.is_country]
        for place in around:
            if place.is_country or place.is_admin1:
                members[place.id, "country" if place.is_country else "division"].append(shape)
    return {id: outline(parts, MOST_POINTS[sort]) for (id, sort), parts in sorted(members.items())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("natural_earth", type=Path)
    folder = parser.parse_args().natural_earth
    states = read(folder, "admin_1_states_provinces_lakes")
    for name, content in ("outlines", outlines(states)), ("squares", squares(folder, states)):
        target = DATA / f"{name}.json.xz"
        target.write_bytes(lzma.compress(json.dumps(content, separators=(",", ":")).encode()))
        print(f"{len(content):,} {name}, {target.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
