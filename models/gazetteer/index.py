"""The stored form of a gazetteer: one SQLite file, which is compressed if it is to be shipped."""

import errno
import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pyarrow as pa

from topolocate.models.gazetteer.names import buckets, normalise
from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Place

How = Literal["name", "alternate", "abbreviation", "demonym"]

#: Stored by position. A name that fits a place in two ways counts as the earlier one.
HOWS: tuple[How, ...] = ("name", "demonym", "abbreviation", "alternate")

#: The languages that names are tagged with, stored as bits by position.
LANGUAGES = (
    *("en", "de", "fr", "es", "pt", "it", "nl", "pl", "ru", "fi", "sv", "ar", "zh", "ja", "id"),
    *("uk", "tr", "ko", "fa", "hi", "vi", "cs", "el", "he", "hu", "ro", "da", "no", "th", "ca"),
)
_BITS = {language: 1 << at for at, language in enumerate(LANGUAGES)}

FORMAT = 2
PLAIN, COMPRESSED = "index.sqlite", "index.sqlite.zst"
_PER_DEGREE = 100_000  # about a metre
#: A place with this many names is well enough known to be looked for under any misspelling.
PROMINENT = 12

# An id has no declared type, so that GeoNames ids are stored as integers: a third of the size.
_TABLES = f"""
PRAGMA page_size = 4096;
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA cache_size = -200000;
PRAGMA user_version = {FORMAT};
CREATE TABLE places (
    id PRIMARY KEY, name TEXT, lat INT, lon INT, type INT, division INT, population INT, area REAL,
    prominence INT, wikidata INT
) WITHOUT ROWID;
CREATE TABLE types (type INTEGER PRIMARY KEY, kind TEXT, feature TEXT);
CREATE TABLE divisions (
    division INTEGER PRIMARY KEY, country TEXT, admin1 TEXT, admin2 TEXT, code1 TEXT, code2 TEXT
);
CREATE TABLE names (key TEXT, id, how INT, languages INT, PRIMARY KEY (key, id)) WITHOUT ROWID;
CREATE TABLE codes (code TEXT, id, PRIMARY KEY (code, id)) WITHOUT ROWID;
CREATE TABLE buckets (bucket TEXT PRIMARY KEY, keys TEXT) WITHOUT ROWID;
"""
_SCRATCH = """
PRAGMA scratch.journal_mode = OFF;
PRAGMA scratch.synchronous = OFF;
CREATE TABLE scratch.names (key, id, how, language);
CREATE TABLE scratch.buckets (bucket, key);
CREATE TABLE scratch.amended AS SELECT * FROM places;
CREATE TABLE scratch.items (id, item);
"""
# One sort on disk, then appends: inserting names as they come would touch a page for each.
_SORT = """
INSERT INTO places SELECT * FROM scratch.amended WHERE true
    ON CONFLICT (id) DO UPDATE SET prominence = max(prominence, excluded.prominence);
UPDATE places SET wikidata = item FROM scratch.items WHERE items.id = places.id;
INSERT INTO main.names SELECT key, id, min(how), sum(DISTINCT language) FROM scratch.names
    WHERE id IN (SELECT id FROM places) GROUP BY 1, 2 ORDER BY 1, 2;
INSERT INTO main.buckets SELECT bucket, group_concat(key, char(10))
    FROM (SELECT DISTINCT * FROM scratch.buckets ORDER BY 1, 2) GROUP BY 1;
"""
_PLACE = "id, name, lat, lon, kind, feature, country, admin1, admin2, population, area"
_JOINS = "CROSS JOIN types USING (type) CROSS JOIN divisions USING (division)"


@dataclass(frozen=True, slots=True)
class NamedPlace:
    """A place and its other names."""

    place: Place
    alternates: Iterable[str] = ()
    abbreviations: Iterable[str] = ()
    demonyms: Iterable[str] = ()
    languages: Mapping[str, Collection[str]] = field(default_factory=dict)  # by name
    prominence: int | None = None  # by default, the number of its names
    iso_codes: Iterable[str] = ()  # "BR" and "BRA", or "BR-PR"
    amends: bool = False  # it only gives names and prominence, if another entry has its id


class Name(NamedTuple):
    """One more name for a place that is given apart. It is dropped if that place never comes."""

    place_id: str
    text: str
    how: How
    language: str


class WikidataId(NamedTuple):
    place_id: str
    item: str  # "Q90"


Entry = NamedPlace | Name | WikidataId


# Not frozen, which would make each several times as slow to create.
@dataclass(slots=True, unsafe_hash=True)
class Match:
    """A place that a name may mean."""

    place: Place
    how: How
    languages: frozenset[str] = frozenset()  # those in which it is known to have this name
    prominence: int = 0  # how many names the place has in all languages, up to 255
    variant: str = ""  # how the name differs from the gazetteer's: one of `matching.VARIANTS`
    similarity: float = 1.0


def _stored_id(id: str) -> int | str:
    return int(id) if id.isascii() and id.isdigit() and id[0] != "0" and len(id) < 19 else id


@cache
def _languages(bits: int) -> frozenset[str]:
    return frozenset(language for language, bit in _BITS.items() if bits & bit)


def _keys(entry: NamedPlace) -> set[tuple[str, int, int]]:
    """Each name's key, how it names the place, and the bit of each of its languages."""
    groups = ([entry.place.name], entry.demonyms, entry.abbreviations, entry.alternates)
    keys = {
        (normalise(name), how, _BITS.get(language, 0))
        for how, names in enumerate(groups)
        for name in names
        for language in entry.languages.get(name) or [""]
    }
    alternate = HOWS.index("alternate")
    keys |= {(key[4:], alternate, bit) for key, _, bit in keys if key.startswith("the ")}
    return {row for row in keys if row[0]}


def _rows_of(
    entry: Entry, types: dict[Any, int], divisions: dict[Any, int]
) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """The rows that an entry adds, each with its table."""
    if isinstance(entry, WikidataId):
        yield "scratch.items", (_stored_id(entry.place_id), int(entry.item[1:]))
        return
    if isinstance(entry, Name):
        if key := normalise(entry.text):
            how, bit = HOWS.index(entry.how), _BITS.get(entry.language, 0)
            yield "scratch.names", (key, _stored_id(entry.place_id), how, bit)
        return
    p, keys = entry.place, _keys(entry)
    id = _stored_id(p.id)
    prominence = min(entry.prominence or len({row[0] for row in keys}), 255)
    point = round(p.lat * _PER_DEGREE), round(p.lon * _PER_DEGREE)
    type = types.setdefault((p.kind, p.feature), len(types))
    parts = p.country, p.admin1, p.admin2, p.admin1_code, p.admin2_code
    size = int(p.population), p.area_km2, prominence
    item = int(p.wikidata[1:]) if p.wikidata else None
    division = divisions.setdefault(parts, len(divisions))
    table = "scratch.amended" if entry.amends else "places"
    yield table, (id, p.name, *point, type, division, *size, item)
    for code in entry.iso_codes:
        yield "codes", (code, id)
        yield "codes", (code.rpartition("-")[2], id)
    for key, how, bit in keys:
        yield "scratch.names", (key, id, how, bit)
    # Of a whole GeoNames dump, most places have no people and are not worth the room.
    # Names in Latin letters are filed by their consonants, and common ones by their ends too.
    if prominence >= PROMINENT or p.population or (isinstance(id, str) and p.feature != "PPLL"):
        for key, how, bit in keys:
            common = prominence >= PROMINENT and (not how or 0 < bit <= _BITS["id"])
            latin = key.isascii() and (prominence >= PROMINENT or not how)
            if common or latin:
                for bucket in buckets(key)[0 if latin else 1 : 3 if common else 1]:
                    yield "scratch.buckets", (bucket, key)


def _fill(database: sqlite3.Connection, entries: Iterator[Entry]) -> None:
    types: dict[Any, int] = {}
    divisions: dict[Any, int] = {}

    def insert(table: str, rows: list[tuple[Any, ...]]) -> None:
        if rows:
            marks = ",".join("?" * len(rows[0]))
            database.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({marks})", rows)

    # Entries that outlive a small batch would set off Python's slowest garbage collections.
    while batch := list(islice(entries, 100)):
        tables: dict[str, list[tuple[Any, ...]]] = {}
        for entry in batch:
            for table, row in _rows_of(entry, types, divisions):
                tables.setdefault(table, []).append(row)
        for table, rows in tables.items():
            insert(table, rows)
    insert("types", [(n, *type) for type, n in types.items()])
    insert("divisions", [(n, *division) for division, n in divisions.items()])


def write_index(folder: Path, entries: Iterable[Entry], *, compress: bool = True) -> dict[str, int]:
    """Index a stream of entries in bounded memory, and count the new places and the names.

    Of entries with one id, the last gives the place and all give their names. A compressed index
    is a third of the size but is read whole into memory, so it suits a small one.
    """
    folder.mkdir(parents=True, exist_ok=True)
    path, scratch = folder / PLAIN, folder / "scratch.sqlite"
    for old in (path, scratch, folder / COMPRESSED):
        old.unlink(missing_ok=True)
    try:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(_TABLES)
            database.execute("ATTACH ? AS scratch", [str(scratch)])
            database.executescript(_SCRATCH)
            _fill(database, iter(entries))
            [(places,)] = database.execute("SELECT count(*) FROM places")
            database.executescript(_SORT)
            [(names,)] = database.execute("SELECT count(*) FROM main.names")
            if compress:
                database.execute("VACUUM")
    except sqlite3.OperationalError as error:
        code = errno.ENOSPC if error.sqlite_errorcode == sqlite3.SQLITE_FULL else errno.EIO
        raise OSError(code, str(error), str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)
    if compress:
        (folder / COMPRESSED).write_bytes(pa.Codec("zstd", 19).compress(path.read_bytes()))
        path.unlink()
    return {"places": places, "names": names}


def _place(row: tuple[Any, ...]) -> Place:
    return Place(str(row[0]), row[1], row[2] / _PER_DEGREE, row[3] / _PER_DEGREE, *row[4:14])


def _database_file(stream: pa.NativeFile) -> bytearray:
    """Read into one buffer of the size that SQLite's header gives: a growing one is copied."""
    header = stream.read(32)
    file = bytearray(int.from_bytes(header[16:18]) * int.from_bytes(header[28:]))
    file[:32] = header
    if stream.readinto(memoryview(file)[32:]) < max(len(file) - 32, 1):
        raise OSError("it is cut short")
    return file


class Index:
    """Reads what `write_index` wrote, and writes nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        try:
            if (folder / COMPRESSED).exists():
                self._database = sqlite3.connect(":memory:", check_same_thread=False)
                with pa.input_stream(folder / COMPRESSED, compression="zstd") as stream:
                    self._database.deserialize(_database_file(stream))
            else:
                # Immutable: no lock is taken, so it may lie on a read-only or shared disk.
                address = f"{(folder / PLAIN).absolute().as_uri()}?mode=ro&immutable=1"
                self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
        except (sqlite3.Error, OSError, MemoryError) as error:
            raise self._damaged(error) from error
        self._rows("PRAGMA cache_size = -64000")
        if (version := self._rows("PRAGMA user_version")[0][0]) > FORMAT:
            raise InputError(
                f"{folder}: written in format {version}, and this topolocate reads up to "
                f"{FORMAT}. Upgrade topolocate."
            )
        self._current = version == FORMAT
        added = "code1, code2, 'Q' || wikidata, prominence" if self._current else "NULL,NULL,NULL,0"
        self._places = f"SELECT {_PLACE}, {added} FROM places {_JOINS}"
        self._tags = "languages" if self._current else "0"
        self._find = (
            f"SELECT {_PLACE}, {added}, how, {self._tags} "
            f"FROM names CROSS JOIN places USING (id) {_JOINS} WHERE key=?"
        )

    def _damaged(self, error: Exception) -> InputError:
        return InputError(
            f"{self._folder}: the gazetteer index is missing or damaged ({error}). "
            "Delete the folder and run again, or reinstall topolocate if it is the embedded one."
        )

    def _rows(self, query: str, *values: int | str) -> list[tuple[Any, ...]]:
        try:
            with self._lock:
                return self._database.execute(query, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._damaged(error) from error

    def find(self, key: str, most: int | None = None) -> list[Match]:
        """The places that have a name with this key, or the `most` with the most people."""
        limit = f" ORDER BY population DESC LIMIT {most}" if most else ""
        return [
            Match(_place(row), HOWS[row[15]], _languages(row[16]), row[14])
            for row in self._rows(self._find + limit, key)
        ]

    def place(self, id: str) -> Place | None:
        rows = self._rows(f"{self._places} WHERE id=?", _stored_id(id))
        return _place(rows[0]) if rows else None

    def prominence(self, id: str) -> int:
        rows = self._rows(f"{self._places} WHERE id=?", _stored_id(id))
        return rows[0][14] if rows else 0

    def places(self) -> Iterator[Place]:
        """Every place, by id."""
        last = 0
        while rows := self._rows(f"{self._places} WHERE id>? ORDER BY id LIMIT 10000", last):
            yield from map(_place, rows)
            last = rows[-1][0]

    def names(self) -> Iterator[tuple[str, str, How, frozenset[str]]]:
        """Every key, with a place's id, how it names that place, and its languages."""
        query = f"SELECT key, id, how, {self._tags} FROM names WHERE (key, id)>(?,?) LIMIT 10000"
        last = "", 0
        while rows := self._rows(query, *last):
            yield from ((key, str(id), HOWS[how], _languages(bits)) for key, id, how, bits in rows)
            last = rows[-1][:2]

    def coded(self, code: str) -> list[Place]:
        query = f"{self._places} WHERE id IN (SELECT id FROM codes WHERE code=?)"
        return [_place(row) for row in self._rows(query, code)] if self._current else []

    def division_codes(self) -> dict[tuple[str, str, str | None], tuple[str | None, str | None]]:
        """The codes of each pair of divisions, by their country and names."""
        query = "SELECT country, admin1, admin2, code1, code2 FROM divisions WHERE admin1 NOT NULL"
        return {row[:3]: row[3:] for row in self._rows(query)} if self._current else {}

    def known(self, keys: Collection[str]) -> list[str]:
        """Those of the keys that some place has."""
        query = f"SELECT DISTINCT key FROM names WHERE key IN ({','.join('?' * len(keys))})"
        return [key for (key,) in self._rows(query, *keys)]

    def bucket(self, bucket: str) -> list[str]:
        """The keys of which `names.buckets` gives this."""
        query = "SELECT keys FROM buckets WHERE bucket=?"
        rows = self._rows(query, bucket) if self._current else []
        return rows[0][0].split("\n") if rows else []

    def starting(self, prefix: str, most: int) -> list[str]:
        query = "SELECT DISTINCT key FROM names WHERE key>=? AND key<? ORDER BY key LIMIT ?"
        return [key for (key,) in self._rows(query, prefix, prefix + "\U0010ffff", most)]

    def has_prefix(self, prefix: str) -> bool:
        rows = self._rows("SELECT key FROM names WHERE key>=? ORDER BY key LIMIT 1", prefix)
        return bool(rows) and rows[0][0].startswith(prefix)
