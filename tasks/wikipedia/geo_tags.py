"""Read the SQL dump of MediaWiki's geo_tags table, which the GeoData extension keeps."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from topolocate.schemas.errors import InputError
from topolocate.tasks.io.files import open_binary
from topolocate.tasks.io.store import Row
from topolocate.tasks.wikipedia.dump import decompressing, truncated

#: mysqldump ends a line after about 1 MB.
MAX_LINE_BYTES = 64 << 20

#: The order in Wikimedia's dumps. GeoData's own schema differs, so a file's own names come first.
_USUAL_COLUMNS = [b"gt_id", b"gt_page_id", b"gt_globe", b"gt_primary", b"gt_lat", b"gt_lon"]
_NEEDED = _USUAL_COLUMNS[1:]

_COLUMN = re.compile(rb"(?:^|[(,])\s*+`?(gt_\w++)`?\s++\w")
_INSERT = re.compile(rb"INSERT\s+INTO\s+`?geo_tags`?\s*(?:\(([^()]*)\)\s*)?VALUES", re.IGNORECASE)
_STRING = rb"'(?:[^'\\]++|\\.|'')*+'"
_ROW = re.compile(rb"[\s,]*+\(((?:[^'()]++|%s)*+)\)" % _STRING, re.DOTALL)
_VALUE = re.compile(rb"(?:_binary\s*+)?(%s|[^\s,']++)" % _STRING, re.DOTALL)


def read_geo_tags(path: Path, counts: Counter[str]) -> Iterator[Row]:
    """Each page's primary coordinates on Earth. The other rows are counted by reason."""
    for page, globe, primary, lat, lon in _rows(path):
        if primary != b"1":
            counts["geo_tags dropped: not the page's own"] += 1
        elif globe.lower() != b"earth":
            counts["geo_tags dropped: another globe"] += 1
        elif row := _point(page, lat, lon):
            counts["geo_tags"] += 1
            yield row
        else:
            counts["geo_tags dropped: unreadable coordinates"] += 1


def _point(page: bytes, lat: bytes, lon: bytes) -> Row | None:
    try:
        row = {"page_id": int(page), "lat": float(lat), "lon": float(lon)}
    except ValueError:
        return None
    return row if abs(row["lat"]) <= 90 and abs(row["lon"]) <= 180 and len(page) < 19 else None


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    with decompressing(path), open_binary(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
            if len(line) == MAX_LINE_BYTES:
                raise InputError(
                    f"{path}, line {number:,}: longer than {MAX_LINE_BYTES >> 20} MB. "
                    "Use the geo_tags.sql.gz that Wikimedia publishes."
                )
            yield number, line


def _rows(path: Path) -> Iterator[list[bytes]]:
    """The needed values of each row. A statement has its rows on one line, or one to a line."""
    declared: list[bytes] = []
    places: list[int] = []  # of the needed columns, while inside an INSERT
    unfinished = found = False
    for number, line in _lines(path):
        at = 0
        if insert := _INSERT.match(line):
            names = re.findall(rb"\w+", insert[1] or b"") or declared or _USUAL_COLUMNS
            if missing := [name.decode() for name in _NEEDED if name not in names]:
                raise InputError(
                    f"{path}, line {number:,}: geo_tags has no column {missing[0]}. "
                    "Use the geo_tags.sql.gz that Wikimedia publishes."
                )
            places, at, found = [names.index(name) for name in _NEEDED], insert.end(), True
        elif not places:
            declared += _COLUMN.findall(line)
            # mysqldump locks the table around its rows, which tells a cut between two statements.
            unfinished |= line.startswith(b"LOCK TABLES")
            unfinished &= not line.startswith(b"UNLOCK TABLES")
            continue
        while row := _ROW.match(line, at):
            values = _VALUE.findall(row[1])
            if len(values) <= max(places):
                break
            yield [values[place].strip(b"'") for place in places]
            at = row.end()
        rest = line[at:].strip(b" \t\r\n,")
        if rest.startswith(b";"):
            places = []
        elif rest and line.endswith(b"\n"):
            raise InputError(
                f"{path}, line {number:,}: cannot read {rest[:40].decode(errors='replace')!r} "
                "as a row of geo_tags. Download the file again."
            )
    if places or unfinished:
        raise truncated(path)
    if not found and not declared:
        raise InputError(
            f"{path}: an SQL dump, but not of geo_tags, the only table that is read. Remove it."
        )
