"""GeoNames dumps, their alternate names, and the side tables that name their divisions."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.errors import InputError
from topolocate.schemas.records import class_of
from topolocate.tasks.gazetteers.lines import check_width, read_columns, read_lines, read_point
from topolocate.tasks.gazetteers.rows import LARGE, RowCounts, of_columns
from topolocate.tasks.io.archives import InputFile

#: The first line of each kind of file that is not a comment.
DUMP = re.compile(r"\d+\t(?:[^\t]*\t){5}[A-Z]?\t[A-Z0-9]*\t[A-Z]{0,2}(?:\t[^\t]*){10}")
DIVISIONS = re.compile(r"[A-Z]{2}\.[^\t]+\t[^\t]*\t[^\t]*\t\d*")
COUNTRIES = re.compile(r"[A-Z]{2}\t[A-Z]{3}\t\d{1,3}(?:\t[^\t]*){14,16}")
FEATURE_CODES = re.compile(r"[A-Z]\.[A-Z0-9]+\t[^\t]*(?:\t[^\t]*)?")
ALTERNATE_NAMES = re.compile(r"\d+\t\d+\t[\w-]{0,20}\t[^\t]*(?:\t1?){4}(?:\t[^\t]*\t[^\t]*)?")
LANGUAGE_CODES = re.compile(r"ISO 639-3\tISO 639-2\t.*")

_DUMP = (
    *("id", "name", "ascii", "others", "lat", "lon", "group", "feature", "country", ""),
    *("admin1", "admin2", "", "", "population", "", "", "", ""),
)
#: What stands in the language's column for a value that is not a name.
_NOT_NAMES = ("link", "post", "iata", "icao", "faac", "tcid", "unlc", "wkdt", "phon")
_KINDS = {"A": "civil", "P": "ppl", "H": "water", "L": "region"} | dict.fromkeys("TUV", "terrain")
_POPULATION = r"^(-?[0-9]{1,12})?$"
_DEGREES = r"^[-+]?[0-9]{1,3}(\.[0-9]*)?([eE]-?[0-9]{1,2})?$"
_VOTES = 15

#: A country's code, and the codes of a first-level division and perhaps of a second-level one.
Code = tuple[str, ...]


def _codes(rows: pa.Table, wanted: pa.ChunkedArray) -> Iterator[tuple[str, ...]]:
    columns = rows.select(["id", "name", "feature", "country", "admin1", "admin2"]).filter(wanted)
    return zip(*columns.to_pydict().values(), strict=True)


class Divisions:
    """The names behind a dump's division codes.

    The embedded gazetteer's spelling comes first, so that a town from a dump and an embedded one
    are seen to share a state. Then the side tables', then that of the dump's own row for it.
    """

    def __init__(self, embedded: Gazetteer) -> None:
        self._embedded = embedded
        self._votes: defaultdict[Code, Counter[str]] = defaultdict(Counter)
        self._rows: dict[Code, tuple[str, str]] = {}  # id and name
        self._names: dict[Code, str | None] = {}
        #: By id: "Netherlands", where the dump has "Kingdom of the Netherlands".
        self.short_names: dict[str, str] = {}

    def read_codes(self, file: InputFile) -> None:
        for number, cells in read_lines(file, "\t"):
            check_width(file, number, cells, 4)
            code, name, _, id = cells
            self._rows[tuple(code.split(".", 2))] = id, name
            self.short_names[id] = name

    def read_countries(self, file: InputFile) -> None:
        for _, cells in read_lines(file, "\t"):
            if len(cells) > 16:
                self.short_names[cells[16]] = cells[4].strip()

    def read_dump(self, file: InputFile) -> None:
        """Learn from the divisions' own rows, and from the towns that are embedded too."""
        for rows in read_columns(file, _DUMP):
            for row in _codes(rows, pc.is_in(rows["feature"], pa.array(["ADM1", "ADM2"]))):
                id, name, feature, *code = row
                self._rows.setdefault(tuple(code[: 2 + (feature == "ADM2")]), (id, name))
            peopled = pc.and_(pc.equal(rows["group"], "P"), pc.not_equal(rows["population"], "0"))
            towns = [r for r in _codes(rows, peopled) if self._votes[r[3:]].total() < _VOTES]
            found = self._embedded.rows([row[0] for row in towns])
            known = zip(
                compress(towns, found >= 0), self._embedded.places(found[found >= 0]), strict=True
            )
            for row, town in known:
                if town.admin1:
                    self._votes[row[3:5]][town.admin1] += 1
                    self._votes[row[3:]][town.admin2 or ""] += 1

    def name(self, *code: str) -> str | None:
        if code not in self._names:
            self._names[code] = self._find(code)
        return self._names[code]

    def _find(self, code: Code) -> str | None:
        id, name = self._rows.get(code, ("", ""))
        if known := self._embedded.place(id):
            return (known.admin1 if len(code) == 2 else known.admin2) or known.name
        if code[-1] in ("", "00"):  # in no division, or in several
            return name or None
        votes = (name for name, _ in self._votes[code].most_common() if name)
        return next(votes, name) or None


def _mapped(function: Callable[..., str | None], *columns: pa.ChunkedArray) -> pa.Array:
    """It is called once for each distinct row of the columns."""
    coded = pc.binary_join_element_wise(*columns, "\t").combine_chunks().dictionary_encode()
    values = [function(*text.split("\t")) for text in coded.dictionary.to_pylist()]
    return pa.array(values, pa.string()).take(coded.indices)


def _possible(rows: pa.Table) -> np.ndarray:
    possible = pc.match_substring_regex(rows["population"], _POPULATION).to_numpy()
    for axis, limit in (("lat", 90), ("lon", 180)):
        degrees = pc.if_else(pc.match_substring_regex(rows[axis], _DEGREES), rows[axis], "999")
        possible = possible & (abs(degrees.cast(pa.float64()).to_numpy()) <= limit)
    return possible


def _fault(file: InputFile, id: str) -> InputError:
    """Of the impossible row with this id."""
    number, cells = next(line for line in read_lines(file, "\t") if line[1][0] == id)
    try:
        read_point(file, number, *cells[4:6])
    except InputError as error:
        return error
    return InputError(
        f"{file.name}, line {number}: the population {cells[14][:20]!r} is not a whole number. "
        "Mend the line, or download the file again."
    )


def _other_names(rows: pa.Table) -> tuple[pa.Array, pa.Array]:
    """Alternates and abbreviations."""
    lists = pc.split_pattern(rows["others"].combine_chunks(), ",")
    own = pc.if_else(pc.equal(rows["ascii"], rows["name"]), "", rows["ascii"]).combine_chunks()
    names = pa.concat_arrays([lists.flatten(), own, rows["official"].combine_chunks()])
    owners = np.r_[pc.list_parent_indices(lists).to_numpy(), np.tile(np.arange(len(rows)), 2)]
    order = np.argsort(owners, kind="stable")
    names, owners = names.take(order), owners[order]

    def gathered(wanted: np.ndarray) -> pa.Array:
        offsets = owners[wanted].searchsorted(np.arange(len(rows) + 1)).astype(np.int32)
        return pa.ListArray.from_arrays(offsets, names.filter(wanted))

    code = np.asarray(pc.match_substring_regex(names, "^[A-Z0-9]{1,4}$"))
    # A town's codes are those of its airports: Teresina is THE, and Anderson AND.
    coded = pc.or_(pc.equal(rows["group"], "A"), pc.equal(rows["feature"], "AIRP")).to_numpy()
    return gathered(~code & np.asarray(pc.not_equal(names, ""))), gathered(code & coded[owners])


def _places(rows: pa.Table, divisions: Divisions, short: tuple[pa.Array, pa.Array]) -> pa.Table:
    renamed = short[1].take(pc.index_in(rows["id"], short[0]))
    rows = rows.append_column("official", pc.if_else(pc.is_valid(renamed), rows["name"], ""))
    population = pc.if_else(pc.equal(rows["population"], ""), "0", rows["population"])
    codes = rows["country"], rows["admin1"], rows["admin2"]
    return of_columns(
        **{name: rows[name] for name in ("id", "lat", "lon", "feature")},
        **dict(zip(("alternates", "abbreviations"), _other_names(rows), strict=True)),
        name=pc.coalesce(renamed, rows["name"]),
        kind=_mapped(
            lambda f, g: class_of(f) or _KINDS.get(g, "site"), rows["feature"], rows["group"]
        ),
        country=_mapped(lambda code: code or None, rows["country"]),
        admin1=_mapped(divisions.name, *codes[:2]),
        admin2=_mapped(divisions.name, *codes),
        population=pc.max_element_wise(population.cast(pa.int64()), 0),
    )


def read_dump(file: InputFile, divisions: Divisions, counts: RowCounts) -> Iterator[pa.Table]:
    ids, names = (
        pa.array(c, pa.string()) for c in (divisions.short_names, divisions.short_names.values())
    )
    total, faults, first = 0, 0, ""
    for rows in read_columns(file, _DUMP):
        named = pc.and_(pc.not_equal(rows["name"], ""), pc.not_equal(rows["id"], "")).to_numpy()
        impossible = named & ~_possible(rows)
        if impossible.any():
            first = first or rows["id"][int(impossible.argmax())].as_py()
        total, faults = total + len(rows), faults + int(impossible.sum())
        counts.dropped["no name or id"] += int((~named).sum())
        if len(rows := rows.filter(named & ~impossible)):
            yield _places(rows, divisions, (ids, names))
    if faults:
        if total <= LARGE:
            raise _fault(file, first)
        counts.drop_impossible(faults, total, _fault(file, first))


def read_alternate_names(file: InputFile) -> Iterator[pa.Table]:
    """Batches of names and of Wikidata ids. The index drops those of places that it lacks."""
    width = len(next(read_lines(file, "\t"))[1])  # the first version has no dates
    for rows in read_columns(file, ("", "place_id", "language", "text", *[""] * (width - 4))):
        items = rows.filter(pc.equal(rows["language"], "wkdt"))
        yield pa.table({"place_id": items["place_id"], "item": items["text"]})
        rows = rows.filter(pc.invert(pc.is_in(rows["language"], pa.array(_NOT_NAMES))))
        how = pc.if_else(pc.equal(rows["language"], "abbr"), "abbreviation", "alternate")
        language = pc.replace_substring_regex(rows["language"], "-.*", "")
        yield (
            rows.drop_columns("language")
            .append_column("language", language)
            .append_column("how", how)
        )
