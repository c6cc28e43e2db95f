"""Add the places of well_known.txt."""

import math
from pathlib import Path

from embedded.atlas import Atlas, DraftPlace, km, split

LARGE = ("RGN", "PCLH", "ZN", "ADM1", "ADMD", "PEN", "ISL", "ISLS", "DLTA", "VAL", "OCN", "GULF")


def _group(feature: str) -> str:
    return "town" if feature.startswith("PPL") else "large" if feature in LARGE else "small"


def add_well_known(atlas: Atlas) -> None:
    known = atlas.by_name(alternates=False)
    for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        if not line or line.startswith("#"):
            continue
        name, feature, lat, lon, radius, country, names, people = map(str.strip, line.split("|"))
        key = "known:" + "-".join(name.lower().replace(".", "").split())
        place = DraftPlace(key, name, feature, float(lat), float(lon), country or None)
        twins = [
            twin
            for twin in known[name.lower()]
            if _group(twin.feature) == _group(feature) and km(twin, place) < float(radius) + 20
        ]
        if twins:
            place = twins[0]
        elif country and float(radius) < 200:
            atlas.situate(atlas.add(place))
        else:
            atlas.add(place)
        place.area_km2 = place.area_km2 or math.pi * float(radius) ** 2
        place.abbreviations.update(n for n in split(names) if n.isupper())
        place.also(split(names))
        place.people(split(people))
        place.english.update([name, *split(names)])
