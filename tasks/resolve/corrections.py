"""A user's corrections: each pins a name or one mention to a place, or bars it."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import regex

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import NEAR_KM, geodesic_km
from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document, Place, Toponym
from topolocate.schemas.resolve import ResolveSettings
from topolocate.schemas.settings import validate
from topolocate.tasks.engine.progress import log
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.fields import BLANKS, Record, quote
from topolocate.tasks.io.tabular import find_header, read_records
from topolocate.tasks.resolve.entries import label, point_entry

Source = Path | Iterable[Mapping[str, Any]]
#: What a row is about: a name's words, and perhaps a document and a start.
Scope = tuple[tuple[str, ...], str | None, int | None]

_SHOWN = 5  # unused rows
_COLUMNS = {
    "text": ("toponym", "name"),
    "place_id": ("geonames_id", "geonameid"),
    "lat": (),
    "lon": (),
    "doc_id": ("document_id", "document", "doc"),
    "start": (),
    "find": (),
    "note": (),
}
#: The apostrophe that keeps a spreadsheet from running a cell.
_GUARD = re.compile(r"^'(?='*(\s*[=+@-]|[\t\r\n]))")
#: In scripts without spaces each character is a word.
_WORD = regex.compile(
    r"[[\p{L}\p{N}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]+|\S",
    regex.VERSION1,
)


def default_file(workspace: Path, given: Path | None = None) -> Path | None:
    """The file that was asked for, else the workspace's own if it has one."""
    own = workspace / "corrections.csv"
    return given or (own if own.is_file() else None)


def holds_corrections(file: InputFile) -> bool:
    """By its name, which a browser may have numbered, and by its header."""
    if not re.fullmatch(r"corrections[ (\d)-]*\.csv", Path(file.name).name, re.IGNORECASE):
        return False
    return bool(find_header(file.head, _COLUMNS).columns.keys() & {"place_id", "lat"})


def settings_in(workspace: Path | None, options: Mapping[str, Any]) -> ResolveSettings:
    """Check the options that are not None. The corrections default to the workspace's."""
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(given.get("corrections"), str | Path):
        given["corrections"] = Path(given["corrections"]).expanduser()
    elif hasattr(given.get("corrections"), "columns"):  # a data frame
        given["corrections"] = given["corrections"].to_dict("records")
    elif workspace:
        given.setdefault("corrections", default_file(workspace))
    return validate(ResolveSettings, given, "resolve")


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def _key(name: str) -> tuple[str, ...]:
    """Its words, whatever their case and the space between them."""
    return tuple(map(_fold, _WORD.findall(name)))


def _may_be(word: str, pinned: str) -> bool:
    """By their case: "a hot bath" has no Bath, and "In May" no IN."""
    if pinned.isupper() and len(pinned) <= 3:
        return word.isupper()
    return pinned.islower() or not word.islower()


@dataclass(frozen=True, slots=True)
class Correction:
    where: str
    text: str
    place: Place | None  # None bars the name
    doc_id: str | None
    start: int | None
    find: bool  # whether to look for the name where the recogniser found none

    @property
    def scope(self) -> Scope:
        return _key(self.text), self.doc_id, self.start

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
    name, doc_id = (_GUARD.sub("", record.text(column)) for column in ("text", "doc_id"))
    if not name:
        raise record.error("text is empty. Give the name as the documents write it.")
    start = record.integer("start")
    if start is None and doc_id == record.text("start"):  # R writes NA in both
        doc_id = ""
    if start is not None and (start < 0 or not doc_id):
        raise record.error("start needs a doc_id, and counts from 0 in that document.")
    place = _place(record, name, gazetteer)
    find = str(record.values.get("find")).strip().casefold() not in ("no", "false")
    return Correction(record.where, name, place, doc_id or None, start, find)


def _records(source: Source) -> Iterator[Record]:
    if not isinstance(source, Path):
        for number, row in enumerate(source):
            given = {key: value for key, value in row.items() if value == value}  # not NaN
            yield Record.of_object(f"correction {number}", given, _COLUMNS)
    elif source.exists():
        yield from read_records(source, _COLUMNS, ["text"])
    else:
        raise InputError(f"{source}: no such file of corrections.")


def unmatched(rows: list[str], total: int) -> str:
    shown = "".join(f"\n  {row}" for row in rows[:_SHOWN])
    shown += f"\n  and {len(rows) - _SHOWN} more" * (len(rows) > _SHOWN)
    return f"Corrections: {len(rows)} of {total} match no toponym:{shown}"


class Corrections:
    """A mention's row wins over its document's, and that over the name's. So does a later row."""

    def __init__(self, source: Source, gazetteer: Gazetteer) -> None:
        self._source = source
        self.rules: dict[Scope, Correction] = {}
        self._mentions: dict[str, list[Correction]] = defaultdict(list)
        #: The lengths, in words, of the pinned names that begin with each word.
        self._lengths: dict[str, set[int]] = defaultdict(set)
        #: As the review page takes them, to be downloaded again with the new ones.
        self.rows: list[dict[str, Any]] = []
        for record in _records(source):
            rule = _correction(record, gazetteer)
            key, _, _ = scope = rule.scope
            self.rules[scope] = rule
            if rule.place and rule.find:
                self._lengths[key[0]].add(len(key))
            if rule.doc_id and rule.start is not None:
                self._mentions[rule.doc_id].append(rule)
            lat, lon = record.point() or (None, None)
            self.rows.append(
                {"text": rule.text, "place_id": rule.place.id if rule.place else "none"}
                | {"lat": lat, "lon": lon, "doc_id": rule.doc_id, "start": rule.start}
                | {"find": None if rule.find else "no"}
                | {"note": _GUARD.sub("", record.text("note"))}
            )

    def _rule(self, name: str, doc_id: str, start: int) -> Correction | None:
        key, rule = _key(name), self.rules.get
        return rule((key, doc_id, start)) or rule((key, doc_id, None)) or rule((key, None, None))

    def _pinned_spans(self, document: Document) -> Iterator[Toponym]:
        """The longest pinned name at each word."""
        words, reached = list(_WORD.finditer(document.text)), 0
        for at, word in enumerate(words):
            lengths = self._lengths.get(_fold(word[0]), ()) if word.start() >= reached else ()
            for length in sorted(lengths, reverse=True):
                start, end = word.start(), words[min(at + length, len(words)) - 1].end()
                name = document.text[start:end]
                rule = self._rule(name, document.id, start)
                if rule and rule.place and rule.find and _may_be(name, rule.text):
                    yield Toponym(start, end, name, mention="name")
                    reached = end
                    break

    def _with_missed(self, document: Document) -> list[Toponym]:
        """A pinned name takes the place of those found inside it, and yields to one around it."""
        found = document.toponyms or ()
        starts, ends = [t.start for t in found], [t.end for t in found]
        added, covered = [], set[int]()
        for span in self._pinned_spans(document):
            crossed = range(bisect_right(ends, span.start), bisect_left(starts, span.end))
            if not any(starts[i] <= span.start and span.end <= ends[i] for i in crossed):
                added.append(span)
                covered.update(crossed)
        kept = [toponym for i, toponym in enumerate(found) if i not in covered]
        return sorted(kept + added, key=lambda toponym: toponym.start)

    def apply(self, document: Document, raw: bool, used: set[Scope] | None = None) -> Document:
        """Pin and bar a marked document's toponyms. If it was `raw`, add the pinned ones missed."""
        if not self.rules:
            return document
        spans = self._with_missed(document) if raw and self._lengths else document.toponyms or ()
        toponyms = []
        for toponym in spans:
            rule = self._rule(toponym.text, document.id, toponym.start)
            if rule and used is not None:
                used.add(rule.scope)
            if rule is None or rule.place:
                toponyms.append(replace(toponym, pinned=rule.place) if rule else toponym)
        return replace(document, toponyms=tuple(toponyms))

    def check_mentions(self, doc_id: str, used: set[Scope]) -> None:
        """Warn of the rows for mentions that this document turned out not to have."""
        for rule in self._mentions.get(doc_id, ()):
            if rule.scope not in used:
                log.warning(
                    "%s: document %s has no toponym %s at %d, so the row is not used.",
                    *(rule.where, quote(doc_id), quote(rule.text), rule.start),
                )

    def report(self, used: set[Scope]) -> None:
        """Say how many rows a whole run used. A slip of the hand shows as one that it did not."""
        unused = [rule for scope, rule in self.rules.items() if scope not in used]
        if used and not unused:
            log.info("Corrections: all %d of %s were used.", len(used), self._source)
        if not unused:
            return
        shown = unmatched(list(map(str, unused)), len(self.rules))
        if any(rule.doc_id for rule in unused) and not any(doc_id for _, doc_id, _ in used):
            shown += "\nTo match a doc_id, give the files and --id-column as when it was made."
        log.warning("%s", shown)
