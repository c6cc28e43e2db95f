"""The stored form of a gazetteer: one SQLite file, which is compressed if it is to be shipped."""

import errno
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from topolocate.models.gazetteer.names import normalise
from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Place
from topolocate.schemas.tables import FORMAT

How = Literal["name", "alternate", "abbreviation", "demonym"]

#: Stored by position. A name that fits a place in two ways counts as the earlier one.
HOWS: tuple[How, ...] = ("name", "demonym", "abbreviation", "alternate")

PLAIN, COMPRESSED = "index.sqlite", "index.sqlite.zst"
_PER_DEGREE = 100_000  # about a metre

# An id has no declared type, so that GeoNames ids are stored as integers: a third of the size.
_TABLES = f"""
PRAGMA page_size = 4096;
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA cache_size = -200000;
PRAGMA user_version = {FORMAT};
CREATE TABLE places (
    id PRIMARY KEY, name TEXT, lat INT, lon INT, type INT, division INT, population INT, area REAL
) WITHOUT ROWID;
CREATE TABLE types (type INTEGER PRIMARY KEY, kind TEXT, feature TEXT);
CREATE TABLE divisions (division INTEGER PRIMARY KEY, country TEXT, admin1 TEXT, admin2 TEXT);
CREATE TABLE names (key TEXT, id, how INT, PRIMARY KEY (key, id)) WITHOUT ROWID;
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


def _stored_id(id: str) -> int | str:
    return int(id) if id.isascii() and id.isdigit() and id[0] != "0" and len(id) < 19 else id


def _keys(entry: NamedPlace) -> dict[str, int]:
    groups = ([entry.place.name], entry.demonyms, entry.abbreviations, entry.alternates)
    keys: dict[str, int] = {}
    for how, names in enumerate(groups):
        for name in names:
            keys.setdefault(normalise(name), how)
    for key in [key for key in keys if key.startswith("the ")]:
        keys.setdefault(key.removeprefix("the "), HOWS.index("alternate"))
    keys.pop("", None)
    return keys


def _fill(database: sqlite3.Connection, entries: Iterator[NamedPlace]) -> None:
    types: dict[tuple[str, str], int] = {}
    divisions: dict[tuple[str | None, ...], int] = {}
    # Entries that outlive a small batch would set off Python's slowest garbage collections.
    while batch := list(islice(entries, 100)):
        places, names = [], []
        for entry in batch:
            p = entry.place
            id = _stored_id(p.id)
            lat, lon = round(p.lat * _PER_DEGREE), round(p.lon * _PER_DEGREE)
            type = types.setdefault((p.kind, p.feature), len(types))
            division = divisions.setdefault((p.country, p.admin1, p.admin2), len(divisions))
            places.append((id, p.name, lat, lon, type, division, int(p.population), p.area_km2))
            names += [(key, id, how) for key, how in _keys(entry).items()]
        database.executemany("INSERT OR REPLACE INTO places VALUES (?,?,?,?,?,?,?,?)", places)
        database.executemany("INSERT INTO scratch.names VALUES (?,?,?)", names)
    database.executemany("INSERT INTO types VALUES (?,?,?)", [(n, *t) for t, n in types.items()])
    database.executemany(
        "INSERT INTO divisions VALUES (?,?,?,?)", [(n, *d) for d, n in divisions.items()]
    )
    # One sort on disk, then appends: inserting names as they come would touch a page for each.
    database.execute("INSERT OR IGNORE INTO main.names SELECT * FROM scratch.names ORDER BY 1,2,3")
    database.commit()


def write_index(
    folder: Path, entries: Iterable[NamedPlace], *, compress: bool = True
) -> dict[str, int]:
    """Index a stream of entries in bounded memory, and count the places and names.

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
            database.executescript(
                "PRAGMA scratch.journal_mode = OFF; PRAGMA scratch.synchronous = OFF;"
                "CREATE TABLE scratch.names (key, id, how);"
            )
            _fill(database, iter(entries))
            counts = {
                table: database.execute(f"SELECT count(*) FROM main.{table}").fetchone()[0]
                for table in ("places", "names")
            }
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
    return counts


def _place(row: tuple[Any, ...]) -> Place:
    return Place(str(row[0]), row[1], row[2] / _PER_DEGREE, row[3] / _PER_DEGREE, *row[4:11])


class Index:
    """Reads what `write_index` wrote, and writes nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        try:
            if (folder / COMPRESSED).exists():
                self._database = sqlite3.connect(":memory:", check_same_thread=False)
                with pa.input_stream(folder / COMPRESSED, compression="zstd") as stream:
                    self._database.deserialize(memoryview(stream.read_buffer()))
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

    def find(self, key: str) -> list[tuple[Place, How]]:
        """The places that have a name with this key."""
        query = f"SELECT {_PLACE}, how FROM names CROSS JOIN places USING (id) {_JOINS} WHERE key=?"
        return [(_place(row), HOWS[row[-1]]) for row in self._rows(query, key)]

    def place(self, id: str) -> Place | None:
        rows = self._rows(f"SELECT {_PLACE} FROM places {_JOINS} WHERE id=?", _stored_id(id))
        return _place(rows[0]) if rows else None

    def places(self) -> Iterator[Place]:
        """Every place, by id."""
        query = f"SELECT {_PLACE} FROM places {_JOINS} WHERE id>? ORDER BY id LIMIT 10000"
        last = 0
        while rows := self._rows(query, last):
            yield from map(_place, rows)
            last = rows[-1][0]

    def has_prefix(self, prefix: str) -> bool:
        rows = self._rows("SELECT key FROM names WHERE key>=? ORDER BY key LIMIT 1", prefix)
        return bool(rows) and rows[0][0].startswith(prefix)
