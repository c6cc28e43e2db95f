"""Turn answers into the rows that `by` asks for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from topolocate.models.focus import focus
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.records import Alternative, Document, Place, Prediction, Toponym
from topolocate.schemas.resolve import AnswerSettings
from topolocate.schemas.tables import ANSWERS, table_schema
from topolocate.tasks.io.store import answer_row
from topolocate.tasks.resolve.counts import count, division_around
from topolocate.tasks.resolve.entries import located
from topolocate.tasks.resolve.texts import SOURCE

Row = dict[str, Any]
Results = Iterable[tuple[Document, list[Prediction]]]


def _fields(*names: str) -> list[pa.Field]:
    return [ANSWERS.field(name) for name in names]


_OF_MENTION = ("doc_id", "start", "end", "text", "mention", "method")
#: The place columns and `confidence`, in the order that they have in ANSWERS.
_RANKED = [name for name in ANSWERS.names if name not in _OF_MENTION]
_PLACE = [name for name in _RANKED if name != "confidence"]
_COUNTED = {
    "country": ("country", "place_name", "place_id", "wikidata", "lat", "lon"),
    "admin1": (
        "country",
        "admin1",
        "admin1_code",
        "place_name",
        "place_id",
        "wikidata",
        "lat",
        "lon",
    ),
    "admin2": (
        *("country", "admin1", "admin1_code", "admin2", "admin2_code"),
        *("place_name", "place_id", "wikidata", "lat", "lon"),
    ),
    "place": tuple(_PLACE),
}
_ALTERNATIVES = pa.field("alternatives", pa.list_(pa.struct(_fields(*_RANKED))))
_FOCUS = table_schema("focus", *_fields("doc_id", *_RANKED), ("toponyms", pa.int64()))
_ENTRIES = table_schema("entries", *_fields(*_PLACE), ("population", pa.int64()))


@dataclass(frozen=True)
class Table:
    """Kept columns come last. They are declared as text, and hold their values as read."""

    schema: pa.Schema
    groups: Iterator[list[Row]]  # the rows of each document in turn, or all the counts


def _unnamed(place: Place) -> Prediction:
    return Prediction.of("", Toponym(0, 0, ""), place)


def _pick(answer: Prediction | None, names: Sequence[str]) -> Row:
    return {name: getattr(answer, name, None) for name in names}


def _alternative(other: Alternative) -> Row:
    row = _pick(_unnamed(other.place) if other.place else None, _RANKED)
    return row | {"lat": other.lat, "lon": other.lon, "confidence": other.probability}


def _toponym_rows(answers: list[Prediction], top: int) -> list[Row]:
    if top == 1:
        return list(map(answer_row, answers))
    return [
        answer_row(a) | {"alternatives": list(map(_alternative, a.alternatives[: top - 1]))}
        for a in answers
    ]


def _document_row(
    document: Document, answers: list[Prediction], settings: AnswerSettings, gazetteer: Gazetteer
) -> Row:
    placed = [located(answer, gazetteer) for answer in answers]
    ranked = [
        _pick(division_around(answer, depth, gazetteer) if depth else answer, _RANKED)
        | {"confidence": round(probability, 4)}
        for probability, answer, depth in focus(document.text, placed)[: settings.top]
    ]
    sure = ranked and ranked[0]["confidence"] >= settings.min_confidence
    best, *others = ranked if sure else [_pick(None, _RANKED)]
    row = {"doc_id": document.id, **best, "toponyms": len(answers)}
    return row | {"alternatives": others} if settings.top > 1 else row


def _kept(first: Document | None, settings: AnswerSettings, taken: Sequence[str]) -> dict[str, str]:
    """The input's columns by their names in the output: a `country` becomes `input_country`."""
    columns = settings.keep
    if "all" in columns:
        columns = tuple(name for name in (first.columns if first else ()) if name != SOURCE)
    names: dict[str, str] = {}
    for column in dict.fromkeys(columns):
        name = column
        while name in taken or name in names or (name != column and name in columns):
            name = f"input_{name}"
        names[name] = column
    return names


def table(results: Results, settings: AnswerSettings, gazetteer: Gazetteer) -> Table:
    if settings.counts:
        names = _COUNTED[settings.by]
        totals = ("documents", pa.int64()), ("mentions", pa.int64())
        rows = [
            _pick(total.place, names) | {"documents": total.documents, "mentions": total.mentions}
            for total in count((answers for _, answers in results), settings.by, gazetteer)
        ]
        return Table(table_schema("counts", *_fields(*names), *totals), iter([rows]))

    schema = _FOCUS if settings.by == "document" else ANSWERS
    if settings.top > 1:
        schema = schema.append(_ALTERNATIVES)
    results = iter(results)
    head = list(islice(results, 1 if "all" in settings.keep else 0))
    taken = schema.names
    blanks = dict.fromkeys(_kept(head[0][0] if head else None, settings, taken))
    schema = pa.schema([*schema, *((name, pa.string()) for name in blanks)], schema.metadata)

    def groups() -> Iterator[list[Row]]:
        for document, answers in chain(head, results):
            if settings.by == "document":
                rows = [_document_row(document, answers, settings, gazetteer)]
            else:
                rows = _toponym_rows(answers, settings.top)
            # Records of JSONL need not all have the first one's keys.
            kept = blanks | {
                name: document.columns.get(column)
                for name, column in _kept(document, settings, taken).items()
            }
            yield [row | kept for row in rows] if kept else rows

    return Table(schema, groups())


def entry_table(places: Iterable[Place]) -> Table:
    """What `lookup` writes."""
    rows = [_pick(_unnamed(p), _PLACE) | {"population": p.population} for p in places]
    return Table(_ENTRIES, iter([rows]))
