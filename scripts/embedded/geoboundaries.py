"""Districts from geoBoundaries, and the district of each place that lies in one."""

import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np
import shapely
from rapidfuzz import fuzz

from embedded.atlas import Atlas, DraftPlace, km, radius_km
from embedded.divisions import Surveyor, add_seats
from embedded.merging import Namesakes, is_town, latin_key, majority
from embedded.well_known import read_list
from topolocate.tasks.gazetteers.layers import areas_km2, central_points

Districts = dict[DraftPlace, list[DraftPlace]]  # each with the places in it


def _read(
    sources: Path, layer: str, country: str, level: str, places: list[DraftPlace]
) -> Districts:
    query = "SELECT shape_id, name, coordinates FROM location_data WHERE shape_id LIKE ? ORDER BY 1"
    with closing(sqlite3.connect(sources / "python/gazetteer/data/data.db")) as database:
        rows = database.execute(query, [layer.rpartition("-")[2] + "B%"]).fetchall()
    shapes = shapely.make_valid(shapely.from_wkb([row[2] for row in rows]))
    points = shapely.STRtree(shapely.points([(place.lon, place.lat) for place in places]))
    districts = {}
    measures = zip(rows, shapes, *central_points(shapes), areas_km2(shapes), strict=True)
    for (id, name, _), shape, lat, lon, area in measures:
        name = " ".join((name.title() if name.isupper() else name).split())
        if len(name) > 2 and not any(map(str.isdigit, name)):
            district = DraftPlace(f"gb:{id}", name, f"ADM{level}", lat, lon, country)
            districts[district] = [places[at] for at in np.sort(points.query(shape, "contains"))]
            district.area_km2 = area
            district.admin1 = majority((place.admin1 for place in districts[district]), 0.6)
    return districts


def _county(
    district: DraftPlace, inside: list[DraftPlace], counties: list[DraftPlace], surveyor: Surveyor
) -> DraftPlace | None:
    """GeoNames' entry for it. The two may spell it differently, as Baydhaba and Baidoa."""
    named = surveyor.counties.named(district.name, district.country, district.admin1)
    if named and (named.lat is None or km(named, district) < 50 + 2 * radius_km(district)):
        return named
    common = majority((place.admin2 for place in inside), 0.7)
    key = latin_key(district.name)
    seats = {
        latin_key(name)
        for town in inside
        if is_town(town) and key in map(latin_key, (town.name, *town.alternates))
        for name in (town.name, *town.alternates)
    }
    for county in (c for c in counties if c.admin1 == district.admin1):
        keys = set(map(latin_key, (county.name, *county.alternates)))
        alike = county.name == common and max(fuzz.partial_ratio(key, k) for k in keys) >= 70
        here = county.lat is not None and km(county, district) < radius_km(district)
        if alike or keys & seats or (here and max(fuzz.ratio(key, k) for k in keys) >= 65):
            return county
    return None


def _add_counties(atlas: Atlas, districts: Districts, country: str, surveyor: Surveyor) -> None:
    counties = [d for d in atlas.divisions.values() if (d.country, d.feature) == (country, "ADM2")]
    measured = set()
    for district, inside in districts.items():
        if county := _county(district, inside, counties, surveyor):
            county.also([district.name])
            if county.lat is None:
                county.lat, county.lon = district.lat, district.lon
            county.area_km2 = district.area_km2 + (county.area_km2 if county in measured else 0)
            measured.add(county)
        elif district.admin1:
            county, district.admin2 = atlas.add(district), district.name
        for place in inside:
            if county and place.admin1 == county.admin1:
                place.admin2 = place.admin2 or county.name


def _add_parts(districts: Districts, namesakes: Namesakes) -> None:
    """A part of a county tells the county of its places, if one of them has it."""
    for district, inside in districts.items():
        inside = [place for place in inside if place.admin1 == district.admin1]
        district.admin2 = majority((place.admin2 for place in inside), 1)
        for place in inside:
            place.admin2 = place.admin2 or district.admin2
        reach = 5 + radius_km(district)
        if not namesakes.twin(district, lambda p: p.feature[:4] not in ("ADM1", "AIRP"), reach):
            namesakes.add(district)


def add_districts(atlas: Atlas, sources: Path, surveyor: Surveyor) -> None:
    small = defaultdict(list)
    for place in atlas.places.values():
        if is_town(place) or place.feature in ("AIRP", "LMK"):
            small[place.country].append(place)
    namesakes = Namesakes(atlas)
    for line in read_list("geoboundaries.txt"):
        layer, country, level, *_ = line.split(" | ")
        districts = _read(sources, layer, country, level, small[country])
        surveyor.by_neighbours(list(districts), county=False)
        if level == "2":
            _add_counties(atlas, districts, country, surveyor)
        else:
            add_seats(surveyor.counties, small[country])
            _add_parts(districts, namesakes)
