"""GeoNames dumps, their alternate names, and the side tables that name their divisions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from topolocate.models.gazetteer.index import Entry, How, Name, NamedPlace, WikidataId
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Place, class_of
from topolocate.tasks.gazetteers.lines import check_width, read_lines, read_point
from topolocate.tasks.io.archives import InputFile

#: The first line of each kind of file that is not a comment.
DUMP = re.compile(r"\d+\t(?:[^\t]*\t){5}[A-Z]?\t[A-Z0-9]*\t[A-Z]{0,2}(?:\t[^\t]*){10}")
DIVISIONS = re.compile(r"[A-Z]{2}\.[^\t]+\t[^\t]*\t[^\t]*\t\d*")
COUNTRIES = re.compile(r"[A-Z]{2}\t[A-Z]{3}\t\d{1,3}(?:\t[^\t]*){14,16}")
FEATURE_CODES = re.compile(r"[A-Z]\.[A-Z0-9]+\t[^\t]*(?:\t[^\t]*)?")
ALTERNATE_NAMES = re.compile(r"\d+\t\d+\t[\w-]{0,20}\t[^\t]*(?:\t1?){4}(?:\t[^\t]*\t[^\t]*)?")
LANGUAGE_CODES = re.compile(r"ISO 639-3\tISO 639-2\t.*")

_COLUMNS = 19
#: What stands in the language's column for a value that is not a name.
_NOT_NAMES = {"link", "post", "iata", "icao", "faac", "tcid", "unlc", "wkdt", "phon"}
_WIKIDATA_ID = re.compile(r"Q[0-9]{1,12}")
_KINDS = {"A": "civil", "P": "ppl", "H": "water", "L": "region"} | dict.fromkeys("TUV", "terrain")
_CODE = re.compile(r"[A-Z0-9]{1,4}")
_VOTES = 15

#: A country's code, and the codes of a first-level division and perhaps of a second-level one.
Code = tuple[str, ...]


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
        for number, cells in read_lines(file, "\t"):
            check_width(file, number, cells, _COLUMNS)
            id, feature, population = cells[0], cells[7], cells[14]
            first, second = (cells[8], cells[10]), (cells[8], cells[10], cells[11])
            if feature in ("ADM1", "ADM2"):
                self._rows.setdefault(first if feature == "ADM1" else second, (id, cells[1]))
            elif cells[6] == "P" and population != "0" and self._votes[second].total() < _VOTES:
                town = self._embedded.place(id)
                if town and town.admin1:
                    self._votes[first][town.admin1] += 1
                    self._votes[second][town.admin2 or ""] += 1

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


def _population(file: InputFile, number: int, text: str) -> int:
    if text and not re.fullmatch(r"-?\d{1,12}", text):
        raise InputError(
            f"{file.name}, line {number}: the population {text[:20]!r} is not a whole number. "
            "Mend the line, or download the file again."
        )
    return max(int(text or 0), 0)


def read_dump(file: InputFile, divisions: Divisions, dropped: Counter[str]) -> Iterator[NamedPlace]:
    for number, cells in read_lines(file, "\t"):
        id, name, ascii_name, others, lat, lon, group, feature, country = cells[:9]
        first, second = cells[10:12]
        if not name or not id:
            dropped["no name or id"] += 1
            continue
        place = Place(
            id,
            divisions.short_names.get(id) or name,
            *read_point(file, number, lat, lon),
            class_of(feature) or _KINDS.get(group, "site"),
            feature,
            country or None,
            divisions.name(country, first),
            divisions.name(country, first, second),
            0 if cells[14] == "0" else _population(file, number, cells[14]),
        )
        names = {name, ascii_name, *others.split(",")} - {place.name, ""}
        codes = {name for name in names if len(name) < 5 and _CODE.fullmatch(name)}
        # A town's codes are those of its airports: Teresina is THE, and Anderson AND.
        own_codes = codes if group == "A" or feature == "AIRP" else ()
        yield NamedPlace(place, names - codes, own_codes)


def read_alternate_names(file: InputFile, embedded: Gazetteer, every: bool) -> Iterator[Entry]:
    """The names of embedded places, or with `every` of all, since a dump may have the rest."""
    last, place, width = None, None, 0
    for number, cells in read_lines(file, "\t"):
        width = width or len(cells)  # the first version has no dates
        check_width(file, number, cells, width)
        _, id, language, name = cells[:4]
        if id != last:
            last, place = id, embedded.place(id)
            if place:
                yield NamedPlace(place, amends=True)
        if not (place or every):
            continue
        if language == "wkdt" and _WIKIDATA_ID.fullmatch(name):
            yield WikidataId(id, name)
        elif language not in _NOT_NAMES:
            how: How = "abbreviation" if language == "abbr" else "alternate"
            yield Name(id, name, how, language.partition("-")[0])
