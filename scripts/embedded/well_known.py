"""Add what is written for this project: the text files in this folder."""

import math
from pathlib import Path

from embedded.atlas import Atlas, DraftPlace, km, split

LARGE = ("RGN", "PCLH", "ZN", "ADM1", "ADMD", "PEN", "ISL", "ISLS", "DLTA", "VAL", "OCN", "GULF")


def _group(feature: str) -> str:
    return "town" if feature.startswith("PPL") else "large" if feature in LARGE else "small"


def read_list(file: str) -> list[str]:
    lines = Path(__file__).with_name(file).read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def add_places(atlas: Atlas, file: str) -> None:
    known = atlas.by_name(alternates=False)
    for line in read_list(file):
        name, feature, lat, lon, radius, country, names, people, *parts = map(
            str.strip, line.split("|")
        )
        key = "known:" + "-".join(name.lower().replace(".", "").split())
        place = DraftPlace(key, name, feature, float(lat), float(lon), country or None)
        twins = [
            twin
            for twin in known[name.lower()]
            if _group(twin.feature) == _group(feature) and km(twin, place) < float(radius) + 20
        ]
        if not twins and key in atlas.places:
            raise ValueError(f"{file}: {name} is listed twice, at different points")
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
        place.listed, place.parts = True, set(" ".join(parts).split())
        atlas.unions += [place] * bool(place.parts)
