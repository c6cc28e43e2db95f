"""Areas of divisions, and seas, lakes, rivers, islands and ranges, from Natural Earth."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapefile
import shapely
from rapidfuzz import fuzz

from embedded.atlas import Atlas, DraftPlace, km
from topolocate.models.gazetteer.index import LANGUAGES
from topolocate.models.geo.geodesy import to_degrees, to_vectors
from topolocate.models.text.keys import normalise

KM_PER_DEGREE = 111.195
FEATURES = {
    "ocean": "OCN",
    "sea": "SEA",
    "gulf": "GULF",
    "bay": "BAY",
    "strait": "STRT",
    "channel": "CHN",
    "sound": "SD",
    "lake": "LK",
    "alkaline lake": "LK",
    "reservoir": "RSV",
    "waterfall": "FLLS",
    "island": "ISL",
    "island group": "ISLS",
    "cape": "CAPE",
    "range/mtn": "MTS",
    "desert": "DSRT",
    "pen/cape": "PEN",
    "peninsula": "PEN",
    "plateau": "PLAT",
    "plain": "PLN",
    "valley": "VAL",
    "delta": "DLTA",
}


def read_layer(sources: Path, name: str) -> Iterator[tuple[dict[str, Any], Any]]:
    folder = sources / "conda/share/cartopy/shapefiles/natural_earth"
    with shapefile.Reader(next(folder.glob(f"*/ne_10m_{name}.shp"))) as reader:
        for item in reader.iterShapeRecords():
            if item.shape.points:
                row = {key.lower(): value for key, value in item.record.as_dict().items()}
                yield row, shapely.geometry.shape(item.shape)


def _describe(place: DraftPlace, row: dict[str, Any]) -> None:
    """Give a place the row's Wikidata id, and the names that came with it."""
    place.also((row.get("name_alt") or row.get("namealt") or "").split("|"))
    for language in LANGUAGES:
        place.called(re.sub(r" ?\(.*", "", row.get(f"name_{language}") or ""), language)
    if re.fullmatch(r"Q\d+", row.get("wikidataid") or ""):
        place.wikidata = place.wikidata or row["wikidataid"]


def _area(shape: Any) -> float:
    def sinusoidal(points: np.ndarray) -> np.ndarray:
        lon, lat = points.T
        return np.c_[lon * np.cos(np.radians(lat)), lat] * KM_PER_DEGREE

    return float(shapely.transform(shape, sinusoidal).area)


def _centre(shape: Any) -> tuple[float, float]:
    # Average the parts as vectors: a shape across the antimeridian comes in two.
    parts = shapely.get_parts(shape)
    vectors = to_vectors([p.centroid.y for p in parts], [p.centroid.x for p in parts])
    lat, lon = to_degrees(np.average(vectors, 0, [_area(p) + 1e-9 for p in parts]))
    return float(lat), float(lon)


def measure_divisions(atlas: Atlas, sources: Path) -> None:
    for row, _ in read_layer(sources, "admin_0_countries"):
        country = atlas.countries.get(row["iso_a2_eh"])
        if country and row["iso_a3_eh"] in (row["adm0_a3"], "-99"):
            country.also([row["name_long"], row["formal_en"]])
            _describe(country, row)
            if row["abbrev"].count(".") > 1:
                country.abbreviations.add(row["abbrev"])
            if country.lat is None:
                country.lat, country.lon = row["label_y"], row["label_x"]
    for row, shape in read_layer(sources, "admin_1_states_provinces_lakes"):
        division = atlas.places.get(str(abs(row["gn_id"] or 0)))
        if division and division.feature.startswith("ADM"):
            division.area_km2 = (division.area_km2 or 0) + _area(shape)
            division.also([row["name"], row["gn_name"], row["name_en"]])
            if division.lat is None:
                division.lat, division.lon = _centre(shape)


def add_table_names(atlas: Atlas, sources: Path) -> None:
    """Countries as the World Bank and the Factbook sort them: "Egypt, Arab Rep."."""
    for row, _ in read_layer(sources, "admin_0_countries"):
        country = atlas.countries.get(row["iso_a2_eh"])
        if country and row["iso_a3_eh"] in (row["adm0_a3"], "-99"):
            country.also([row["name_sort"], row["name_ciawf"], row["name"]])


def describe_divisions(atlas: Atlas, sources: Path) -> None:
    """Some rows have a neighbour's GeoNames id, or a town's Wikidata id: the names must agree."""
    for row, _ in read_layer(sources, "admin_1_states_provinces_lakes"):
        division = atlas.places.get(str(row["gn_id"]))
        if not (division and division.feature.startswith("ADM") and row["name_en"]):
            continue
        if fuzz.WRatio(normalise(row["name_en"]), normalise(division.name)) > 75:
            _describe(division, row | {"name_alt": ""})


def add_features(atlas: Atlas, sources: Path) -> None:
    known = atlas.by_name(alternates=False)
    layers = {
        "geography_marine_polys": "SEA",
        "lakes": "LK",
        "geography_regions_polys": "RGN",
        "geography_regions_points": "RGN",
    }
    for layer, default in layers.items():
        for row, shape in read_layer(sources, layer):
            name = " ".join((row["name"] or "").split())
            if not name:
                continue
            if name.isupper() or "." in name:
                name = row["name_en"] or name.title()
            feature = FEATURES.get(row["featurecla"].lower(), default)
            place = DraftPlace(f"ne:{row['ne_id']}", name, feature, *_centre(shape))
            place.area_km2 = _area(shape) or None
            # GeoNames has some regions and islands already, and corpora use its point.
            reach = max(100.0, (place.area_km2 or 0) ** 0.5)
            twins = [
                p
                for p in known[name.lower()]
                if p.feature in ("RGN", "CONT", "PCLI", "ADM1") and km(p, place) < reach
            ]
            if twins and default == "RGN":
                twins[0].area_km2 = twins[0].area_km2 or place.area_km2
                if twins[0].feature in ("RGN", "CONT"):
                    _describe(twins[0], row)
                continue
            place.also([row["name"].title()])
            _describe(place, row)
            if feature == "LK" and "Lake" not in name:
                place.also([f"Lake {name}"])
            if feature != "OCN" and (place.area_km2 or 0) < 200_000:
                atlas.situate(place)
            atlas.add(place)


def add_rivers(atlas: Atlas, sources: Path) -> None:
    """A river is put at its mouth, as in GeoNames and Wikipedia."""
    rows, lines = {}, defaultdict(list)
    for row, shape in read_layer(sources, "rivers_lake_centerlines"):
        if row["name"]:
            key = row["wikidataid"] or row["name"], row["name_en"] or row["name"]
            rows.setdefault(key, row)
            lines[key].extend(shapely.get_parts(shape))
    coasts = [shape for _, shape in read_layer(sources, "coastline")]
    owners = [None] * len(coasts) + [key for key in lines for _ in lines[key]]
    waters = shapely.STRtree(coasts + [line for key in lines for line in lines[key]])

    def outlet(key: tuple[str, str], end: Any) -> float:
        """Degrees to the sea or, counting for a little less, to another river."""
        near = [i for i in waters.query(end.buffer(1)) if owners[i] != key]
        gaps = [end.distance(waters.geometries[i]) + 0.3 * bool(owners[i]) for i in near]
        return min(gaps, default=2.0)

    for key, row in rows.items():
        ends = [shapely.Point(line.coords[i]) for i in (-1, 0) for line in lines[key]]
        mouth = min(ends, key=lambda end: outlet(key, end))
        name = " ".join(key[1].removesuffix(" River").removeprefix("River ").split())
        title = name if name.endswith("Canal") else f"{name} River"
        river = DraftPlace(f"ne:{row['ne_id']}", title, "STM", mouth.y, mouth.x)
        river.also([name, f"River {name}", f"{row['name']} River", row["name"]])
        _describe(river, row)
        # The circle round the mouth that reaches the source.
        reach = max(mouth.distance(end) for end in ends) * KM_PER_DEGREE
        river.area_km2 = np.pi * reach**2 / 4
        atlas.situate(river)
        atlas.add(river)
