"""The named streets, buildings, venues and neighbourhoods of an OpenStreetMap extract."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from topolocate.models.text.keys import normalise
from topolocate.schemas.errors import needs
from topolocate.tasks.gazetteers.kinds import type_of
from topolocate.tasks.gazetteers.layers import KM_PER_DEGREE
from topolocate.tasks.gazetteers.rows import Row, RowCounts
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.files import damaged

Box = tuple[float, float, float, float]  # west, south, east, north

_NAME_TAG = re.compile(r"((alt|old|short|official|int|loc|reg)_)?name(:[a-z]{2,3}(-\w+)?)?")
#: The tags that say what an object is, the most telling first.
_KEYS = (
    *("place", "aeroway", "natural", "waterway", "amenity", "tourism", "historic", "leisure"),
    *("railway", "man_made", "aerialway", "landuse", "shop", "office", "healthcare", "building"),
)
_RELATIONS = ("multipolygon", "boundary", "site", "building")
_STOPS = {"bus_stop", "platform", "stop_position", "stop", "tram_stop", "subway_entrance"}
#: A sign or a track is named after some other place.
_NOT_PLACES = {"information", "rail", "subway", "light_rail", "tram", "bicycle_rental", "tree"}
#: Objects of one name this close together are one place: the ways of a street, a hall and its door.
_GAP_KM = 0.25
#: A shop's name that this many places have is a chain's, and tells none of them.
_CHAIN = 3
_RANKS = {"capital": 0, "ppl": 0, "civil": 1, "region": 2, "terrain": 2, "water": 2, "site": 3}
#: A place with a Wikidata item is as prominent as one with this many more names.
_NOTABLE = 4


@dataclass(slots=True)
class _Object:
    id: str
    names: list[str]
    kind: str
    feature: str
    wikidata: str | None
    population: int
    shop: bool
    box: Box = (0, 0, 0, 0)
    middle: tuple[float, float] | None = None  # of a line, which its box's centre may be far from


def is_extract(file: InputFile) -> bool:
    return b"OSMHeader" in file.start[:32] or bool(re.search(rb"<osm\s", file.start[:200]))


def _type(tags: Mapping[str, str]) -> tuple[str, str] | None:
    if {tags.get(key) for key in ("highway", "railway", "public_transport")} & _STOPS:
        return None
    if tags.get("boundary") == "administrative":
        return "civil", "ADMD"
    if tags.get("railway") == "station":
        return "site", "RSTN"
    values = [tags[key] for key in _KEYS if key in tags]
    if "highway" in tags and tags.get("place") != "square":
        return "site", "ST"
    if not values or values[0] in _NOT_PLACES:
        return None
    if values[0] in ("locality", "country", "state"):  # here a locality is a spot where none live
        return ("site", "LCTY") if values[0] == "locality" else ("civil", "ADMD")
    return next(filter(None, map(type_of, values)), ("site", "BLDG"))


def _object(item: Any) -> _Object | None:
    tags = dict(item.tags)
    if not (type := _type(tags)):
        return None
    names = [tags["name"], tags.get("name:en", "")]
    if not re.search("[A-Za-z]", names[0]):
        names.reverse()
    names += [name for key in tags if _NAME_TAG.fullmatch(key) for name in tags[key].split(";")]
    names.append(re.sub(r"^\w+:|(, | \(|#).*", "", tags.get("wikipedia", "")))
    names = [n for n in dict.fromkeys(map(str.strip, names)) if sum(map(str.isalpha, n)) > 1]
    population = tags.get("population", "")
    return names and _Object(  # type: ignore[return-value]
        f"osm:{item.type_str()}{item.id}",
        names,
        *type,
        tags.get("wikidata"),
        int(population) if population.isdecimal() and len(population) < 11 else 0,
        "shop" in tags or "brand" in tags or type[1] == "REST",
    )


def _points(way: Any) -> list[tuple[float, float]]:
    """An extract lacks the nodes beyond its edge."""
    return [(node.lon, node.lat) for node in way.nodes if node.location.valid()]


def _around(boxes: list[Box]) -> Box:
    west, south, east, north = zip(*boxes, strict=True)
    return min(west), min(south), max(east), max(north)


def _objects(file: InputFile, counts: RowCounts) -> Iterator[_Object]:
    with needs(f"Reading {file.name}", "osm"):
        import osmium
        from osmium.filter import EntityFilter, IdFilter, KeyFilter
        from osmium.osm import NODE, RELATION, WAY

    packing = file.path.suffix if file.path.suffix in (".gz", ".bz2") else ""
    format = "pbf" if b"OSMHeader" in file.start[:32] else f"osm{packing}"

    def read(entities: Any) -> Any:
        return osmium.FileProcessor(osmium.io.File(str(file.path.absolute()), format), entities)

    relations = [
        (found, [m.ref for m in item.members if m.type == "w" and m.role != "inner"])
        for item in read(RELATION).with_filter(KeyFilter("name"))
        if item.tags.get("type") in _RELATIONS and (found := _object(item))
    ]
    for item in read(NODE | WAY).with_locations().with_filter(KeyFilter("name")):
        if found := _object(item):
            if points := [(item.lon, item.lat)] if item.is_node() else _points(item):
                found.box = _around([point * 2 for point in points])
                found.middle = None if points[0] == points[-1] else points[len(points) // 2]
                yield found
            else:
                counts.dropped["not whole in the extract"] += 1
    members = IdFilter({way for _, ways in relations for way in ways})
    boxes = {
        way.id: _around([point * 2 for point in points])
        for way in read(NODE | WAY)
        .with_locations()
        .with_filter(EntityFilter(WAY))
        .with_filter(members)
        if (points := _points(way))
    }
    for found, ways in relations:
        if ways and all(way in boxes for way in ways):
            found.box = _around([boxes[way] for way in ways])
            yield found
        else:
            counts.dropped["not whole in the extract"] += 1


def _touching(objects: list[_Object]) -> list[list[_Object]]:
    """Sweep from west to east, and join each object to the groups whose boxes it reaches."""
    gap = _GAP_KM / KM_PER_DEGREE
    done: list[list[_Object]] = []
    open_: list[tuple[Box, list[_Object]]] = []
    for item in sorted(objects, key=lambda item: item.box):
        west, south, _, north = item.box
        box, group, apart = item.box, [item], []
        for other, members in open_:
            if other[2] < west - gap / max(math.cos(math.radians(south)), 0.01):
                done.append(members)
            elif other[1] - gap <= north and south <= other[3] + gap:
                members += group
                box, group = _around([box, other]), members
            else:
                apart.append((other, members))
        open_ = [*apart, (box, group)]
    return done + [members for _, members in open_]


def _row(group: list[_Object]) -> Row:
    group.sort(key=lambda item: (_RANKS[item.kind], not item.wikidata, item.shop, item.id))
    first = group[0]
    west, south, east, north = _around([item.box for item in group])
    centre = (west + east) / 2, (south + north) / 2
    narrowing = math.cos(math.radians(centre[1]))

    def apart(point: tuple[float, float]) -> float:
        return math.hypot((point[0] - centre[0]) * narrowing, point[1] - centre[1])

    if first.kind in ("ppl", "capital") and first.id.startswith("osm:n"):
        point = first.box[:2]
    else:
        on_line = [item.middle for item in group if item.middle]
        point = min(on_line, key=apart) if first.middle else centre
    names = list(dict.fromkeys(name for item in group for name in item.names))
    radius = apart((east, north)) * KM_PER_DEGREE / (1 if first.middle else math.sqrt(2))
    return {
        **{"id": first.id, "name": names[0], "alternates": names[1:], "wikidata": first.wikidata},
        **{"lon": point[0], "lat": point[1], "kind": first.kind, "feature": first.feature},
        "population": max(item.population for item in group),
        "area_km2": math.pi * max(radius, 0.05) ** 2 if radius or first.kind == "site" else None,
        "prominence": len(names) + _NOTABLE * bool(first.wikidata),
    }


def read_extract(file: InputFile, counts: RowCounts) -> Iterator[Row]:
    named = defaultdict(list)
    try:
        for item in _objects(file, counts):
            # A district is not the street or the station that shares its name.
            sort = (
                item.feature in ("ST", "SQR") if item.kind == "site" else _RANKS[item.kind] // 2 + 2
            )
            named[normalise(item.names[0]), sort].append(item)
    except RuntimeError as error:
        raise damaged(file.name, error) from error
    for objects in named.values():
        groups = _touching(objects)
        for group in groups:
            if len(groups) >= _CHAIN and all(item.shop and not item.wikidata for item in group):
                counts.dropped["a branch of a chain"] += 1
            else:
                yield _row(group)
