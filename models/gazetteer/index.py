"""Read one stored gazetteer: a folder of memory-mapped columns. See docs/architecture.md."""

import json
import mmap
import zlib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from topolocate.models.gazetteer.entries import How
from topolocate.models.gazetteer.hashing import SPACING, Hashes, Keys
from topolocate.models.geo.geodesy import Floats
from topolocate.models.text.keys import normalise
from topolocate.models.text.tokens import Bytes, Ints
from topolocate.schemas.errors import InputError
from topolocate.schemas.records import COUNTRY_FEATURES, Place

FORMAT, MANIFEST = 3, "index.json"
EMBEDDED = Path(__file__).parents[1] / "data" / "gazetteer"
#: How the id of a place from a user's own table begins.
USER = "user:"
#: A place with this many names is well enough known to be looked for under any misspelling.
PROMINENT = 12

#: Stored by position. A name that fits a place in two ways counts as the earlier one.
HOWS: tuple[How, ...] = ("name", "demonym", "abbreviation", "alternate")
NAME, DEMONYM, ABBREVIATION, ALTERNATE = range(len(HOWS))
#: These two are stored as bits by position.
SORTS = ("country", "admin1", "civil", "ppl", "region", "water", "terrain", "site")
LANGUAGES = (
    *("en", "de", "fr", "es", "pt", "it", "nl", "pl", "ru", "fi", "sv", "ar", "zh", "ja", "id"),
    *("uk", "tr", "ko", "fa", "hi", "vi", "cs", "el", "he", "hu", "ro", "da", "no", "th", "ca"),
    *("bn", "sw"),
)
#: How a name in a text differs from the gazetteer's, closest first.
VARIANTS = (
    *("written", "rejoined", "inflected", "clitic", "derived", "code", "shortened", "extended"),
    *("qualified", "respelt", "transliterated", "part"),
)
WRITTEN, REJOINED, INFLECTED, CLITIC, DERIVED, CODE, SHORTENED, EXTENDED = range(8)
QUALIFIED, RESPELT, TRANSLITERATED, PART = range(8, len(VARIANTS))

PER_DEGREE = 100_000  # about a metre
SEPARATOR = "\x1f"
#: Before an ISO 3166 code, which is stored as a name that no text can spell.
CODE_MARK = "="
#: The bits of a place's `flags`.
OWN, AMENDS, IS_CITY, REPLACES = 1, 2, 4, 8
PLACE_COLUMNS = {
    **{"lat": "<i4", "lon": "<i4", "population": "<i8", "area": "<f4", "prominence": "u1"},
    **{"type": "<u4", "division": "<u4", "wikidata": "<u4", "flags": "u1"},
}
#: A row for each name of each place, in order of hash. `summary` is of all rows with that hash.
NAME_COLUMNS = {"hash": "<u8", "row": "<u4", "how": "u1", "languages": "<u4", "summary": "<u2"}
COLUMNS = {
    **PLACE_COLUMNS,
    **NAME_COLUMNS,
    **{"division_numbers": "<u4", "bucket": "<u4", "prefixes": "u1", "shared": "<u4"},
}
STRINGS = ("ids", "names", "divisions", "spellings", "replaced")
_CHUNK = 500_000


def sort_of(kind: str, feature: str) -> int:
    """The position in `SORTS`."""
    if kind == "civil":
        return 0 if feature.startswith(COUNTRY_FEATURES) else 1 if feature == "ADM1" else 2
    return SORTS.index("ppl" if kind == "capital" else kind if kind in SORTS else "site")


def weight(population: Ints, prominence: Bytes, how: Bytes, own: NDArray[Any]) -> Floats:
    """Only orders namesakes, so that the best known can stand for a name."""
    factor = np.where(how == ALTERNATE, 1, 3) * np.where(own, 1e20, 1)
    return (population + 100) * (prominence + 1.0) * factor


def division_numbers(country: str, admin1: str, admin2: str, city: str) -> list[int]:
    """Numbers that are the same in every index. 0 stands for none."""
    texts = f"{country}/{admin1}", f"{country}/{admin1}/{admin2}", normalise(city)
    hashes = (zlib.crc32(text.encode()) for text in texts)
    parts = zip((admin1, admin2, city), hashes, strict=True)
    return [int.from_bytes(country.encode()[:2]), *(hash if part else 0 for part, hash in parts)]


def shortened(names: Hashes, bits: int) -> Hashes:
    return names >> np.uint64(64 - bits) << np.uint64(4) | names & SPACING


@cache
def languages_of(bits: int) -> frozenset[str]:
    return frozenset(language for at, language in enumerate(LANGUAGES) if bits >> at & 1)


class Strings:
    """A column of texts, laid out as Arrow's."""

    def __init__(self, data: mmap.mmap | bytes, offsets: mmap.mmap | bytes) -> None:
        self._data, self._offsets = data, memoryview(offsets).cast("q")
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
        self.array = pa.Array.from_buffers(pa.large_string(), len(self), buffers)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, row: int) -> str:
        return self._data[self._offsets[row] : self._offsets[row + 1]].decode()


class Index:
    """Reads what `write_index` wrote, and writes nothing. Places are in order of id."""

    def __init__(self, folder: Path) -> None:
        try:
            self.manifest = json.loads((folder / MANIFEST).read_bytes())
            if (version := self.manifest["format"]) > FORMAT:
                raise InputError(
                    f"{folder}: written in format {version}, and this topolocate reads up to "
                    f"{FORMAT}. Upgrade topolocate."
                )
            files = {n: _mapped(folder / n, size) for n, size in self.manifest["sizes"].items()}
            self.columns = {n: np.frombuffer(files[f"{n}.bin"], t) for n, t in COLUMNS.items()}
            self.ids, self.lines, self.divisions, self._spellings, self.replaced = (
                Strings(files[f"{name}.utf8"], files[f"{name}.offsets"]) for name in STRINGS
            )
        except (OSError, json.JSONDecodeError, UnicodeError, KeyError) as error:
            raise damaged(folder, error) from error
        self.types: list[tuple[str, str]] = [tuple(pair) for pair in self.manifest["types"]]

    def __len__(self) -> int:
        return len(self.ids)

    def find(self, names: Hashes, any_spacing: bool = False) -> tuple[Ints, Ints, Ints]:
        """Which of the names it has, where their rows in the name columns start, and how many."""
        stored, wanted = self.columns["hash"], shortened(names, self.manifest["bits"])
        order = np.argsort(wanted)  # in order, the searches share their path through memory
        low = wanted[order] & ~SPACING if any_spacing else wanted[order]
        high = low | SPACING if any_spacing else low
        starts = np.searchsorted(stored, low)
        inside = np.flatnonzero(starts < len(stored))
        found = inside[stored[starts[inside]] <= high[inside]]
        return (
            order[found],
            starts[found],
            stored.searchsorted(high[found], "right") - starts[found],
        )

    def may_begin(self, prefixes: Hashes) -> NDArray[np.bool_]:
        """True for all that `Keys.prefixes` gives of its names, and by chance for a few more."""
        bits = self.columns["prefixes"]
        at = (prefixes >> np.uint64(65 - (len(bits) * 8).bit_length())).astype(np.intp)
        return (bits[at >> 3] >> (at & 7) & 1).astype(bool)

    def spellings(self, buckets: NDArray[np.uint32]) -> list[list[str]]:
        """The keys of which `names.buckets` gives each."""
        starts, ends = (self.columns["bucket"].searchsorted(buckets, s) for s in ("left", "right"))
        rows = np.where(starts < ends, starts, -1).tolist()
        return [self._spellings[row].split(SEPARATOR) if row >= 0 else [] for row in rows]

    def rows(self, ids: Sequence[str]) -> Ints:
        """-1 for an id that it lacks."""
        if len(ids) * 50 < len(self) or len(ids) < 1000:
            known: Any = self.ids
            at = [bisect_left(known, id) for id in ids]
            pairs = zip(at, ids, strict=True)
            return np.array([n if n < len(self) and known[n] == id else -1 for n, id in pairs], int)
        encoded = pa.array(ids, pa.large_string()).dictionary_encode()
        rows = np.full(len(encoded.dictionary) + 1, -1)
        found = pc.index_in(self.ids.array, encoded.dictionary).fill_null(-1).to_numpy()
        rows[found] = np.arange(len(self), dtype=np.int32)
        return rows[encoded.indices.to_numpy()]

    def name(self, row: int) -> str:
        return self.lines[row].partition(SEPARATOR)[0]

    def records(self, rows: Ints) -> list[Place]:
        names = "lat", "lon", "population", "area", "type", "division", "wikidata", "flags"
        columns = zip(rows.tolist(), *(self.columns[n][rows].tolist() for n in names), strict=True)
        places = []
        for row, lat, lon, population, area, type, division, item, flags in columns:
            name, parts = self.name(row), self.divisions[division].split(SEPARATOR)
            country, admin1, admin2, city, code1, code2 = (part or None for part in parts)
            values: tuple[Any, ...] = (
                *(lat / PER_DEGREE, lon / PER_DEGREE, *self.types[type], country, admin1, admin2),
                *(population, float(f"{area:.7g}") if area else None, code1, code2),
                *(f"Q{item}" if item else None, name if flags & IS_CITY else city),
            )
            places.append(Place(self.ids[row], name, *values))
        return places

    def prominence(self, id: str) -> int:
        [row] = self.rows([id])
        return int(self.columns["prominence"][row]) if row >= 0 else 0

    def places(self) -> Iterator[Place]:
        for start in range(0, len(self), 10_000):
            yield from self.records(np.arange(start, min(start + 10_000, len(self))))

    def table(self) -> pa.Table:
        """Every place, with the fields of `Place` and its prominence."""
        c = self.columns
        name = pc.list_element(pc.split_pattern(self.lines.array, SEPARATOR, max_splits=1), 0)
        table = {"id": self.ids.array, "name": name, "population": c["population"]}
        table |= {axis: c[axis] / PER_DEGREE for axis in ("lat", "lon")}
        for at, field in enumerate(("kind", "feature")):
            table[field] = pa.array([pair[at] for pair in self.types]).take(c["type"])
        parts = pc.split_pattern(self.divisions.array, SEPARATOR)
        divisions = "country", "admin1", "admin2", "city", "admin1_code", "admin2_code"
        for at, field in enumerate(divisions):
            part = pc.list_element(parts, at)
            table[field] = pc.if_else(pc.equal(part, ""), None, part).take(c["division"])
        table["city"] = pc.if_else(c["flags"] & IS_CITY > 0, name, table["city"])
        table["area_km2"] = pa.array(c["area"].astype(float), mask=c["area"] == 0)
        items = pa.array(c["wikidata"], mask=c["wikidata"] == 0).cast(pa.string())
        table["wikidata"] = pc.binary_join_element_wise("Q", items, "")
        ordered = {field.name: table[field.name] for field in fields(Place)}
        return pa.table({**ordered, "prominence": c["prominence"]})

    def names(self) -> Iterator[tuple[str, str, How, frozenset[str]]]:
        """Every key, with a place's id, how it names that place, and its languages."""
        stored = pa.table({name: self.columns[name] for name in NAME_COLUMNS})
        for start in range(0, len(self), _CHUNK):
            lines = pc.split_pattern(self.lines.array[start : start + _CHUNK], SEPARATOR)
            keys = lines.flatten().to_pylist()
            for at in lines.offsets.to_pylist()[:-1]:
                keys[at] = keys[at].lower().replace("\n", "?")
            hashes = [Keys(keys[at : at + 50_000]).hashes() for at in range(0, len(keys), 50_000)]
            table = {
                "key": keys,
                "hash": shortened(np.concatenate(hashes), self.manifest["bits"]),
                "row": (lines.value_parent_indices().to_numpy() + start).astype(np.uint32),
            }
            found = stored.join(pa.table(table), ["hash", "row"], join_type="inner")
            found = found.sort_by([("row", "ascending"), ("key", "ascending")])
            columns = (found[name].to_pylist() for name in ("key", "row", "how", "languages"))
            for key, row, how, bits in zip(*columns, strict=True):
                yield key, self.ids[row], HOWS[how], languages_of(bits)


def shared_rows(base: Index, extension: Index) -> NDArray[np.uint32]:
    """The rows of the places that both have: in the base, in order, and in the extension."""
    if extension.manifest["base"] == base.manifest["fingerprint"]:
        return extension.columns["shared"].reshape(2, -1)
    smaller, larger = sorted((base, extension), key=len)
    rows = larger.rows(smaller.ids.array.to_pylist())
    same = np.array([np.flatnonzero(rows >= 0), rows[rows >= 0]])[:: 1 if smaller is base else -1]
    replacing = np.flatnonzero(extension.columns["flags"] & REPLACES)
    twins = np.array([base.rows(extension.replaced.array.to_pylist()), replacing])
    pairs = np.hstack([same, twins[:, (twins[0] >= 0) & ~np.isin(twins[1], same[1])]])
    return pairs[:, np.unique(pairs[0], return_index=True)[1]].astype(np.uint32)


def damaged(folder: Path, error: Exception) -> InputError:
    return InputError(
        f"{folder}: the gazetteer index is missing or damaged ({error}). "
        "Delete the folder and run again, or reinstall topolocate if it is the embedded one."
    )


def _mapped(path: Path, size: int) -> mmap.mmap | bytes:
    with path.open("rb") as file:
        if file.seek(0, 2) != size:
            raise OSError(f"{path.name} does not have {size} bytes")
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if size else b""
