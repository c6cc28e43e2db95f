"""Join every source of coordinates into one index, from a title to its point.

The English Wikipedia has millions of such titles, so the index is an SQLite file and is never
held in memory.
"""

import errno
import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from topolocate.schemas.errors import InputError
from topolocate.schemas.tables import FORMAT
from topolocate.tasks.engine.progress import log, progress
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.store import read_rows
from topolocate.tasks.wikipedia.shards import read_counts, shard_files, write_counts

#: MediaWiki follows one redirect. Longer chains are what a page move leaves for a while.
MAX_REDIRECTS = 3

_TABLES = f"""
    PRAGMA user_version = {FORMAT};
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    PRAGMA cache_size = -65536;
    CREATE TABLE places (
        title TEXT PRIMARY KEY, lat REAL, lon REAL, hops INTEGER, page TEXT
    ) WITHOUT ROWID;
    CREATE TABLE geo_tags (page_id INTEGER PRIMARY KEY, lat REAL, lon REAL);
"""
_ADD = "INSERT OR IGNORE INTO places "
_OWN = "VALUES (?1, ?2, ?3, 0, ?1)"


@step("coordinates")
def index_places(out: Path, *, sources: list[Path]) -> None:
    """`sources` are the outputs of `read_coordinates`."""
    if not any(shard_files(source, "pages") for source in sources):
        raise InputError(
            "wikipedia/ has no MediaWiki XML dump to take links from. "
            "Add a pages-articles dump, or run `topolocate fetch wikipedia`."
        )
    counts = sum(map(read_counts, sources), Counter[str]())
    try:
        with closing(sqlite3.connect(out / "places.sqlite")) as index:
            index.executescript(_TABLES)
            with index:
                located = _fill(index, sources, counts)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
            raise OSError(errno.ENOSPC, "No space left on device", str(out)) from error
        if error.sqlite_errorname.startswith("SQLITE_IOERR"):
            raise OSError(errno.EIO, str(error), str(out)) from error
        raise
    if not located:
        log.warning(
            "wikipedia/: no page has coordinates. "
            "Add the wiki's geo_tags.sql.gz, or a table of title, lat, lon."
        )
    write_counts(out, counts)


def _fill(index: sqlite3.Connection, sources: list[Path], counts: Counter[str]) -> int:
    """The first source to locate a title wins: a table, then geo_tags, then the page's own text."""

    def rows(name: str, *columns: str) -> Iterator[tuple[object, ...]]:
        """Those that have all the columns."""
        files = [file for source in sources for file in shard_files(source, name)]
        for file in progress("Wikipedia's places", files, unit="shard"):
            for row in read_rows(file, list(columns)):
                if None not in (values := tuple(row[column] for column in columns)):
                    yield values

    def add(source: str, statement: str, values: Iterable[tuple[object, ...]]) -> int:
        added = max(index.executemany(_ADD + statement, values).rowcount, 0)
        counts[f"titles located by {source}"] += added
        return added

    located = add("a table", _OWN, rows("titles", "title", "lat", "lon"))
    counts["titles dropped: listed again"] = counts["titles"] - located
    if counts["geo_tags"]:
        tags = rows("geo_tags", "page_id", "lat", "lon")
        index.executemany("INSERT OR IGNORE INTO geo_tags VALUES (?, ?, ?)", tags)
        by_id = "SELECT ?1, lat, lon, 0, ?1 FROM geo_tags WHERE page_id = ?2"
        located += add("geo_tags", by_id, rows("pages", "title", "page_id"))
    index.execute("DROP TABLE geo_tags")
    located += add("their page", _OWN, rows("pages", "title", "lat", "lon"))
    for hops in range(MAX_REDIRECTS):
        follow = f"SELECT ?, lat, lon, hops + 1, page FROM places WHERE title = ? AND hops = {hops}"
        if not add("a redirect", follow, rows("pages", "title", "redirect")):
            break
    return located


class Places:
    """The index that `index_places` wrote."""

    def __init__(self, path: Path) -> None:
        # Immutable: nothing is locked, which a shared folder may not be able to do.
        self._index = sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)

    def find(self, titles: Iterable[str]) -> dict[str, tuple[float, float]]:
        """The point of each title that has one."""
        query = "SELECT title, lat, lon FROM json_each(?) CROSS JOIN places ON title = value"
        rows = self._index.execute(query, [json.dumps(list(titles))])
        return {title: (lat, lon) for title, lat, lon in rows}

    def close(self) -> None:
        self._index.close()
