"""Maps for readers: points with their headlines, or areas shaded by a count.

Such a page is published, so of the user's input it holds the kept columns and nothing else. Its
neighbouring places come from the embedded gazetteer alone, since a user's own may be private.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.tasks.reports import dates
from topolocate.tasks.reports.geography import outlines, surroundings
from topolocate.tasks.reports.page import write_page

Row = Mapping[str, Any]

#: The words by which a kept column's name tells its part on the map, the likeliest first.
_PARTS = {
    "link": ("url", "link", "permalink", "href"),
    "date": ("date", "published", "datetime", "timestamp", "time", "day", "year"),
    "headline": ("headline", "title", "heading", "subject", "name"),
}
_NOUNS = {"admin1": "first division", "admin2": "second division"}
_LONGEST = 300  # characters of a kept value, other than a link


def _parts(columns: Mapping[str, list[str]]) -> dict[str, str]:
    """Which column is the link, the date and the headline: by its name, or else by its values."""

    def mostly(pattern: str, column: str) -> bool:
        given = list(filter(None, columns[column]))
        return 2 * sum(bool(re.match(pattern, value, re.I)) for value in given) > len(given)

    parts: dict[str, str] = {}
    for part, words in _PARTS.items():
        split = {
            c: re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", c).lower()) for c in columns
        }
        named = (c for word in words for c in columns if word in split[c])
        if column := next((c for c in named if c not in parts.values()), None):
            parts[part] = column
    shapes = {"link": "https?://", "date": r"\d{1,4}[-/.]\d\d?[-/.]\d", "headline": r".*[^\W\d]"}
    for part, pattern in shapes.items():
        fitting = (c for c in columns if c not in parts.values() and mostly(pattern, c))
        if part not in parts and (column := next(fitting, None)):
            parts[part] = column
    return parts


def _label(row: Row) -> str:
    names = (row.get(name) for name in ("place_name", "city", "admin1", "country"))
    return ", ".join(dict.fromkeys(filter(None, names)))


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    return "" if value is None else str(value).strip()


def _cut(value: str) -> str:
    return value if len(value) <= _LONGEST else value[: _LONGEST - 1] + "…"


def write_points(rows: Iterable[Row], kept: Sequence[str], target: BinaryIO) -> None:
    """A point for each row that has one. `kept` names the user's columns among the rows'."""
    spots: list[list[Any]] = []
    unplaced = 0
    columns: dict[str, list[str]] = {name: [] for name in kept}
    for row in rows:
        if row["lat"] is None:
            unplaced += 1
            continue
        point = round(row["lat"], 5), round(row["lon"], 5)
        exact = row.get("relation") in (None, "at", "in")  # and not so far from the named place
        about = row.get("relation"), row.get("uncertainty_km"), row["place_id"] if exact else None
        spots.append([*point, _label(row), *about])
        for name, values in columns.items():
            values.append(_shown(row.get(name)))
    parts = _parts(columns)
    days = dates.spans(columns[parts["date"]], parts["date"]) if "date" in parts else []
    data = {
        "spots": spots,
        "unplaced": unplaced,
        "days": days if any(days) else None,
        "link": columns.pop(parts["link"]) if "link" in parts else None,
    }
    columns = {name: list(map(_cut, values)) for name, values in columns.items()}
    data |= {part: columns.pop(parts.get(part, ""), None) for part in ("headline", "date")}
    around = surroundings({(lat, lon) for lat, lon, *_ in spots}, Gazetteer.open())
    around["outlines"] = outlines(spot[-1] for spot in spots)
    data["others"] = list(columns.items())
    write_page("points.html", target, data=data, around=around)


def _rings(geometry: Mapping[str, Any]) -> Iterator[list[list[float]]]:
    """Of a GeoJSON geometry, as latitude and longitude."""
    for part in geometry.get("geometries", ()):
        yield from _rings(part)
    polygons: dict[str, Any] = {
        "Polygon": [geometry.get("coordinates")],
        "MultiPolygon": geometry.get("coordinates"),
    }
    for polygon in polygons.get(geometry["type"]) or ():
        yield from ([[lat, lon] for lon, lat, *_ in ring] for ring in polygon)


def write_counts(
    rows: Iterable[Row],
    by: str,
    target: BinaryIO,
    gazetteer: Gazetteer,
    shapes: Sequence[tuple[str, Mapping[str, Any]]] = (),
) -> None:
    """Shade each row's area.

    `shapes` are the user's own areas, by name and geometry: one for each row, then the uncounted.
    """
    areas = []
    for number, row in enumerate(rows):
        place = None if shapes else gazetteer.place(row["place_id"] or "")
        name = row["place_name"] if by == "country" else None if shapes else _label(row)
        area = {key: row[key] for key in ("lat", "lon", "documents", "mentions")}
        area |= {"name": name, "id": place and place.id, "radius": place and place.radius_km}
        if shapes:
            area |= {"name": shapes[number][0], "rings": list(_rings(shapes[number][1]))}
        areas.append(area)
    # From nearer than a state, the towns and the finer coast tell the reader where they are.
    close = {(a["lat"], a["lon"]) for a in areas} if by in ("admin2", "place", "area") else set()
    around = surroundings(close, Gazetteer.open())
    around["outlines"] = outlines(area["id"] for area in areas if by != "place")
    data: dict[str, Any] = {"areas": areas, "noun": _NOUNS.get(by, by), "shaded": by != "place"}
    data["empty"] = [rings for _, shape in shapes[len(areas) :] if (rings := list(_rings(shape)))]
    write_page("counts.html", target, data=data, around=around)
