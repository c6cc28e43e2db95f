"""Write each country's languages and postcode patterns, from babel and google-i18n-address.

python scripts/build_countries.py
"""

import json
from typing import Any

import i18naddress
from babel.core import get_global

from topolocate.models.gazetteer.index import Index
from topolocate.models.gazetteer.lookup import EMBEDDED
from topolocate.models.hybrid.language import COUNTRIES

LEAST_PERCENT = 3


def languages(code: str, population: int) -> dict[str, list[float]]:
    found: dict[str, list[float]] = {}
    for tag, use in get_global("territory_languages").get(code, {}).items():
        status, share = use["official_status"], use["population_percent"] / 100
        official = 0.5 if status == "official_regional" else float(bool(status))
        if official or 100 * share >= LEAST_PERCENT:
            language = {"nb": "no", "nn": "no"}.get(tag, tag.partition("_")[0])
            entry = [round(share, 2), official, round(share * population)]
            found[language] = max(found.get(language, entry), entry)
    return dict(sorted(found.items()))


def postcodes(code: str) -> dict[str, str]:
    """The country's pattern, and the prefixes of each division by its ISO 3166-2 code."""
    try:
        rules = i18naddress.load_validation_data(code)
    except ValueError:
        return {}
    return {
        f"{code}-{rule['isoid']}" if "isoid" in rule else key: rule["zip"]
        for key, rule in rules.items()
        if "zip" in rule and (key == code or ("isoid" in rule and key.count("/") == 1))
    }


def main() -> None:
    found: dict[str, Any] = {}
    for place in sorted(Index(EMBEDDED).places(), key=lambda place: place.population):
        if place.is_country and place.country and place.feature != "PCLH":
            found[place.country] = {
                "point": [round(place.lat, 1), round(place.lon, 1)],
                "languages": languages(place.country, place.population),
                "postcodes": postcodes(place.country),
            }
    lines = (f'"{code}":{json.dumps(found[code], separators=",:")}' for code in sorted(found))
    COUNTRIES.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    main()
