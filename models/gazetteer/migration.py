"""Open an index of format 1 or 2, which is one SQLite file, through a copy in today's format."""

import atexit
import hashlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import platformdirs
import pyarrow as pa

from topolocate.models.gazetteer.build import write_index
from topolocate.models.gazetteer.entries import Entry
from topolocate.models.gazetteer.index import FORMAT, HOWS, LANGUAGES, Index, damaged

_PLACES = """SELECT CAST(id AS TEXT) AS id, name, lat / 1e5 AS lat, lon / 1e5 AS lon, kind, feature,
    country, admin1, admin2, population, area AS area_km2 {}
    FROM places CROSS JOIN types USING (type) CROSS JOIN divisions USING (division)"""
_SECOND = ", code1 AS admin1_code, code2 AS admin2_code, 'Q' || wikidata AS wikidata, prominence"
_NAMES = "SELECT CAST(id AS TEXT) AS place_id, key AS text, hows.column2 AS how {} FROM names "
_NAMES += f"CROSS JOIN (VALUES {str(list(enumerate(HOWS)))[1:-1]}) hows ON how = hows.column1"
_TAGS = f" LEFT JOIN (VALUES {str(list(enumerate(LANGUAGES)))[1:-1]}) tags"
_TAGS += " ON languages >> tags.column1 & 1"


def old_entries(database: sqlite3.Connection) -> Iterator[Entry]:
    queries = _PLACES.format(""), _NAMES.format("")
    if database.execute("PRAGMA user_version").fetchone()[0] == 2:
        queries = _PLACES.format(_SECOND), _NAMES.format(", tags.column2 AS language") + _TAGS
    for cursor in map(database.execute, queries):
        while rows := cursor.fetchmany(50_000):
            columns = [list(column) for column in zip(*rows, strict=True)]
            yield pa.table(columns, names=[column[0] for column in cursor.description])


def migrated(file: Path) -> Index:
    """The copy is made once, in the user's cache. The file and its folder are only read."""
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()[:32]
    cache = platformdirs.user_cache_path("topolocate") / "indexes"
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
    if (target := cache / f"{digest}-{FORMAT}").exists():
        return Index(target)
    partial = Path(tempfile.mkdtemp(dir=cache if os.access(cache, os.W_OK) else None))
    atexit.register(shutil.rmtree, partial, ignore_errors=True)
    try:
        address = f"{file.absolute().as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            write_index(partial, old_entries(database))
    except sqlite3.Error as error:
        raise damaged(file.parent, error) from error
    with suppress(OSError):  # the cache is read-only, or another process was first
        partial = partial.rename(target)
    return Index(partial)
