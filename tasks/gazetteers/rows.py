"""What every reader gives: batches of places in one schema, and a count of what it left out."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from topolocate.schemas.errors import InputError
from topolocate.tasks.engine.progress import log

BATCH = 20_000
#: A table of more rows than this is a reference, and not the user's own list.
LARGE = 10_000
#: A reference may have this share of impossible rows. More is a fault of the whole file.
_FAULTY = 0.01

SCHEMA = pa.schema(
    dict.fromkeys(("id", "name", "kind", "feature", "country", "admin1", "admin2"), pa.string())
    | dict.fromkeys(("city", "wikidata", "geonames_id", "replaces"), pa.string())
    | dict.fromkeys(("lat", "lon", "area_km2"), pa.float64())
    | dict.fromkeys(("population", "prominence"), pa.int64())
    | dict.fromkeys(("alternates", "abbreviations"), pa.list_(pa.string()))
    | {"amends": pa.bool_()}
)
Row = dict[str, Any]


@dataclass
class RowCounts:
    """Rows by what became of them, and why."""

    dropped: Counter[str] = field(default_factory=Counter)
    repaired: Counter[str] = field(default_factory=Counter)

    def drop_impossible(self, faults: int, rows: int, first: InputError) -> None:
        if faults > _FAULTY * rows:
            raise InputError(f"{first} {faults:,} of the {rows:,} rows cannot be read.")
        self.dropped["impossible value"] += faults


def say_it_is_a_reference(name: str) -> None:
    log.warning(
        "%s has over %s rows, so its places compete with their namesakes. If they are your own and "
        "should win, add to topolocate.toml: [gazetteers.%s] own = true",
        *(name, f"{LARGE:,}", json.dumps(PurePath(name).name, ensure_ascii=False)),
    )


def batches(rows: Iterable[Row]) -> Iterator[pa.Table]:
    pending = iter(rows)
    while batch := list(islice(pending, BATCH)):
        yield pa.Table.from_pylist(batch, SCHEMA)


def with_columns(places: pa.Table, **columns: Any) -> pa.Table:
    for name, values in columns.items():
        at = SCHEMA.get_field_index(name)
        if not isinstance(values, pa.Array | pa.ChunkedArray):
            values = pa.array(values, SCHEMA.types[at])
        places = places.set_column(at, name, values.cast(SCHEMA.types[at]))
    return places


def of_columns(**columns: Any) -> pa.Table:
    count = len(columns["id"])
    return with_columns(
        pa.table([pa.nulls(count, t) for t in SCHEMA.types], SCHEMA.names), **columns
    )


def filled(places: pa.Table, **columns: Any) -> pa.Table:
    """With these values wherever it has none."""
    given = {name: pa.array(values, pa.string()) for name, values in columns.items()}
    return with_columns(places, **{n: pc.coalesce(places[n], given[n]) for n in given})
