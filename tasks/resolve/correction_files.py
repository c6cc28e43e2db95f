"""Read and change a file of corrections, and the additions that review pages put beside it."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from glob import escape
from pathlib import Path
from typing import Any

import regex

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import NEAR_KM, geodesic_km
from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Place
from topolocate.tasks.io.atomic import replacing
from topolocate.tasks.io.fields import BLANKS, Record, match_headers, quote
from topolocate.tasks.io.tabular import read_records
from topolocate.tasks.resolve.entries import label, point_entry

Source = Path | Iterable[Mapping[str, Any]]
#: What a row is about: a name's words, and perhaps a doc_id, a start and a doc_hash.
Scope = tuple[tuple[str, ...], str | None, int | None, str | None]

COLUMNS = {
    "text": ("toponym", "name"),
    "place_id": ("geonames_id", "geonameid"),
    "lat": (),
    "lon": (),
    "doc_id": ("document_id", "document", "doc"),
    "start": (),
    "find": (),
    "note": (),
    "doc_hash": (),
}
#: The place_id of a row that takes back an earlier one.
WITHDRAWN = "auto"
#: In scripts without spaces each character is a word.
WORD = regex.compile(
    r"[[\p{L}\p{N}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]+|\S",
    regex.VERSION1,
)
#: Text that a spreadsheet would run. An apostrophe before it keeps it text.
_FORMULA = r"(?='*(\s*[=+@-]|[\t\r\n]))"
_FINDS = {"no": False, "false": False, "yes": True, "true": True}


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def name_key(name: str) -> tuple[str, ...]:
    """Its words, whatever their case and the space between them."""
    return tuple(map(fold, WORD.findall(name)))


@dataclass(frozen=True, slots=True)
class Correction:
    where: str
    text: str
    doc_id: str | None
    start: int | None
    doc_hash: str | None
    place: Place | None = None  # None bars the name
    point: tuple[float, float] | None = None  # if the row gives one
    #: Whether to look for the name where no toponym is marked. None means in raw text only.
    find: bool | None = None
    note: str = ""
    withdrawn: bool = False
    others: Mapping[str, Any] = field(default_factory=dict, hash=False)  # the user's own columns

    @property
    def scope(self) -> Scope:
        return name_key(self.text), self.doc_id, self.start, self.doc_hash

    @property
    def row(self) -> dict[str, Any]:
        lat, lon = self.point or (None, None)
        id = WITHDRAWN if self.withdrawn else self.place.id if self.place else "none"
        find = None if self.find is None else "yes" if self.find else "no"
        values = self.text, id, lat, lon, self.doc_id, self.start, find, self.note, self.doc_hash
        return dict(zip(COLUMNS, values, strict=True))

    def __str__(self) -> str:
        document = f" in document {quote(self.doc_id)}" if self.doc_id else ""
        return f"{self.where}: {quote(self.text)}{document}"


def _place(record: Record, name: str, gazetteer: Gazetteer) -> Place | None:
    id, point = record.text("place_id"), record.point()
    if id.lower() == "none":
        return None
    if id.casefold() in BLANKS:
        if point is None:
            raise record.error(
                f"{quote(name)} has no place. Give a place_id, or lat and lon, or the place_id "
                "none to bar the name."
            )
        return point_entry(name, *point, gazetteer)
    # A spreadsheet may have taken the id for a number: 4717560.0, or 4,717,560.
    if re.fullmatch(r"\d[\d,. '\xa0\u202f]*", id):
        id = str(record.integer("place_id"))
    elif address := re.search(r"geonames\.org/(\d+)", id):
        id = address[1]
    if (place := gazetteer.place(id)) is None:
        raise record.error(
            f"no place has the place_id {quote(id)}. `topolocate lookup NAME` lists a name's ids."
        )
    if point is None:
        return place
    km = geodesic_km(point, (place.lat, place.lon))
    if km > max(NEAR_KM, 2 * place.radius_km):
        raise record.error(
            f"lat and lon are {km:,.0f} km from the place_id's {label(place)}. Empty the one that "
            "you do not mean."
        )
    return replace(place, lat=point[0], lon=point[1])


def _correction(record: Record, gazetteer: Gazetteer) -> Correction:
    name, doc_id, note = (
        re.sub(f"^'{_FORMULA}", "", record.text(column)) for column in ("text", "doc_id", "note")
    )
    if not name:
        raise record.error("text is empty. Give the name as the documents write it.")
    start, doc_hash = record.integer("start"), record.text("doc_hash").lower()
    if start is None and doc_id == record.text("start"):  # R writes NA in both
        doc_id = ""
    if doc_hash in BLANKS:
        doc_hash = ""
    if start is not None and (start < 0 or not (doc_id or doc_hash)):
        raise record.error("start needs a doc_id, and counts from 0 in that document.")
    about = Correction(record.where, name, doc_id or None, start, doc_hash or None, note=note)
    if record.text("place_id").lower() == WITHDRAWN:
        return replace(about, withdrawn=True)
    ours = match_headers([str(header) for header in record.cells], COLUMNS)
    taken = {at for found in ours.values() for at in found}
    return replace(
        about,
        place=_place(record, name, gazetteer),
        point=record.point(),
        find=_FINDS.get(str(record.values.get("find")).strip().casefold()),
        others={k: v for at, (k, v) in enumerate(record.cells.items()) if at not in taken},
    )


def additions(path: Path) -> list[Path]:
    """Beside corrections.csv, each corrections-DATE-TIME.csv, the oldest first."""
    pattern = rf"{re.escape(path.stem)}-\d{{8}}-\d{{6}}\.csv"
    found = path.parent.glob(f"{escape(path.stem)}-*.csv")
    return sorted(file for file in found if re.fullmatch(pattern, file.name))


def _records(source: Source) -> Iterator[Record]:
    if not isinstance(source, Path):
        for number, row in enumerate(source):
            given = {key: value for key, value in row.items() if value == value}  # not NaN
            yield Record.of_object(f"correction {number}", given, COLUMNS)
    elif source.exists():
        yield from read_records(source, COLUMNS, ["text"])
    else:
        raise InputError(f"{source}: no such file of corrections.")


def read_rows(source: Source, gazetteer: Gazetteer) -> list[Correction]:
    """The checked rows of one file, or of a list."""
    return [_correction(record, gazetteer) for record in _records(source)]


def _cell(value: Any) -> Any:
    return re.sub(f"^{_FORMULA}", "'", value) if isinstance(value, str) else value


def _write(path: Path, rules: Sequence[Correction]) -> None:
    rows = [{k: _cell(v) for k, v in rule.row.items()} | dict(rule.others) for rule in rules]
    names = list(dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)]))
    # Without the byte order mark Excel would not read it as UTF-8.
    with replacing(path.resolve()) as new, new.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, names)
        writer.writeheader()
        writer.writerows(rows)


def save(
    path: Path,
    changes: Sequence[Mapping[str, Any]],
    gazetteer: Gazetteer,
    owner: Callable[[Correction], str | None] = lambda rule: None,
) -> None:
    """Add rows to a file, in place of any that it or its additions have on the same subject.

    `owner` gives the hash of the text of a row that has none of its own.
    """

    def subject(rule: Correction) -> Scope:
        return *rule.scope[:3], rule.doc_hash or owner(rule)

    escaped = ({name: _cell(row.get(name)) for name in COLUMNS} for row in changes)
    new = {rule.scope: rule for rule in read_rows(escaped, gazetteer)}
    files = {file: read_rows(file, gazetteer) for file in [path, *additions(path)] if file.exists()}
    own = {subject(old): old.others for rules in files.values() for old in rules}
    added = [replace(r, others=own.get(scope, {})) for scope, r in new.items() if not r.withdrawn]
    _write(path, [old for old in files.pop(path, []) if subject(old) not in new] + added)
    for file, rules in files.items():
        if len(kept := [old for old in rules if subject(old) not in new]) < len(rules):
            _write(file, kept)
