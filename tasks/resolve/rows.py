"""Turn answers into the rows that `by` asks for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import pyarrow as pa

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.locations.location import Location
from topolocate.schemas.records import Alternative, Document, Place, Prediction, Toponym
from topolocate.schemas.resolve import AnswerSettings
from topolocate.schemas.tables import ANSWERS, table_schema
from topolocate.tasks.io.store import answer_row
from topolocate.tasks.resolve.counts import count
from topolocate.tasks.resolve.locations import extent_of, focus_of, locations_of
from topolocate.tasks.resolve.texts import SOURCE

if TYPE_CHECKING:
    from topolocate.tasks.gazetteers.polygons import Polygons

Row = dict[str, Any]
Results = Iterable[tuple[Document, list[Prediction]]]
#: A row, and what a polygon must hold for the row to gain its columns.
Placed = tuple[Row, Prediction]
Found = TypeVar("Found")


def _fields(*names: str) -> list[pa.Field]:
    return [ANSWERS.field(name) for name in names]


_OF_MENTION = ("doc_id", "start", "end", "text", "mention", "method")
#: The place columns with `confidence` and `uncertainty_km`, in the order of ANSWERS.
_RANKED = [name for name in ANSWERS.names if name not in _OF_MENTION]
#: These came after a table's own columns were released, and so follow them.
_LATER = ("uncertainty_km", "city")
_PLACE = [name for name in _RANKED if name not in ("confidence", *_LATER)]
_ENTRY = ("place_name", "place_id", "wikidata", "lat", "lon")
_COUNTED = {
    "country": ("country", *_ENTRY),
    "admin1": ("country", "admin1", "admin1_code", *_ENTRY),
    "admin2": ("country", "admin1", "admin1_code", "admin2", "admin2_code", *_ENTRY),
    "place": tuple(_PLACE),
}
_TOTALS = ("documents", pa.int64()), ("mentions", pa.int64())
_RELATION = "relation", pa.string()
_ALTERNATIVES = pa.field("alternatives", pa.list_(pa.struct(_fields(*_RANKED))))
_FOCUS = table_schema(
    "focus",
    *_fields("doc_id", *(name for name in _RANKED if name not in _LATER)),
    ("toponyms", pa.int64()),
    *_fields(*_LATER),
    _RELATION,
)
LOCATIONS = table_schema(
    "locations",
    *_fields("doc_id", "start", "end", "text", *_RANKED),
    _RELATION,
    ("site", pa.float64()),
)
_ENTRIES = table_schema("entries", *_fields(*_PLACE), ("population", pa.int64()), *_fields("city"))
_NOWHERE = Location(0, 0, "at", None)


@dataclass(frozen=True)
class Table:
    """Kept columns come last. They are declared as text, and hold their values as read."""

    schema: pa.Schema
    groups: Iterator[list[Row]]  # the rows of each document in turn, or all the counts
    polygons: "Polygons | None" = None  # of `areas`
    counted: Sequence[int] = ()  # by area, the polygon of each row
    kept: Sequence[str] = ()  # the names of the kept columns


def _unnamed(place: Place) -> Prediction:
    return Prediction.of("", Toponym(0, 0, ""), place)


def _pick(answer: Prediction | None, names: Sequence[str]) -> Row:
    return {name: getattr(answer, name, None) for name in names}


def _alternative(other: Alternative) -> Row:
    row = _pick(_unnamed(other.place) if other.place else None, _RANKED)
    return row | {"lat": other.lat, "lon": other.lon, "confidence": other.probability}


def _with_alternatives(row: Row, answer: Prediction | None, top: int) -> Row:
    if top > 1:
        others = answer.alternatives[: top - 1] if answer else ()
        row["alternatives"] = list(map(_alternative, others))
    return row


def _spot(location: Location) -> Row:
    row = _pick(location.place, _RANKED)
    row["lat"], row["lon"], row["confidence"] = location.lat, location.lon, location.confidence
    row["uncertainty_km"] = location.uncertainty_km
    return row


def location_row(document: Document, location: Location, top: int) -> Placed:
    start, end = location.start, location.end
    row = {"doc_id": document.id, "start": start, "end": end, "text": document.text[start:end]}
    row |= _spot(location)
    row["relation"] = None if location.lat is None else location.relation
    row["site"] = location.site
    return _with_alternatives(row, location.place, top), extent_of(location)


def _document_row(
    document: Document, answers: list[Prediction], settings: AnswerSettings, gazetteer: Gazetteer
) -> Placed:
    found = focus_of(document, answers, gazetteer, settings.top)
    sure = found and (found[0].confidence or 0) >= settings.min_confidence
    best, *others = found if sure else [_NOWHERE]
    values = _spot(best) | {"doc_id": document.id, "toponyms": len(answers)}
    values["relation"] = best.relation if sure else None
    row = {name: values[name] for name in _FOCUS.names}
    if settings.top > 1:
        row["alternatives"] = list(map(_spot, others))
    return row, extent_of(best)


def _rows(
    document: Document, answers: list[Prediction], settings: AnswerSettings, gazetteer: Gazetteer
) -> list[Placed]:
    if settings.by == "document":
        return [_document_row(document, answers, settings, gazetteer)]
    if settings.by == "location":
        return [
            location_row(document, location, settings.top)
            for location in locations_of(document, answers, gazetteer)
            if (location.confidence or 0) >= settings.min_confidence
        ]
    return [(_with_alternatives(answer_row(a), a, settings.top), a) for a in answers]


def _renamed(columns: Sequence[str], taken: Sequence[str], prefix: str) -> dict[str, str]:
    """Columns by their names in the output: a `country` becomes `input_country`."""
    names: dict[str, str] = {}
    for column in dict.fromkeys(columns):
        name = column
        while name in taken or name in names or (name != column and name in columns):
            name = prefix + name
        names[name] = column
    return names


def _kept(first: Document | None, settings: AnswerSettings, taken: Sequence[str]) -> dict[str, str]:
    columns = settings.keep
    if "all" in columns:
        columns = tuple(name for name in (first.columns if first else ()) if name != SOURCE)
    return _renamed(columns, taken, "input_")


@lru_cache(maxsize=1)
def _last_read(path: Path, _: object) -> "Polygons":
    from topolocate.tasks.gazetteers.polygons import Polygons

    return Polygons.read(path)


def _polygons(settings: AnswerSettings) -> "Polygons | None":
    """A file is read again when it, or another part of its shapefile, has changed."""
    if (path := getattr(settings, "areas", None)) is None:
        return None
    beside = path.rglob("*") if path.is_dir() else path.absolute().parent.glob("*")
    files = sorted(file for file in beside if path.is_dir() or file.stem == path.stem)
    return _last_read(path, tuple((file, file.stat().st_mtime_ns) for file in files))


def _area_columns(polygons: "Polygons", taken: Sequence[str]) -> pa.Table:
    names = _renamed(polygons.columns.column_names, taken, "area_")
    return polygons.columns.select(list(names.values())).rename_columns(list(names))


def _counts(results: Results, settings: AnswerSettings, gazetteer: Gazetteer) -> Table:
    polygons = _polygons(settings)
    totals = count(results, settings, gazetteer, polygons)
    sums = [{"documents": total.documents, "mentions": total.mentions} for total in totals]
    if polygons is not None and settings.by == "area":
        counted = [cast(int, total.key) for total in totals]
        own = _area_columns(polygons, ("lat", "lon", "documents", "mentions"))
        records = own.to_pylist() or [{}] * len(polygons)
        rows = [
            records[at] | {"lat": float(polygons.lat[at]), "lon": float(polygons.lon[at])} | numbers
            for at, numbers in zip(counted, sums, strict=True)
        ]
        schema = table_schema("counts", *own.schema, *_fields("lat", "lon"), *_TOTALS)
        return Table(schema, iter([rows]), polygons, counted)
    names, later = _COUNTED[settings.by], ("city",) if settings.by == "place" else ()
    schema = table_schema("counts", *_fields(*names), *_TOTALS, *_fields(*later))
    placed = [
        (_pick(total.place, names) | numbers | _pick(total.place, later), total.place)
        for total, numbers in zip(totals, sums, strict=True)
    ]
    schema, with_areas = _joined(schema, polygons)
    return Table(schema, iter([with_areas(placed)]), polygons)


def _joined(
    schema: pa.Schema, polygons: "Polygons | None"
) -> tuple[pa.Schema, Callable[[list[Placed]], list[Row]]]:
    """The schema with the polygons' columns, and what adds them to rows."""
    if polygons is None:
        return schema, lambda placed: [row for row, _ in placed]
    own = _area_columns(polygons, schema.names)
    records = own.to_pylist() or [{}] * len(polygons)
    blank = dict.fromkeys(own.column_names)

    def with_areas(placed: list[Placed]) -> list[Row]:
        holding = polygons.holding([extent for _, extent in placed]) if placed else []
        return [
            row | (blank if at is None else records[at])
            for (row, _), at in zip(placed, holding, strict=True)
        ]

    return pa.schema([*schema, *own.schema], schema.metadata), with_areas


def document_table(
    schema: pa.Schema,
    results: Iterable[tuple[Document, Found]],
    rows_of: Callable[[Document, Found], list[Placed]],
    settings: AnswerSettings,
) -> Table:
    """Each document's rows, with the columns of `top`, `areas` and `keep`."""
    polygons = _polygons(settings)
    schema, with_areas = _joined(
        schema.append(_ALTERNATIVES) if settings.top > 1 else schema, polygons
    )
    results = iter(results)
    head = list(islice(results, 1 if "all" in settings.keep else 0))
    taken = schema.names
    blanks = dict.fromkeys(_kept(head[0][0] if head else None, settings, taken))
    schema = pa.schema([*schema, *((name, pa.string()) for name in blanks)], schema.metadata)

    def groups() -> Iterator[list[Row]]:
        for document, found in chain(head, results):
            rows = with_areas(rows_of(document, found))
            # Records of JSONL need not all have the first one's keys.
            kept = blanks | {
                name: document.columns.get(column)
                for name, column in _kept(document, settings, taken).items()
            }
            yield [row | kept for row in rows] if kept else rows

    return Table(schema, groups(), polygons, kept=tuple(blanks))


def table(results: Results, settings: AnswerSettings, gazetteer: Gazetteer) -> Table:
    if settings.counts:
        return _counts(results, settings, gazetteer)
    schema = {"document": _FOCUS, "location": LOCATIONS}.get(settings.by, ANSWERS)
    return document_table(
        schema, results, partial(_rows, settings=settings, gazetteer=gazetteer), settings
    )


def entry_table(places: Iterable[Place]) -> Table:
    """What `lookup` writes."""
    rows = [
        _pick(_unnamed(p), _PLACE) | {"population": p.population, "city": p.city} for p in places
    ]
    return Table(_ENTRIES, iter([rows]))
