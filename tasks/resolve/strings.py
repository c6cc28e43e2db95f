"""Geocode a column of strings: each is one location, and each gets one row."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

from topolocate.models.locations.geocoder import geocode
from topolocate.models.locations.location import Location
from topolocate.models.locations.readings import MAX_LENGTH, Query
from topolocate.schemas.errors import InputError, SettingsError
from topolocate.schemas.records import Area, Document, Place, Toponym
from topolocate.schemas.resolve import AnswerSettings, ResolveSettings
from topolocate.tasks.corpora.columns import USUAL, carried, check, find, selected
from topolocate.tasks.engine.parallel import ordered_map
from topolocate.tasks.io.fields import BLANKS, Columns, Record, listed, match_headers, plain, quote
from topolocate.tasks.io.files import fail
from topolocate.tasks.resolve.context import Groups
from topolocate.tasks.resolve.corrections import Corrections, Scope
from topolocate.tasks.resolve.locations import at_coordinates
from topolocate.tasks.resolve.objects import is_missing, many
from topolocate.tasks.resolve.pipeline import Pipeline
from topolocate.tasks.resolve.repeats import counted_warnings
from topolocate.tasks.resolve.rows import (
    LOCATIONS,
    Placed,
    Row,
    Table,
    document_table,
    location_row,
)

OnError = Callable[[InputError], None]
Geocoded = tuple[Document, Location]

#: What a string lies in, the smallest first, as Darwin Core and sheets of addresses call it.
_CONTEXT: Columns = {
    "municipality": ("city", "town"),
    "admin2": ("county",),
    "admin1": ("stateProvince", "state", "province"),
    "country": (),
    "countryCode": (),
}
COLUMNS: Columns = {
    "id": ("occurrenceID", "id", *USUAL["id"], "gbifID", "catalogNumber"),
    "text": (
        "locality",
        "location",
        "address",
        "affiliation",
        "place",
        *USUAL["text"],
        "verbatimLocality",
    ),
    **dict.fromkeys(("verbatimLocality", "near", "within"), ()),
    **_CONTEXT,
}
_BATCH = 1000
_REMEMBERED = 100_000  # distinct strings
#: The keys of `Document.columns` that hold a string's context, and the name of its id's column.
_AROUND, _ID = "\0context", "\0id"


def _filled(record: Record, name: str) -> str:
    if not (value := record.text(name)):
        return value
    # "NA" is Namibia.
    return (
        ""
        if value.strip().lower() in BLANKS and (value != "NA" or "country" not in name)
        else value
    )


def _kept(record: Record, settings: AnswerSettings, public: bool) -> dict[str, Any]:
    """As in `resolve`, "all" is all but the text and the id. A `public` map has neither string."""
    if not (settings.keep or settings.context or record.has("near") or record.has("within")):
        return {}
    columns = carried(record.cells, settings, record.where)
    if "all" in settings.keep:
        headers = list(map(str, record.cells))
        found = match_headers(headers, COLUMNS)
        read = {"text": not settings.text_column, "id": not settings.id_column}
        read["verbatimLocality"] = public
        for header in (headers[found[name][0]] for name in read if read[name] and name in found):
            if header not in (*settings.keep, settings.context):
                columns.pop(header, None)
    return columns


def _string(record: Record, settings: AnswerSettings) -> tuple[str, tuple[str, ...]]:
    """The text and its context."""
    text = plain(record.text("text", strip=False))
    if not text.strip() and not settings.text_column:
        text = record.text("verbatimLocality") or text
    *context, country, code = (_filled(record, name) for name in _CONTEXT)
    around = (*context, code or country)
    return text, around * any(around)


def documents_of(
    records: Iterable[Record], settings: AnswerSettings, on_error: OnError, public: bool = False
) -> Iterator[Document]:
    """A record that cannot be read goes to `on_error`, and a blank document keeps its place."""
    has_ids = False
    for position, record in enumerate(records):
        id, text, columns = "", "", {}
        try:
            id, columns = record.text("id"), _kept(record, settings, public)
            text, columns[_AROUND] = _string(record, settings)
        except InputError as error:
            on_error(error.about(record.cells))
        if not position and (header := find(settings.id_column or "occurrenceID", record.cells)):
            columns[_ID] = str(header)
        # Among records with ids, a position could pass for another's id.
        has_ids = has_ids or record.has("id")
        document = Document(
            id or ("" if has_ids else str(position)), text, columns=columns, numbered=not id
        )
        if (size := len("".join([document.text, *document.columns.get(_AROUND, ())]))) > MAX_LENGTH:
            problem = f"{size} characters is over the {MAX_LENGTH} of one location."
            on_error(record.error(f"{problem} Read prose with `resolve --by document`."))
            document = replace(document, toponyms=())
        yield document


def records_of(texts: Any, settings: AnswerSettings, on_error: OnError) -> Iterator[Record]:
    """From a Python caller's strings or mappings, or a data frame."""
    texts = (
        texts.to_dict("records")
        if hasattr(texts, "to_dict") and hasattr(texts, "columns")
        else texts
    )
    for position, text in enumerate(many(texts)):
        where = f"text {position}"
        if isinstance(text, Document):
            text = {**text.columns, "id": text.id, "text": text.text}
        content = text if isinstance(text, Mapping) else {"text": text}
        content = {key: None if is_missing(value) else value for key, value in content.items()}
        try:
            if not position:
                check(where, content, settings)
            record = selected(Record.of_object(where, content, COLUMNS), settings)
            if not record.has("text"):
                raise record.error(f"there is no text. The keys are {listed(content)}.")
        except InputError as error:
            on_error(error.about(content))
            record = Record(where, {"text": ""}, cells=content)
        yield record


def _centre(area: Area) -> Place:
    if area.place:
        return area.place
    assert area.box
    west, south, east, north = area.box
    lon = (west + (east - west) % 360.001 / 2 + 180) % 360 - 180
    km2 = (111 * max(north - south, 0.1)) ** 2
    return Place("", "", (south + north) / 2, lon, "region", "", area_km2=km2)


def _query(document: Document) -> Query:
    if document.toponyms is not None:  # it was refused
        return Query("")
    near = [(_centre(document.near), 1.0)] if document.near else []
    if document.related:
        heaviest = max(weight for _, weight in document.related)
        near += [(place, weight / max(heaviest, 1)) for place, weight in document.related[:8]]
    return Query(document.text, document.columns.get(_AROUND, ()), tuple(near), document.within)


def _corrected(
    document: Document, query: Query, found: Location, corrections: Corrections, used: set[Scope]
) -> Query:
    """The query with the corrections that speak of its text."""
    entire = Toponym(0, len(query.text), query.text)
    if (
        query.text
        and not corrections.apply(replace(document, toponyms=(entire,)), False, used).toponyms
    ):
        return Query("")
    whole = replace(document, text=query.whole if query.context else document.text)
    spans = tuple(Toponym(part.start, part.end, part.text) for part in found.parts)
    applied = corrections.apply(replace(whole, toponyms=spans), True, used).toponyms or ()
    pinned = [(t.start, t.end, t.pinned) for t in applied if t.pinned]
    kept = {(t.start, t.end) for t in applied}
    barred = [(t.start, t.end, None) for t in spans if (t.start, t.end) not in kept]
    return query._replace(pinned=(*pinned, *barred))


class _Geocoder:
    """It remembers the locations of the strings that it has met, in this process."""

    def __init__(self, pipeline: Pipeline, corrections: Corrections, top: int) -> None:
        self._pipeline, self._corrections, self._top = pipeline, corrections, top
        self._known: dict[Query, Location] = {}

    def _located(self, queries: list[Query]) -> list[Location]:
        if len(self._known) > _REMEMBERED:
            self._known.clear()
        gazetteer = self._pipeline.gazetteer
        new = [query for query in dict.fromkeys(queries) if query not in self._known]
        for query, location in zip(new, geocode(new, gazetteer, self._top), strict=True):
            self._known[query] = at_coordinates(location, gazetteer)
        return [self._known[query] for query in queries]

    def __call__(self, batch: list[Document]) -> tuple[list[Geocoded], set[Scope]]:
        queries, used = list(map(_query, batch)), set[Scope]()
        found = self._located(queries)
        if self._corrections.rules:
            correct = partial(_corrected, corrections=self._corrections, used=used)
            found = self._located(list(map(correct, batch, queries, found)))
        return list(zip(batch, found, strict=True)), used


def _situated(
    pipeline: Pipeline, documents: Iterable[Document], areas: dict[str, Area], on_error: OnError
) -> Iterator[Document]:
    """One whose own `near` or `within` cannot be read keeps its row, with no point."""
    for document in documents:
        if not (areas or "near" in document.columns or "within" in document.columns):
            yield document
        else:
            refused = replace(document, toponyms=())
            yield next(pipeline.situated([document], areas, on_error), refused)


def _batches(
    documents: Iterator[Document], idle: Callable[[], bool] | None
) -> Iterator[list[Document]]:
    if idle is None:
        yield from iter(lambda: list(islice(documents, _BATCH)), [])
        return
    batch: list[Document] = []
    for document in documents:
        batch.append(document)
        if len(batch) >= _BATCH or idle():
            yield batch
            batch = []
    if batch:
        yield batch


def geocoded(
    pipeline: Pipeline,
    documents: Iterable[Document],
    settings: ResolveSettings,
    on_error: OnError = fail,
    jobs: int = 1,
    idle: Callable[[], bool] | None = None,
    used: set[Scope] | None = None,
) -> Iterator[Geocoded]:
    """Each document with its location, in order. Bad settings raise before any is read."""
    if settings.by not in ("toponym", "location"):
        raise SettingsError(
            f"geocode gives a row for each string, and none by {settings.by}. "
            "Group its rows, or count with `resolve --count document`."
        )
    if jobs < 1:
        raise SettingsError(f"jobs = {quote(jobs)}: give a number of processes, from 1.")
    work = _Geocoder(pipeline, pipeline.corrections(settings), settings.top)
    situated = _situated(pipeline, documents, pipeline.areas(settings), on_error)

    def located(given: Iterator[Document], idle: Callable[[], bool] | None) -> Iterator[Geocoded]:
        for results, applied in ordered_map(work, _batches(given, idle), 1 if idle else jobs):
            if used is not None:
                used.update(applied)
            yield from results

    def informed(column: str) -> Iterator[Geocoded]:
        with closing(Groups(column, pipeline.gazetteer)) as groups:
            first = (
                (document, [replace(one.place, confidence=one.confidence)] if one.place else [])
                for document, one in located(situated, None)
            )
            yield from located(groups.inform(first), None)

    return informed(settings.context) if settings.context else located(situated, idle)


def geocode_table(results: Iterable[Geocoded], settings: AnswerSettings) -> Table:
    """A row under `min_confidence` is emptied, and not left out."""
    results = iter(results)
    head = list(islice(results, 1))
    metadata = LOCATIONS.metadata | {
        b"topolocate.id": (head and head[0][0].columns.get(_ID) or "id").encode()
    }

    def as_read(document: Document) -> Document:
        own = {
            name: value for name, value in document.columns.items() if name not in (_AROUND, _ID)
        }
        return replace(document, columns=own)

    def rows_of(document: Document, location: Location) -> list[Placed]:
        if (location.confidence or 0) < settings.min_confidence or document.toponyms is not None:
            location = Location(0, len(document.text), "at", None)
        return [location_row(document, location, settings.top)]

    found: Iterable[Geocoded] = chain(head, results)
    if "all" in settings.keep:
        found = ((as_read(document), location) for document, location in found)
    return document_table(LOCATIONS.with_metadata(metadata), found, rows_of, settings)


def geocode_rows(
    pipeline: Pipeline, texts: Any, settings: ResolveSettings, on_error: OnError | None, jobs: int
) -> list[Row]:
    """What `Resolver.geocode` gives."""
    report = on_error or fail
    documents = documents_of(records_of(texts, settings, report), settings, report)
    with counted_warnings():
        results = geocoded(pipeline, documents, settings, report, jobs)
        return list(chain.from_iterable(geocode_table(results, settings).groups))
