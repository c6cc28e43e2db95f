"""Bring batches of entries to two fixed shapes, places and keys, and keep them on disk."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from topolocate.models.gazetteer import index as stored
from topolocate.models.gazetteer.index import ALTERNATE, HOWS, LANGUAGES, SEPARATOR
from topolocate.models.text.keys import normalise

#: Of the rows with one id, the last of the highest `standing` gives the place.
ITEM, AMENDMENT, PLACE = range(3)
PLACES = pa.schema(
    dict.fromkeys(("id", "name", "type", "division", "city", "codes", "replaces"), pa.string())
    | dict.fromkeys(("lat", "lon", "area"), pa.float64())
    | dict.fromkeys(("population", "prominence", "wikidata", "standing"), pa.int64())
)
KEYS = pa.schema({"id": pa.string(), "key": pa.string(), "how": pa.uint8(), "bit": pa.uint32()})
_LISTS = {"alternates": "alternate", "abbreviations": "abbreviation", "demonyms": "demonym"}


class Spool:
    """Tables in numbered parts on disk. Each part is read back once, in the order of writing."""

    def __init__(self, stem: Path, schema: pa.Schema) -> None:
        self._stem, self._schema = stem, schema
        self._files: dict[int, Any] = {}

    def add(self, table: pa.Table, part: int = 0) -> None:
        if part not in self._files:
            file = pa.OSFile(f"{self._stem}.{part}", "wb")
            options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
            self._files[part] = file, pa.ipc.new_stream(file, self._schema, options=options)
        self._files[part][1].write_table(table.cast(self._schema))

    def deal(self, table: pa.Table, parts: NDArray[Any]) -> None:
        table, start = table.take(np.argsort(parts, kind="stable")), 0
        for part, count in enumerate(np.bincount(parts).tolist()):
            if count:
                self.add(table.slice(start, count), part)
            start += count

    def batches(self, part: int = 0) -> Iterator[pa.RecordBatch]:
        if part in self._files:
            for opened in self._files.pop(part)[::-1]:
                opened.close()
            with pa.OSFile(path := f"{self._stem}.{part}") as file:
                yield from pa.ipc.open_stream(file)
            Path(path).unlink()

    def read(self, part: int) -> pa.Table:
        return pa.Table.from_batches(self.batches(part), self._schema).combine_chunks()


def _column(table: pa.Table, name: str, type: pa.DataType, default: Any = None) -> pa.Array:
    present = name in table.column_names
    column = table[name].combine_chunks() if present else pa.nulls(len(table))
    column = column.cast(type, safe=not pa.types.is_floating(column.type))
    return column if default is None else column.fill_null(default)


def _keys(ids: pa.Array, texts: pa.Array, hows: Any, bits: Any = 0) -> pa.Table:
    keys = pa.array([normalise(text) for text in texts.fill_null("").to_pylist()], pa.string())
    numbers = (np.broadcast_to(column, len(ids)) for column in (hows, bits))
    table = pa.table([ids, keys, *numbers], schema=KEYS).filter(pc.not_equal(keys, ""))
    articled = table.filter(pc.starts_with(table["key"], "the "))
    bare = pc.utf8_slice_codeunits(articled["key"], 4), np.full(len(articled), ALTERNATE)
    return pa.concat_tables(
        [table, pa.table([articled["id"], *bare, articled["bit"]], schema=KEYS)]
    )


def keys_of(table: pa.Table) -> Iterator[pa.Table]:
    """The keys that a batch of any sort gives its places."""
    text = pa.string()
    if "text" in table.column_names:
        hows = pc.index_in(_column(table, "how", text, "alternate"), pa.array(HOWS)).to_numpy()
        at = pc.index_in(_column(table, "language", text), pa.array(LANGUAGES)).fill_null(32)
        bits = (1 << at.to_numpy().astype(np.int64)).astype(np.uint32)
        yield _keys(_column(table, "place_id", text), _column(table, "text", text), hows, bits)
    elif "id" in table.column_names:
        ids = _column(table, "id", text)
        yield _keys(ids, _column(table, "name", text), stored.NAME)
        for name, how in _LISTS.items():
            lists = _column(table, name, pa.list_(text))
            owners = ids.take(pc.list_parent_indices(lists))
            yield _keys(owners, lists.flatten(), HOWS.index(how))
        lists = _column(table, "iso_codes", pa.list_(text))
        owners, codes = ids.take(pc.list_parent_indices(lists)), lists.flatten()
        for code in (codes, pc.replace_substring_regex(codes, ".*-", "")):
            keys = pc.binary_join_element_wise(stored.CODE_MARK, code, "")
            numbers = np.full(len(code), stored.ABBREVIATION), np.zeros(len(code), int)
            yield pa.table([owners, keys, *numbers], schema=KEYS)


def places_of(table: pa.Table) -> pa.Table:
    """A batch of places or of Wikidata ids. Fields that go together are joined."""

    def texts(*names: str) -> pa.Array:
        columns = (_column(table, name, pa.string(), "") for name in names)
        clean = (pc.replace_substring(column, SEPARATOR, " ") for column in columns)
        return pc.binary_join_element_wise(*clean, SEPARATOR)

    def number(name: str) -> NDArray[np.float64]:
        return np.nan_to_num(_column(table, name, pa.float64(), 0).to_numpy())

    items = "item" in table.column_names
    item = pc.extract_regex(texts("item" if items else "wikidata"), r"^Q(?P<number>\d{1,9})$")
    area = number("area_km2")
    columns = {
        "id": _column(table, "place_id" if items else "id", pa.string()),
        "name": texts("name"),
        "type": texts("kind", "feature"),
        "division": texts("country", "admin1", "admin2"),
        "city": texts("city"),
        "codes": texts("admin1_code", "admin2_code"),
        "replaces": texts("replaces"),
        **{name: number(name) for name in ("lat", "lon")},
        "area": np.where(area > 0, area, np.pi * number("extent_km") ** 2),
        **{name: number(name).clip(0, 1e15).astype(int) for name in ("population", "prominence")},
        "wikidata": pc.struct_field(item, "number").cast(pa.int64()).fill_null(0),
        "standing": np.where(items, ITEM, PLACE - number("amends")).astype(int),
    }
    return pa.table(columns, schema=PLACES)
