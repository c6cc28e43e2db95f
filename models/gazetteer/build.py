"""Write an index in bounded memory: entries are sorted in parts by id, then names by hash."""

import json
import zlib
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from topolocate.models.arrays import firsts
from topolocate.models.gazetteer import index as stored
from topolocate.models.gazetteer import intake
from topolocate.models.gazetteer.entries import Entry, NamedPlace, tables
from topolocate.models.gazetteer.hashing import Keys
from topolocate.models.gazetteer.index import PROMINENT, SEPARATOR, Index
from topolocate.models.gazetteer.spellings import buckets

#: About this many rows are in memory at once.
_PART = 600_000
_SAMPLED, _HASHED = 500, 50_000
#: Names in the first of `LANGUAGES` are common enough to be filed by their start and end too.
_MAJOR_LANGUAGES = (1 << stored.LANGUAGES.index("id") + 1) - 1
_NAMES = pa.schema(
    {name: pa.from_numpy_dtype(np.dtype(type)) for name, type in stored.NAME_COLUMNS.items()}
    | {"weight": pa.float32()}
)


def _numbered(column: pa.Array, numbers: dict[str, int]) -> NDArray[np.intp]:
    encoded = column.dictionary_encode()
    own = [numbers.setdefault(value, len(numbers)) for value in encoded.dictionary.to_pylist()]
    return np.array(own, np.intp)[encoded.indices.to_numpy()]


def _joined(texts: pa.Array, groups: NDArray[Any], count: int) -> pa.Array:
    """The texts of each group as one. `groups` is in order."""
    offsets = np.searchsorted(groups, np.arange(count + 1)).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, texts), SEPARATOR)


def _merged(places: pa.Table) -> dict[str, Any]:
    """One row for each id, in order. What it lacks comes from the other rows with that id."""
    places = places.sort_by([("id", "ascending"), ("standing", "ascending")])
    group = places["id"].combine_chunks().dictionary_encode().indices.to_numpy()
    starts, standing = np.flatnonzero(firsts(group)), places["standing"].to_numpy()
    last = np.maximum.reduceat(np.arange(len(group)), starts)
    kept = standing[last] > intake.ITEM
    merged = {name: places[name].combine_chunks().take(last[kept]) for name in places.column_names}
    for name, none in (("wikidata", 0), ("area", 0), ("city", ""), ("replaces", "")):
        given = pc.not_equal(places[name], none).to_numpy()
        source = np.maximum.reduceat(np.where(given, np.arange(len(group)), -1), starts)
        merged[name] = places[name].combine_chunks().take(np.where(source < 0, last, source)[kept])
    prominence = places["prominence"].to_numpy()
    merged["prominence"] = np.maximum.reduceat(prominence, starts)[kept]
    merged["counted"] = np.logical_or.reduceat((prominence == 0) & (standing > 0), starts)[kept]
    return merged


class _Writer:
    def __init__(self, folder: Path, scratch: Path, names: int, prefixes: int, bits: int) -> None:
        self._folder, self._bits = folder, bits
        self.sizes = {f"{name}.bin": 0 for name in stored.COLUMNS}
        self.sizes |= {f"{n}.{part}": 0 for n in stored.STRINGS for part in ("utf8", "offsets")}
        for name in self.sizes:
            (folder / name).unlink(missing_ok=True)  # another process may have it mapped
            (folder / name).touch()
        for name in stored.STRINGS:
            self._append(f"{name}.offsets", bytes(8))
        self.counts = {"places": 0, "names": 0}
        self.fingerprint = self._rows = 0
        self.types: dict[str, int] = {}
        self._divisions: dict[str, int] = {}
        # With at most one bit in eight set, the matcher soon gives up on words that are no name.
        self._prefixes = np.zeros(2 ** (prefixes + 1000).bit_length(), np.uint8)
        self._names, self._parts = intake.Spool(scratch / "names", _NAMES), names // _PART + 1
        self._spellings: list[pa.Table] = []

    def _append(self, name: str, data: bytes) -> None:
        with (self._folder / name).open("ab") as file:
            self.sizes[name] += file.write(data)

    def columns(self, **columns: Any) -> None:
        for name, column in columns.items():
            self._append(f"{name}.bin", np.asarray(column).astype(stored.COLUMNS[name]).tobytes())

    def _strings(self, name: str, texts: pa.Array) -> None:
        data = _joined_bytes(texts)
        ends = np.cumsum(pc.binary_length(texts).to_numpy(), dtype="<i8")
        self._append(f"{name}.offsets", (ends + self.sizes[f"{name}.utf8"]).tobytes())
        self._append(f"{name}.utf8", data)
        if name == "ids":
            self.fingerprint = zlib.crc32(ends.tobytes(), zlib.crc32(data, self.fingerprint))

    def add(self, places: pa.Table, keys: pa.Table) -> None:
        """The next ids' places, and their keys."""
        if not len(places) or not (count := len((p := _merged(places))["id"])):
            return
        keys = keys.set_column(0, "row", pc.index_in(keys["id"], p["id"])).drop_null()
        keys = keys.sort_by([("row", "ascending"), ("key", "ascending")]).combine_chunks()
        row, texts = keys["row"].to_numpy(), keys["key"].combine_chunks()
        starts = np.flatnonzero(firsts(row, texts.dictionary_encode().indices.to_numpy()))
        row, texts = row[starts], texts.take(starts)
        how = np.minimum.reduceat(keys["how"].to_numpy(), starts)
        languages = np.bitwise_or.reduceat(keys["bit"].to_numpy(), starts)
        named = ~np.asarray(pc.starts_with(texts, stored.CODE_MARK))
        counted = np.bincount(row[named], minlength=count) * p["counted"]
        prominence = np.maximum(p["prominence"], counted).clip(0, 255)
        own = np.asarray(pc.starts_with(p["id"], stored.USER))
        population, type = p["population"].to_numpy(), _numbered(p["type"], self.types)
        self._write_places(p, own, type=type, population=population, prominence=prominence)
        # A key that is only the name in small letters is not written again.
        plain = np.asarray(pc.equal(texts, pc.ascii_lower(p["name"]).take(row)))
        owners = np.concatenate([np.arange(count), row[named & ~plain]])
        order = np.argsort(owners, kind="stable")
        lines = pa.concat_arrays([p["name"], texts.filter(named & ~plain)]).take(order)
        self._strings("names", _joined(lines, owners[order], count))

        hashes = self._hash(texts)
        sorts = np.array([stored.sort_of(*pair.split(SEPARATOR)) for pair in self.types])
        summary = (1 << sorts[type] | own << 12)[row] | 256 << how.astype(int)
        weight = stored.weight(population[row], prominence[row], how, own[row])
        columns = hashes, row + self._rows, how, languages, summary, np.float32(weight)
        part = (hashes >> np.uint64(self._bits - 20)).astype(int) * self._parts >> 24
        self._names.deal(pa.table(list(columns), names=_NAMES.names), part)
        self._rows += count
        self.counts["places"] += int((p["standing"].to_numpy() == intake.PLACE).sum())
        self.counts["names"] += int(named.sum())

        # Of a whole GeoNames dump, most places have no people and are not worth the room.
        prominent, main = prominence[row] >= PROMINENT, how == stored.NAME
        notable = prominent | (main & (own | (population > 0))[row])
        latin = notable & np.asarray(pc.string_is_ascii(texts))
        common = prominent & (main | (languages & _MAJOR_LANGUAGES > 0))
        self._file(texts, latin & named, common & named)

    def _write_places(self, p: dict[str, Any], own: NDArray[np.bool_], **columns: Any) -> None:
        is_city = pc.and_(pc.equal(p["city"], p["name"]), pc.not_equal(p["city"], ""))
        city = pc.if_else(is_city, "", p["city"])
        division = pc.binary_join_element_wise(p["division"], city, p["codes"], SEPARATOR)
        amends = p["standing"].to_numpy() == intake.AMENDMENT
        replaces = pc.not_equal(p["replaces"], "")
        flags = own, amends, is_city, replaces
        self.columns(
            **columns,
            **{axis: np.rint(p[axis].to_numpy() * stored.PER_DEGREE) for axis in ("lat", "lon")},
            **{name: p[name] for name in ("area", "wikidata")},
            division=_numbered(division, self._divisions),
            flags=sum(np.asarray(flag) << at for at, flag in enumerate(flags)),
        )
        self._strings("ids", p["id"])
        self._strings("replaced", p["replaces"].filter(replaces))

    def _hash(self, texts: pa.Array) -> NDArray[np.uint64]:
        hashes, shift = [], np.uint64(65 - (len(self._prefixes) * 8).bit_length())
        for start in range(0, len(texts) + 1, _HASHED):
            keys = Keys(texts[start : start + _HASHED].to_pylist())
            hashes.append(keys.hashes())
            at = (keys.prefixes() >> shift).astype(np.intp)
            np.bitwise_or.at(self._prefixes, at >> 3, (1 << (at & 7)).astype(np.uint8))
        return stored.shortened(np.concatenate(hashes), self._bits)

    def _file(self, texts: pa.Array, latin: NDArray[np.bool_], common: NDArray[np.bool_]) -> None:
        """Names in Latin letters are filed by their consonants, and common ones by their ends."""
        chosen = np.flatnonzero(latin | common)
        filed = np.array([buckets(key) for key in texts.take(chosen).to_pylist()], np.uint32)
        at, sort = np.nonzero(np.stack([latin, common, common], axis=1)[chosen])
        columns = {"bucket": filed.reshape(-1, 3)[at, sort], "key": texts.take(chosen[at])}
        self._spellings.append(pa.table(columns))

    def finish(self) -> None:
        for part in range(self._parts):
            names = self._names.read(part)
            names = names.sort_by([("hash", "ascending"), ("weight", "descending")])
            c = {name: names[name].to_numpy() for name in stored.NAME_COLUMNS}
            first = firsts(c["hash"])
            summary = np.bitwise_or.reduceat(c["summary"], np.flatnonzero(first))
            self.columns(**c | {"summary": summary[np.cumsum(first) - 1]})
        divisions = list(self._divisions)
        numbers = [stored.division_numbers(*line.split(SEPARATOR)[:4]) for line in divisions]
        self.columns(prefixes=self._prefixes, division_numbers=numbers)
        self._strings("divisions", pa.array(divisions, pa.string()))
        if self._spellings:
            filed = pa.concat_tables(self._spellings).group_by(["bucket", "key"]).aggregate([])
            filed = filed.sort_by([("bucket", "ascending"), ("key", "ascending")])
            bucket, group = np.unique(filed["bucket"].to_numpy(), return_inverse=True)
            self.columns(bucket=bucket)
            self._strings("spellings", _joined(filed["key"].combine_chunks(), group, len(bucket)))


def _joined_bytes(texts: pa.Array) -> bytes:
    whole = pa.ListArray.from_arrays([0, len(texts)], texts)
    return bytes(pc.binary_join(whole, "")[0].as_buffer())


def _with_embedded(places: pa.Table, keys: pa.Table, base: Index) -> pa.Table:
    """Names and Wikidata ids may be given for embedded places, which then need a row."""
    items = pc.equal(places["standing"], intake.ITEM)
    ids = pc.unique(
        pa.chunked_array([*keys["id"].chunks, *places["id"].filter(items).chunks], "string")
    )
    ids = ids.filter(pc.invert(pc.is_in(ids, places["id"].filter(pc.invert(items)))))
    rows = base.rows(ids.to_pylist())
    known = (
        NamedPlace(place, prominence=1, amends=True) for place in base.records(rows[rows >= 0])
    )
    return pa.concat_tables([*map(intake.places_of, tables(known)), places])


def _take_in(entries: Iterable[Entry], spools: list[intake.Spool]) -> tuple[list[str], int, int]:
    """Returns the ids at which parts start, the number of keys, and the most prefixes they have."""
    sample, rows, prefixes = [], [0, 0], 0
    for table in tables(entries):
        places = [] if "text" in table.column_names else [intake.places_of(table)]
        for at, batches in enumerate((places, intake.keys_of(table))):
            for batch in batches:
                spools[at].add(batch)
                picked = np.arange(-rows[at] % _SAMPLED, len(batch), _SAMPLED)
                sample += batch["id"].take(picked).to_pylist()
                rows[at] += len(batch)
                if at:
                    cuts = pc.count_substring_regex(
                        batch["key"], r"[ \x{e00}-\x{10ff}\x{1780}-\x{10ffff}]"
                    )
                    prefixes += pc.sum(cuts, min_count=0).as_py()
    return sorted(sample)[:: _PART // _SAMPLED][1:], rows[1], prefixes


def write_index(
    folder: Path, entries: Iterable[Entry], *, compress: bool = False
) -> dict[str, int]:
    """Index a stream of entries, and count the new places and the names.

    Of entries with one id, the last gives the place and all give their names. `compress` is for
    the embedded index. It stores 44 bits of each hash and not 60: enough for a few million names.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / stored.MANIFEST).unlink(missing_ok=True)
    bits = 44 if compress else 60
    base = None if compress else Index(stored.EMBEDDED)
    with TemporaryDirectory(dir=folder) as temporary:
        scratch = Path(temporary)
        places, keys = spools = [
            intake.Spool(scratch / "places", intake.PLACES),
            intake.Spool(scratch / "keys", intake.KEYS),
        ]
        splits, names, prefixes = _take_in(entries, spools)
        for spool in spools if splits else ():
            for batch in spool.batches():
                after = (np.asarray(pc.greater_equal(batch["id"], split)) for split in splits)
                spool.deal(pa.table(batch), sum(after, np.ones(len(batch), np.int16)))
        writer = _Writer(folder, scratch, names, prefixes, bits)
        for part in range(len(splits) + 2):
            own, named = places.read(part), keys.read(part)
            writer.add(own if base is None else _with_embedded(own, named, base), named)
        writer.finish()
    manifest = {
        **{"format": stored.FORMAT, "bits": bits, "fingerprint": writer.fingerprint, "base": None},
        "sizes": writer.sizes,
        "types": [pair.split(SEPARATOR) for pair in writer.types],
    }
    (folder / stored.MANIFEST).write_text(json.dumps(manifest))
    if base is not None:
        # Worked out now, so that a large extension opens at once.
        writer.columns(shared=stored.shared_rows(base, Index(folder)))
        manifest["base"] = base.manifest["fingerprint"]
        (folder / stored.MANIFEST).write_text(json.dumps(manifest))
    return writer.counts
