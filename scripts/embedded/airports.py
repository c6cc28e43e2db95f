"""Airports that have an IATA code, from airportsdata."""

import csv
import re
from pathlib import Path

from embedded.atlas import Atlas, DraftPlace

#: The airports of a city this large are known without its name: "Heathrow", "Schiphol".
METROPOLIS = 700_000
_ORDINARY = ("North", "South", "Central", "County", "Capital", "Executive", "Intercontinental")


def add_airports(atlas: Atlas, sources: Path) -> None:
    towns = atlas.by_name(alternates=True)
    with (sources / "python/airportsdata/airports.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["iata"]]
    for row in rows:
        name, city, point = row["name"], row["city"], (float(row["lat"]), float(row["lon"]))
        if not re.search(r"Airport|Air (Force )?Base", name) or re.search("[/(]", name):
            continue
        airport = atlas.add(DraftPlace(f"icao:{row['icao']}", name, "AIRP", *point, row["country"]))
        atlas.situate(airport, county=True)
        short = re.sub(" (International|Regional|Municipal)", "", name)
        airport.also([short])
        served = [town for town in towns[city.lower()] if town.country == airport.country]
        if served and served[0].population >= METROPOLIS:
            own = [word for word in short.replace(city, "").split() if word != "Airport"]
            if len(own) == 1 and len(own[0]) > 4 and own[0].isalpha() and own[0] not in _ORDINARY:
                airport.also([f"{own[0]} Airport", *own * name.startswith(city)])
                airport.population = served[0].population // 100
