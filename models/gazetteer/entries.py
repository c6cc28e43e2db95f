"""What an index is built from: records, or Arrow batches with the same fields."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, TypeAlias

import pyarrow as pa

from topolocate.schemas.records import Place

How = Literal["name", "alternate", "abbreviation", "demonym"]


@dataclass(frozen=True, slots=True)
class NamedPlace:
    """A place and its other names."""

    place: Place
    alternates: Iterable[str] = ()
    abbreviations: Iterable[str] = ()
    demonyms: Iterable[str] = ()
    languages: Mapping[str, Collection[str]] = field(default_factory=dict)  # by name
    prominence: int | None = None  # by default, the number of its names
    iso_codes: Iterable[str] = ()  # "BR" and "BRA", or "BR-PR"
    amends: bool = False  # it only gives names, prominence and what another with its id lacks
    replaces: str | None = None  # the embedded place that this is, under another id


class Name(NamedTuple):
    """One more name for a place that is given apart. It is dropped if no index has that place."""

    place_id: str
    text: str
    how: How
    language: str


class WikidataId(NamedTuple):
    place_id: str
    item: str  # "Q90"


Entry: TypeAlias = NamedPlace | Name | WikidataId | pa.RecordBatch | pa.Table

_FIELDS = [one.name for one in fields(Place)]
_BATCH = 50_000


def _table(rows: list[tuple[Any, ...]], names: Iterable[str]) -> pa.Table:
    return pa.table(dict(zip(names, map(list, zip(*rows, strict=True)), strict=True)))


def _named(entry: NamedPlace) -> Iterator[tuple[str, str, str, str]]:
    groups = [entry.place.name], entry.alternates, entry.abbreviations, entry.demonyms
    for how, names in zip(("name", "alternate", "abbreviation", "demonym"), groups, strict=True):
        for name in names:
            for language in entry.languages.get(name) or [""] * (how != "name"):
                yield entry.place.id, name, how, language


def tables(entries: Iterable[Entry]) -> Iterator[pa.Table]:
    """The entries in batches of places, of names and of Wikidata ids. Places keep their order."""
    places: list[tuple[Any, ...]] = []
    names: list[tuple[Any, ...]] = []
    items: list[tuple[Any, ...]] = []

    def flush() -> Iterator[pa.Table]:
        columns = (
            [*_FIELDS, "prominence", "amends", "iso_codes", "replaces"],
            Name._fields,
            WikidataId._fields,
        )
        for rows, header in zip((places, names, items), columns, strict=True):
            if rows:
                yield _table(rows, header)
                rows.clear()

    for entry in entries:
        if isinstance(entry, NamedPlace):
            values = [getattr(entry.place, name) for name in _FIELDS]
            more = entry.prominence, entry.amends, tuple(entry.iso_codes), entry.replaces
            places.append((*values, *more))
            names += _named(entry)
        elif isinstance(entry, tuple):
            (names if isinstance(entry, Name) else items).append(tuple(entry))
        else:
            yield from flush()
            for start in range(0, len(entry), _BATCH):
                yield pa.table(entry.slice(start, _BATCH))
        if len(places) + len(names) + len(items) >= _BATCH:
            yield from flush()
    yield from flush()
