"""A user's own table of places: name, lat and lon, and whatever else is known."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256

from topolocate.models.gazetteer.index import NamedPlace
from topolocate.models.gazetteer.lookup import USER, Gazetteer, normalise
from topolocate.schemas.records import Place, class_of
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.fields import Columns, Record, quote
from topolocate.tasks.io.tabular import read_records

COLUMNS: Columns = {
    "name": ("place_name", "place", "toponym", "location", "site", "title", "city", "town"),
    "id": ("place_id", "geonameid", "geonames_id"),
    "kind": ("feature_code", "type", "feature", "class", "category"),
    "country": ("country_code", "country_name", "iso2"),
    "admin1": ("state", "province", "region"),
    "admin2": ("county", "district"),
    "population": ("pop", "inhabitants"),
    "alternates": ("alternate_names", "alternative_names", "alt_names", "aliases", "other_names"),
}
MAX_NAME = 500
_MAX_POPULATION = 10**11

#: The kind and feature code for each word that the `kind` column may hold.
_TYPES = {
    **dict.fromkeys(("ppl", "city", "town", "village", "hamlet"), ("ppl", "PPL")),
    **dict.fromkeys(("state", "province"), ("civil", "ADM1")),
    **dict.fromkeys(("county", "district"), ("civil", "ADM2")),
    **dict.fromkeys(("river", "stream", "creek"), ("water", "STM")),
    **{kind: (kind, "") for kind in ("water", "terrain", "site")},
    "capital": ("capital", "PPLC"),
    "country": ("civil", "PCLI"),
    "civil": ("civil", "ADMD"),
    "region": ("region", "RGN"),
    "lake": ("water", "LK"),
    "mountain": ("terrain", "MT"),
    "island": ("terrain", "ISL"),
    "": ("site", ""),
}


def _type(text: str, repaired: Counter[str]) -> tuple[str, str]:
    if (word := normalise(text)) in _TYPES:
        return _TYPES[word]
    if text.isupper() and (kind := class_of(text)):
        return kind, text
    repaired["unknown kind, taken as a site"] += 1
    return _TYPES[""]


def _country(text: str, embedded: Gazetteer, repaired: Counter[str]) -> str | None:
    """The two-letter ISO code, from that code or a name."""
    if re.fullmatch("[A-Za-z]{2}", text):
        return "GB" if text.upper() == "UK" else text.upper()
    matches = sorted(embedded.lookup(text), key=lambda match: match.how == "alternate")
    codes = [m.place.country for m in matches if m.place.is_country]
    if text and not codes:
        repaired["unknown country, left out"] += 1
    return codes[0] if codes else None


def _division(text: str, country: str | None, embedded: Gazetteer) -> tuple[str | None, str | None]:
    """The country and the division as the embedded gazetteer has them, if it is clear which."""
    places = (match.place for match in embedded.lookup(text))
    known = [p for p in places if p.feature == "ADM1" and country in (None, p.country)]
    return (known[0].country, known[0].admin1) if len(known) == 1 else (country, text or None)


def _names(record: Record) -> list[str]:
    others = record.text("alternates")
    parts = re.split("[;|\n]" if re.search("[;|\n]", others) else ",", others)
    written = (unicodedata.normalize("NFC", name) for name in (record.text("name"), *parts))
    names = [re.sub(r"[\s\x00-\x1f]+", " ", name).strip() for name in written]
    if len(longest := max(names, key=len)) > MAX_NAME:
        raise record.error(
            f"the name {quote(longest)} is over the limit of {MAX_NAME} characters. "
            "Put other names under `alternates`, with ; between them."
        )
    return names


def _id(given: str, names: list[str], point: tuple[float, float], embedded: Gazetteer) -> str:
    given = re.sub(r"^(\d+)[.,]0$", r"\1", given)  # as a data frame with gaps writes integers
    # Users number their own rows too, so a number alone does not make a row a GeoNames place.
    if given and any(m.place.id == given for name in names for m in embedded.lookup(name)):
        return given
    content = f"{names[0]} {point[0]:.5f} {point[1]:.5f}"
    return USER + (given.removeprefix(USER) or sha256(content.encode()).hexdigest()[:12])


def read_table(
    file: InputFile, embedded: Gazetteer, dropped: Counter[str], repaired: Counter[str]
) -> Iterator[NamedPlace]:
    for record in read_records(file.path, COLUMNS, ("name", "lat", "lon"), name=file.name):
        names, point = _names(record), record.point()
        if not names[0] or point is None:
            dropped["no coordinates" if names[0] else "no name or id"] += 1
            continue
        population = record.integer("population") or 0
        if not 0 <= population < _MAX_POPULATION:
            raise record.error(f"the population is {population}. Give a count of people, or none.")
        country = _country(record.text("country"), embedded, repaired)
        place = Place(
            _id(record.text("id"), names, point, embedded),
            names[0],
            *point,
            *_type(record.text("kind"), repaired),
            *_division(record.text("admin1"), country, embedded),
            record.text("admin2") or None,
            population,
        )
        yield NamedPlace(place, names[1:])
