"""The step that makes one index of a workspace's gazetteers, each recognised by its content."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from topolocate.models.gazetteer.index import Entry, NamedPlace, write_index
from topolocate.models.gazetteer.lookup import USER, Gazetteer
from topolocate.schemas.errors import InputError
from topolocate.tasks.engine.progress import log, progress
from topolocate.tasks.engine.step import step
from topolocate.tasks.gazetteers import geonames, gnis
from topolocate.tasks.gazetteers.table import read_table
from topolocate.tasks.gazetteers.wikipedia import read_wikipedia
from topolocate.tasks.io.archives import InputFile, walk
from topolocate.tasks.io.files import is_stray, read_head, suffix
from topolocate.tasks.io.store import write_json

_FIRST_LINES = {
    "GeoNames": geonames.DUMP,
    "GeoNames divisions": geonames.DIVISIONS,
    "GeoNames countries": geonames.COUNTRIES,
    "GeoNames feature codes": geonames.FEATURE_CODES,
    "GeoNames alternate names": geonames.ALTERNATE_NAMES,
    "GeoNames language codes": geonames.LANGUAGE_CODES,
    "GNIS": gnis.HEADER,
}
#: What official archives carry beside their table.
_DOCUMENTATION = (".xml", ".jpg", ".png", ".pdf", ".html")


def format_of(file: InputFile) -> str:
    if file.inner and suffix(file.path) in _DOCUMENTATION:
        return "documentation"
    lines = read_head(file.path, file.name).decode("utf-8-sig", errors="replace").split("\n")
    first = next((line.rstrip("\r") for line in lines if line.strip() and line[0] != "#"), "")
    if any(line.startswith("<mediawiki") for line in lines[:2]):
        raise InputError(f"{file.name}: a Wikipedia dump. Move it to the workspace's wikipedia/.")
    return next((name for name, line in _FIRST_LINES.items() if line.fullmatch(first)), "table")


class _Reading:
    """Two passes over the files: the names of divisions must be known before the first town."""

    def __init__(self, sources: list[Path]) -> None:
        self.embedded = Gazetteer.open()
        self.divisions = geonames.Divisions(self.embedded)
        self.formats: Counter[str] = Counter()
        self.dropped: Counter[str] = Counter()
        self.repaired: Counter[str] = Counter()
        self.rows = 0
        self._holding: dict[str, list[Path]] = {}
        for source in sources:
            for file in walk(source):
                self._survey(source, file)

    def _survey(self, source: Path, file: InputFile) -> None:
        format = format_of(file)
        self.formats[format] += 1
        if source not in self._holding.setdefault(format, []):
            self._holding[format].append(source)
        if format == "GeoNames":
            self.divisions.read_dump(file)
        elif format == "GeoNames divisions":
            self.divisions.read_codes(file)
        elif format == "GeoNames countries":
            self.divisions.read_countries(file)

    def _files(self, format: str) -> Iterator[InputFile]:
        for source in self._holding.get(format, ()):
            yield from (file for file in walk(source) if format_of(file) == format)

    def _tables(self) -> Iterator[NamedPlace]:
        """Users' own tables. Each may number its rows from 1, and they must not be merged."""
        taken: set[str] = set()
        for number, file in enumerate(self._files("table"), 1):
            own = set()
            for entry in read_table(file, self.embedded, self.dropped, self.repaired):
                if (id := entry.place.id) in taken:
                    self.repaired["id used by an earlier table, given a suffix"] += 1
                    entry = replace(entry, place=replace(entry.place, id=f"{id}#{number}"))
                elif number < self.formats["table"] and id.startswith(USER):
                    own.add(id)
                yield entry
            taken |= own

    def entries(self, pages: Path | None, links: Path | None) -> Iterator[Entry]:
        """The tables come last, so that they have the last word on a place."""
        if pages and links:
            yield from read_wikipedia(pages, links, self.embedded)
        for file in self._files("GeoNames alternate names"):
            yield from geonames.read_alternate_names(
                file, self.embedded, every="GeoNames" in self.formats
            )
        for file in self._files("GeoNames"):
            yield from geonames.read_dump(file, self.divisions, self.dropped)
        for file in self._files("GNIS"):
            yield from gnis.read_gnis(file, self.embedded, self.dropped)
        yield from self._tables()

    def counted(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        for entry in progress("Indexing gazetteers", entries, unit="row"):
            self.rows += isinstance(entry, NamedPlace) and not entry.amends
            yield entry


@step("index")
def index_gazetteers(
    out: Path, *, files: list[Path], pages: Path | None = None, links: Path | None = None
) -> None:
    """Write the folder that `Gazetteer.open` takes, and counts.json.

    `pages` and `links` are what the Wikipedia steps made of a dump.
    """
    reading = _Reading([path for path in files if not is_stray(path)])
    counts = write_index(out, reading.counted(reading.entries(pages, links)), compress=False)
    if merged := reading.rows - counts["places"]:
        reading.repaired["repeated id, merged"] = merged
    for verb, reasons in (("dropped", reading.dropped), ("repaired", reading.repaired)):
        for reason, count in reasons.items():
            log.warning("gazetteers: %d of the rows %s: %s.", count, verb, reason)
    reasons_by_fate = {"dropped": reading.dropped, "repaired": reading.repaired}
    write_json(out / "counts.json", {**counts, "files": reading.formats, **reasons_by_fate})
