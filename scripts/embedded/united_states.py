"""Counties, townships and small places from the US Census."""

import gzip
import math
import re
from collections.abc import Iterator
from pathlib import Path

from embedded.atlas import Atlas, DraftPlace, km

#: Two places of one name in one state, this close, are the same place.
SAME_KM = 30
_SORT = re.compile(
    r"(.+?) (city|town|village|borough|CDP|CCD|township|charter township|plantation|municipality"
    r"|city and borough|(?:metro(?:politan)?|unified|consolidated) government)(?: \(balance\))?"
)


def _sections(path: Path) -> Iterator[tuple[str, str, float, float]]:
    """The key, description, latitude and longitude of each entry of a weather-util table."""
    for block in gzip.decompress(path.read_bytes()).decode().split("\n\n"):
        key = re.match(r"\[(\w+)\]", block)
        point = re.search(r"^(?:centroid|location) = \((.+), (.+)\)", block, re.M)
        description = re.search(r"^description = (.+)", block, re.M)
        if key and point and description:
            lat, lon = (math.degrees(float(value)) for value in point.groups())
            yield key[1].removeprefix("fips"), description[1], lat, lon


def add_places(atlas: Atlas, sources: Path) -> None:
    known = atlas.by_name(alternates=False)

    def add(place: DraftPlace) -> None:
        namesakes = known[place.name.lower()]
        if not any(p.admin1 == place.admin1 and km(p, place) < SAME_KM for p in namesakes):
            atlas.situate(place, county=True)
            namesakes.append(atlas.add(place))

    rows = list(_sections(sources / "debian/usr/share/weather-util/places.gz"))
    # Counties have five digits, places seven, and parts of counties ten.
    for fips, description, lat, lon in sorted(rows, key=lambda row: len(row[0])):
        label, _, code = description.rpartition(", ")
        if not (state := atlas.divisions.get(f"US.{code}")):
            continue
        county = atlas.divisions.get(f"US.{code}.{fips[2:5]}") if len(fips) != 7 else None
        if len(fips) == 5 and county:
            county.lat, county.lon = lat, lon
            county.also([label])
        elif match := _SORT.fullmatch(label):
            name, sort = match.groups()
            place = DraftPlace(f"census:{fips}", name, "PPL", lat, lon, "US", state.name)
            place.admin2 = county and county.name
            if sort.endswith("township"):
                place.name, place.feature = f"{name} Township", "ADM3"
                place.also([name])
            elif len(fips) == 10:
                place.feature = "ADM3"
            add(place)
