"""Airports that have an IATA code, from airportsdata."""

import csv
import re
from pathlib import Path

from embedded.atlas import Atlas, DraftPlace, km

#: The airports of a city this large are known without its name: "Heathrow", "Schiphol".
METROPOLIS = 700_000
_ORDINARY = ("North", "South", "Central", "County", "Capital", "Executive", "Intercontinental")
_SERVES_KM = 80


def _rows(sources: Path) -> list[dict[str, str]]:
    with (sources / "python/airportsdata/airports.csv").open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if row["iata"]]


def add_airports(atlas: Atlas, sources: Path) -> None:
    towns = atlas.by_name(alternates=True)
    for row in _rows(sources):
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


def add_codes(atlas: Atlas, sources: Path) -> None:
    """Each one's codes and the town that it serves. This adds those with irregular names too."""
    towns = atlas.by_name(alternates=True)
    for row in _rows(sources):
        if not (airport := atlas.places.get(id := f"icao:{row['icao']}")):
            name, point = re.sub(r" ?\(.*?\)", "", row["name"]), (row["lat"], row["lon"])
            if not re.search("Air|Aero|Field|Base|port", name):  # "Schiphol", or a town's name
                name += " Airport"
            airport = atlas.add(DraftPlace(id, name, "AIRP", *map(float, point), row["country"]))
            atlas.situate(airport, county=True)
        airport.abbreviations |= {c for c in (row["iata"], row["icao"]) if c.isalpha()}
        served = (town for town in towns[row["city"].lower()] if town.feature.startswith("PPL"))
        airport.city = next((town.name for town in served if km(town, airport) < _SERVES_KM), None)
