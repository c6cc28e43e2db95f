"""Counties, townships and small places from the US Census, hamlets from ZIP codes."""

import bz2
import gzip
import json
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
_BUSINESS = re.compile(
    r"\b(Inc|Co|Corp|Bank|Dept|Ins|Brm|Service|Svc|Mail|Company|Office|Univ|Firm|No|[NSEW])\b|\d"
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

    codes = json.loads(bz2.decompress((sources / "python/zipcodes/zips.json.bz2").read_bytes()))
    for field in ("city", "acceptable_cities", "unacceptable_cities"):
        for row in codes:
            state = atlas.divisions.get(f"US.{row['state']}")
            if not state or row["zip_code_type"] not in ("STANDARD", "PO BOX"):
                continue
            point = float(row["lat"] or 0), float(row["long"] or 0)
            for name in [row[field]] if field == "city" else row[field]:
                name = re.sub(r"^Mc (?=[A-Z])", "Mc", name)
                # The lists also hold firms, and names cut short to fit an address line.
                spelt_out = all(re.search("[aeiouy]", word.lower()) for word in name.split())
                if all(point) and spelt_out and len(name) > 3 and not _BUSINESS.search(name):
                    key = f"zip:{row['zip_code']}-{name.lower().replace(' ', '-')}"
                    add(
                        DraftPlace(
                            key, name, "PPLL", *point, "US", state.name, row["county"] or None
                        )
                    )
