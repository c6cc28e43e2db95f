"""A Wikipedia dump's geotagged pages as places. Its links give their names and prominence."""

import json
import math
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from topolocate.models.gazetteer.entries import NamedPlace
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import great_circle_km, to_vectors
from topolocate.schemas.records import Place
from topolocate.tasks.io.store import read_rows
from topolocate.tasks.wikipedia.shards import shard_files

#: A link's text names a page if it means that page this often, and is this much of its links.
_OF_THE_TEXT, _OF_THE_PAGE = 0.05, 0.005
_SAME_PLACE_KM = 25
_QUALIFIER = re.compile(r" \(.*|, .*")

_PAGES = f"""
CREATE TABLE counts AS
    SELECT page, text, sum(n) AS n FROM links JOIN wiki.places USING (title) GROUP BY 1, 2;
CREATE TABLE texts (page TEXT PRIMARY KEY, links INT, texts TEXT);
INSERT INTO texts
    SELECT page, sum(n), json_group_array(text)
        FILTER (WHERE n >= {_OF_THE_TEXT} * of_text AND n >= {_OF_THE_PAGE} * of_page)
    FROM (SELECT *, sum(n) OVER (PARTITION BY text) AS of_text,
        sum(n) OVER (PARTITION BY page) AS of_page FROM counts)
    GROUP BY 1;
"""
_ROWS = """
SELECT page, lat, lon, json_group_array(title), ifnull(links, 0), ifnull(texts, '[]')
FROM wiki.places LEFT JOIN texts USING (page) GROUP BY page
"""


def _link_counts(file: Path) -> Iterator[tuple[str, str, int]]:
    counts = Counter(
        (target, row["text"][start:end])
        for row in read_rows(file, ["text", "start", "end", "target"])
        for start, end, target in zip(row["start"], row["end"], row["target"], strict=True)
    )
    return ((*link, count) for link, count in counts.items())


def _twin(title: str, name: str, lat: float, lon: float, embedded: Gazetteer) -> Place | None:
    """The embedded place that a page is about. A town comes before the district named after it."""

    def is_here(place: Place) -> bool:
        # Sources put a large area at different points. A qualified title may be its namesake.
        reach = _SAME_PLACE_KM + 3 * place.radius_km * (title == name)
        km = great_circle_km(to_vectors(place.lat, place.lon), to_vectors(lat, lon))
        return bool(km < reach) or embedded.contains(place, lat, lon)

    twins = [match.place for match in embedded.exact(name) if is_here(match.place)]
    return min(twins, key=lambda p: (not p.is_country, p.kind == "civil"), default=None)


def _new_place(title: str, name: str, lat: float, lon: float, embedded: Gazetteer) -> Place:
    within = next((area for area in embedded.containing(lat, lon) if area.country), None)
    divisions = (within.country, within.admin1, within.admin2) if within else (None, None, None)
    return Place("wikipedia:" + title.replace(" ", "_"), name, lat, lon, "site", "", *divisions)


def read_wikipedia(pages: Path, links: Path, embedded: Gazetteer) -> Iterator[NamedPlace]:
    """`pages` is the database of `index_places`, and `links` the folder of `gather_links`."""
    # A database with no name is a temporary file, which keeps memory bounded.
    with closing(sqlite3.connect("", uri=True)) as database:
        database.execute("ATTACH ? AS wiki", [f"{pages.resolve().as_uri()}?immutable=1"])
        database.execute("CREATE TABLE links (title TEXT, text TEXT, n INT)")
        for file in shard_files(links, "paragraphs"):
            database.executemany("INSERT INTO links VALUES (?, ?, ?)", _link_counts(file))
        database.executescript(_PAGES)
        for title, lat, lon, titles, count, texts in database.execute(_ROWS):
            name = _QUALIFIER.sub("", title) or title
            twin = _twin(title, name, lat, lon, embedded)
            yield NamedPlace(
                twin or _new_place(title, name, lat, lon, embedded),
                {*json.loads(titles), *json.loads(texts)},
                # On the scale of a number of names: 100 links for a town, 50,000 for a capital.
                prominence=max(math.isqrt(count), 1),
                amends=twin is not None,
            )
