"""A table of places: name, lat and lon, and whatever else is known.

A small one is the user's own, and must be right. A large one is a reference such as Who's On First,
Pleiades or Wikipedia's geotags, and is taken as its publisher wrote it.
"""

import math
import re
import unicodedata
from collections.abc import Iterator
from functools import cache, partial
from hashlib import sha256
from itertools import chain, islice

from rapidfuzz import fuzz

from topolocate.models.gazetteer.index import USER
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.spellings import romanise
from topolocate.models.text.keys import normalise
from topolocate.schemas.errors import InputError
from topolocate.tasks.gazetteers.divisions import country_code, county_name, state_of
from topolocate.tasks.gazetteers.kinds import type_of
from topolocate.tasks.gazetteers.rows import LARGE, Row, RowCounts, say_it_is_a_reference
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.fields import Columns, Record, quote
from topolocate.tasks.io.tabular import read_records

COLUMNS: Columns = {
    "name": ("place_name", "place", "toponym", "location", "site", "title", "city", "town"),
    "id": ("place_id",),
    "geonames_id": ("geonameid",),
    "kind": ("feature_code", "type", "feature", "class", "category", "placetype"),
    "country": ("country_code", "country_name", "iso2"),
    "admin1": ("state", "province", "region"),
    "admin2": ("county", "district"),
    "population": ("pop", "inhabitants"),
    "alternates": (
        *("alternate_names", "alternative_names", "alt_names", "aliases", "other_names", "names"),
    ),
    "page_length": ("page_len",),
    "precision": ("location_precision",),
    "end_year": ("max_date",),
}
MAX_NAME = 500
_MAX_POPULATION = 10**11

_SPACES = re.compile(r"[\s\x00-\x1f]+")
_QUALIFIER = re.compile(r" \([^()]*\)$")
#: Editors' marks: of a name that is conjectured or doubtful, and of letters that may be absent.
_MARKS = re.compile(r"[*?‘’\[\]]|(?<=\w)\(|\)(?=\w)")
_NAMELESS = re.compile(r"Untitled$|Unnamed ")
_NOT_PLACES = ("event", "people", "false toponym")
_DATED = re.compile(r"(1[5-9]|20)\d\d(–\d+)? ")  # "2010 Haiti earthquake"
#: A page has about this many bytes for each name that the embedded gazetteer has of its place.
_BYTES_A_NAME = 2500
#: A rough point is often the centre of a map square of one degree.
_ROUGH_KM = 50
#: A village with more names than this has been given those of a namesake or of a common noun.
_VILLAGE, _VILLAGE_NAMES = 10_000, 8


def _names(record: Record) -> list[str]:
    others = record.text("alternates")
    parts = re.split("[;|\n]" if re.search("[;|\n]", others) else ",", others) if others else ()
    written = (unicodedata.normalize("NFC", name) for name in (record.text("name"), *parts))
    names = [_SPACES.sub(" ", name).strip() for name in written]
    if len(longest := max(names, key=len)) > MAX_NAME:
        raise record.error(
            f"the name {quote(longest)} is over the limit of {MAX_NAME} characters. "
            "Put other names under `alternates`, with ; between them."
        )
    return names


def _point(record: Record) -> tuple[float, float] | None:
    try:  # as a program writes them, which is ten times as quick to read
        lat, lon = float(record.values["lat"]), float(record.values["lon"])
    except (TypeError, ValueError):
        return record.point()
    return (lat, lon) if abs(lat) <= 90 and abs(lon) <= 180 else record.point()


def _given_id(record: Record, column: str) -> str:
    return re.sub(r"^(\d+)[.,]0$", r"\1", record.text(column))  # as a data frame with gaps writes


def _digest(row: Row) -> str:
    return sha256(f"{row['name']} {row['lat']:.5f} {row['lon']:.5f}".encode()).hexdigest()[:12]


class TableReader:
    """`own` says whose it is outright. `source` begins the ids of a reference's places."""

    def __init__(
        self, file: InputFile, source: str, own: bool | None, embedded: Gazetteer, counts: RowCounts
    ) -> None:
        self._source, self._embedded, self._counts = source, embedded, counts
        self._faults = 0
        self._first_fault: InputError | None = None
        self._country = cache(lambda text: country_code(text, embedded))
        self._state = cache(lambda text, country: state_of(text, country, embedded))
        self._county = cache(partial(county_name, embedded=embedded))
        required = ("name", "lat", "lon")
        records = read_records(file.path, COLUMNS, required, name=file.name, on_error=self._fault)
        start = list(islice(records, LARGE + 1))
        self._records = chain(start, records)
        has = {column for column in COLUMNS if start and start[0].has(column)}
        # A publisher's habits are undone only in a table that has its columns.
        self._geotags, self._pleiades = "page_length" in has, {"precision", "end_year"} <= has
        self._whos_on_first = {"geonames_id", "alternates", "population"} <= has
        self._published = self._geotags or self._pleiades or self._whos_on_first
        self.own = len(start) <= LARGE and not self._geotags if own is None else own
        if own is None and not (self.own or self._geotags):
            say_it_is_a_reference(file.name)

    def _fault(self, error: InputError) -> None:
        self._faults, self._first_fault = self._faults + 1, self._first_fault or error

    def rows(self) -> Iterator[Row]:
        count = 0
        for count, record in enumerate(self._records, 1):  # noqa: B007
            try:
                row = self._row(record)
            except InputError as error:
                self._fault(error)
                row = None
            if self.own and self._first_fault:
                break
            if row:
                yield row
        if self._first_fault:
            if self.own:
                raise self._first_fault
            self._counts.drop_impossible(self._faults, count, self._first_fault)

    def _row(self, record: Record) -> Row | None:
        names, point = _names(record), _point(record)
        if not names[0] or point is None:
            self._counts.dropped["no coordinates" if names[0] else "no name or id"] += 1
            return None
        population = record.integer("population") or 0
        if not 0 <= population < _MAX_POPULATION:
            raise record.error(f"the population is {population}. Give a count of people, or none.")
        row = {"name": names[0], "alternates": names[1:], "population": population}
        row["lat"], row["lon"] = point
        known = type_of(record.text("kind"))
        row["kind"], row["feature"] = known or ("site", "")
        if not self.own and not self._as_reference(record, row):
            return None
        if self.own:
            row["id"] = self._own_id(record, row, names)
            self._counts.repaired.update(["unknown kind, taken as a site"] * (not known))
        country = self._country(record.text("country"))
        if record.text("country") and not country:
            self._counts.repaired["unknown country, left out"] += 1
        state = self._state(record.text("admin1"), country)
        row["country"] = state.country if state else country
        as_given = record.text("admin1") if self.own or not self._published else None
        row["admin1"] = state.admin1 if state else as_given or None
        row["admin2"] = self._county(record.text("admin2"), row["country"], row["admin1"])
        return row

    def _own_id(self, record: Record, row: Row, names: list[str]) -> str:
        given = _given_id(record, "id" if record.has("id") else "geonames_id")
        # Users number their own rows too, so a number alone does not make a row a GeoNames place.
        known = given and self._embedded.place(given)
        if known and any(
            m.place.id == given for name in names for m in self._embedded.lookup(name)
        ):
            return given
        return USER + (given.removeprefix(USER) or _digest(row))

    def _as_reference(self, record: Record, row: Row) -> bool:
        """Read a publisher's conventions into the row. False if it is no named place."""
        title, kind = row["name"], record.text("kind")
        if (self._published and kind in _NOT_PLACES) or (self._geotags and _DATED.match(title)):
            self._counts.dropped["not a place"] += 1
            return False
        name, others = _QUALIFIER.sub("", title), row["alternates"]
        row["id"] = f"{self._source}:{_given_id(record, 'id') or _digest(row)}"
        if self._geotags:
            names = [name.partition(", ")[0], name, *others]
            row["id"] = "wikipedia:" + title.replace(" ", "_")
            row["prominence"] = max(1, (record.integer("page_length") or 0) // _BYTES_A_NAME)
        elif self._pleiades:
            names = [*(_MARKS.sub("", part).strip() for part in name.split("/")), *others]
            names = [own for own in names if not _NAMELESS.match(own)]
        else:  # "Biel/Bienne" is a town's two names, but "Ndiru A/B Clinic" is one
            parts = name.split("/") if self._whos_on_first else []
            names = [title, name, *map(str.strip, parts), *others]
        names = list(filter(None, dict.fromkeys(names)))
        if not names:
            self._counts.dropped["no name or id"] += 1
            return False
        small = self._whos_on_first and row["population"] < _VILLAGE
        if small and len(names) > _VILLAGE_NAMES:
            own = romanise(normalise(names[0]))
            alike = (n for n in names[1:] if fuzz.ratio(romanise(normalise(n)), own) >= 70)
            names, row["prominence"] = [names[0], *alike], 1
        row["name"], *row["alternates"] = names
        if record.text("precision") == "rough":
            row["area_km2"] = math.pi * _ROUGH_KM**2
        if row["feature"] == "PPL" and (record.number("end_year") or 2000) < 1900:
            row["feature"] = "PPLH"
        if (id := _given_id(record, "geonames_id")).isdecimal():
            row["geonames_id"] = id
        return True
