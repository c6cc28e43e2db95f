"""The raster of borders, from Natural Earth's countries and divisions."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from rasterio.features import rasterize
from rasterio.transform import from_origin

from embedded.atlas import Atlas, DraftPlace
from embedded.natural_earth import read_layer
from topolocate.models.gazetteer.borders import COLUMNS, PER_DEGREE, ROWS, write_borders

#: Natural Earth's divisions are not always GeoNames'. They must agree on this share of the towns.
AGREEMENT = 0.8
#: Russia east of the first meridian is in Asia, and Turkey west of the second in Europe.
URALS, BOSPORUS = 60, 28.9


def _continent(atlas: Atlas, country: DraftPlace, lon: float | None) -> DraftPlace:
    if lon is not None and country.country == "RU" and not 0 < lon < URALS:
        return atlas.continents["AS"]
    if lon is not None and country.country == "TR" and lon < BOSPORUS:
        return atlas.continents["EU"]
    return atlas.continents[country.continent]


def add_borders(atlas: Atlas, sources: Path, path: Path) -> None:
    """A zone is a country's land, or one of Natural Earth's divisions of it."""
    shapes, zones = [], [(None, None)]
    for layer, field in (
        ("admin_0_countries", "iso_a2_eh"),
        ("admin_1_states_provinces_lakes", "iso_a2"),
    ):
        for row, shape in read_layer(sources, layer):
            shapes.append((shape, len(zones)))
            zones.append((row[field], row.get("longitude")))
    grid = from_origin(-180, 90, 1 / PER_DEGREE, 1 / PER_DEGREE)
    # First every cell that land touches, so that no atoll is lost.
    raster = rasterize(shapes, (ROWS, COLUMNS), transform=grid, all_touched=True, dtype="uint16")
    rasterize(shapes, out=raster, transform=grid)

    zone_of = {
        town.id: int(raster[int((90 - town.lat) * PER_DEGREE), int((town.lon + 180) * PER_DEGREE)])
        for town in atlas.towns
    }
    towns_in, votes = Counter(zone_of.values()), defaultdict(Counter)
    for town in atlas.towns:
        votes[zone_of[town.id]][town.country] += 1
    held = defaultdict(list)
    for id, towns in atlas.members.items():
        own = Counter(zone_of[town.id] for town in towns if zone_of[town.id])
        mine = [zone for zone, n in own.items() if n > towns_in[zone] / 2 and zones[zone][1]]
        inside = sum(own[zone] for zone in mine)
        if mine and inside >= AGREEMENT * max(own.total(), sum(towns_in[zone] for zone in mine)):
            for zone in mine:
                held[zone].append(atlas.places[id])

    ids: list[list[str]] = []
    for zone, (code, lon) in enumerate(zones):
        # GeoNames says whose a territory is, so that a town lies in its own country.
        code = votes[zone].most_common(1)[0][0] if zone and towns_in[zone] > 2 else code
        places = sorted(held[zone], key=lambda place: place.feature, reverse=True)
        if country := atlas.countries.get(code):
            places += [country, _continent(atlas, country, lon)]
        codes = {place.iso_code for place in places}
        places += [union for union in atlas.unions if codes & union.parts]
        ids.append([place.id for place in places])
    write_borders(path, raster.astype(np.uint16), ids)
