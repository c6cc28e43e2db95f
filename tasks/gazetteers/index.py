"""The step that makes one index of a workspace's gazetteers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from topolocate.models.gazetteer.build import write_index
from topolocate.models.gazetteer.entries import Entry
from topolocate.models.gazetteer.index import USER
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.tasks.engine.progress import log, progress
from topolocate.tasks.engine.step import step
from topolocate.tasks.gazetteers import boundaries, geonames, gnis, osm, postal
from topolocate.tasks.gazetteers.formats import format_of
from topolocate.tasks.gazetteers.layers import read_layers
from topolocate.tasks.gazetteers.rows import (
    LARGE,
    RowCounts,
    batches,
    say_it_is_a_reference,
    with_columns,
)
from topolocate.tasks.gazetteers.surroundings import Surroundings
from topolocate.tasks.gazetteers.table import TableReader
from topolocate.tasks.gazetteers.twins import Twins
from topolocate.tasks.gazetteers.wikipedia import read_wikipedia
from topolocate.tasks.io.archives import InputFile, walk
from topolocate.tasks.io.files import is_stray, stem
from topolocate.tasks.io.store import write_json

#: The formats whose places are matched by name, after GeoNames'. The first to have a place gives
#: its point, so the more exact come first.
_BY_NAME = ("GNIS", "OpenStreetMap", "GIS", "table", "GeoNames postal codes")


def _labels(path: Path) -> list[str]:
    """What `[gazetteers.NAME]` may call a file: its name, or that of a folder that it is in."""
    folders = takewhile(lambda name: name != "gazetteers", (folder.name for folder in path.parents))
    return [path.name, stem(path), path.name.partition(".")[0], *folders]


class _Reading:
    """Two passes over the files: the names of divisions must be known before the first town."""

    def __init__(self, sources: list[Path], own: Mapping[str, bool]) -> None:
        self.embedded = Gazetteer.open()
        self.formats: Counter[str] = Counter()
        self.counts, self.rows = RowCounts(), 0
        self._divisions = geonames.Divisions(self.embedded)
        self._twins, self._surroundings = Twins(self.embedded), Surroundings(self.embedded)
        self._own = {s: next((own[n] for n in _labels(s) if n in own), None) for s in sources}
        for name in own.keys() - {label for source in sources for label in _labels(source)}:
            log.warning("[gazetteers.%s] names no file or folder of gazetteers/.", name)
        self._holding: dict[str, list[Path]] = {}
        self._prefixes: Counter[str] = Counter()
        self._own_ids: set[str] = set()
        for source in sources:
            for file in walk(source):
                self._survey(source, file)

    def _survey(self, source: Path, file: InputFile) -> None:
        format = format_of(file)
        self.formats[format] += 1
        if source not in self._holding.setdefault(format, []):
            self._holding[format].append(source)
        if format == "GeoNames":
            self._divisions.read_dump(file)
        elif format == "GeoNames divisions":
            self._divisions.read_codes(file)
        elif format == "GeoNames countries":
            self._divisions.read_countries(file)
        elif format == "texts":
            log.warning("%s holds texts and no table of places, and is left out.", file.name)

    def _files(self, format: str) -> Iterator[tuple[InputFile, bool | None]]:
        """Each with whether the settings call it the user's own."""
        for source in self._holding.get(format, ()):
            yield from ((f, self._own[source]) for f in walk(source) if format_of(f) == format)

    def _prefix(self, file: InputFile) -> str:
        """What the ids of its places begin with, if it is a reference."""
        name = re.sub(r"\W+", "-", stem(file.path).lower())
        self._prefixes[name] += 1
        taken = self._prefixes[name] > 1 or f"{name}:" == USER
        return f"{name}-{self._prefixes[name]}" if taken else name

    def _read(
        self, format: str, file: InputFile, own: bool | None
    ) -> Iterator[tuple[Iterable[pa.Table], bool]]:
        """The places of each of a file's tables or layers, and whether they are the user's own."""
        common = self.embedded, self.counts
        if format == "table":
            table = TableReader(file, self._prefix(file), own, *common)
            yield batches(table.rows()), table.own
        elif format == "GIS":
            for layer in read_layers(file):
                official = boundaries.level_of(layer) is not None
                mine = not official and len(layer.shapes) <= LARGE if own is None else own
                if own is None and not (mine or official):
                    say_it_is_a_reference(file.name)
                prefix = USER[:-1] if mine else self._prefix(file)
                yield batches(boundaries.read_features(layer, prefix, *common)), mine
        else:
            if format == "OpenStreetMap":
                rows = osm.read_extract(file, self.counts)
            else:
                rows = (gnis.read_gnis if format == "GNIS" else postal.read_postal)(file, *common)
            yield map(_as_own, batches(rows)) if own else batches(rows), bool(own)

    def _geonames(self) -> Iterator[pa.Table]:
        for file, own in self._files("GeoNames alternate names"):
            for names in geonames.read_alternate_names(file):
                yield _as_own(names, "place_id") if own else names
        for file, own in self._files("GeoNames"):
            for places in geonames.read_dump(file, self._divisions, self.counts):
                places = self._surroundings.fill(places, divisions=False)
                if not own and any(format in self.formats for format in _BY_NAME):
                    self._twins.remember(places)
                yield _as_own(places) if own else self._twins.replace(places)
        self._twins.end_source()

    def _reference(self, parts: Iterable[pa.Table], *, last: bool) -> Iterator[pa.Table]:
        for places in parts:
            linked, rest = self._twins.link(places)
            new, amending = self._twins.merge(rest)
            new = pa.concat_tables([new, linked])
            if not last:
                self._twins.remember(new)
            yield from (self._surroundings.fill(new), amending)
        self._twins.end_source()

    def _users(self, parts: Iterable[pa.Table], number: int) -> Iterator[pa.Table]:
        """Each table may number its rows from 1, and they must not be merged."""
        seen: set[str] = set()
        for places in parts:
            ids = places["id"].to_pylist()
            seen.update(id for id in ids if id.startswith(USER))
            repeated = self._own_ids.intersection(ids)
            self.counts.repaired["id used by an earlier table, given a suffix"] += len(repeated)
            ids = [f"{id}#{number}" if id in repeated else id for id in ids]
            yield self._surroundings.fill(with_columns(places, id=ids))
        self._own_ids |= seen

    def _places(self) -> Iterator[pa.Table]:
        yield from self._geonames()
        left = sum(self.formats[format] for format in _BY_NAME)
        for format in _BY_NAME:
            for number, (file, own) in enumerate(self._files(format), 1):
                left -= 1
                for parts, mine in self._read(format, file, own):
                    last = not left and format != "GIS"
                    yield from (
                        self._users(parts, number) if mine else self._reference(parts, last=last)
                    )

    def entries(self, pages: Path | None, links: Path | None) -> Iterator[Entry]:
        if pages and links:
            yield from progress("Indexing Wikipedia", read_wikipedia(pages, links, self.embedded))
        with progress("Indexing gazetteers", unit="row") as bar:
            for table in filter(len, self._places()):
                self.rows += len(table) * ("id" in table.column_names)
                bar.update(len(table))
                yield table


def _as_own(table: pa.Table, column: str = "id") -> pa.Table:
    ids = pc.binary_join_element_wise(USER, table[column], "")
    return table.set_column(table.column_names.index(column), column, ids)


@step("index")
def index_gazetteers(
    out: Path,
    *,
    files: list[Path],
    own: Mapping[str, bool] | None = None,
    pages: Path | None = None,
    links: Path | None = None,
) -> None:
    """Write the folder that `Gazetteer.open` takes, and counts.json.

    `own` says of files or folders, by name, whether their places are the user's own. `pages` and
    `links` are what the Wikipedia steps made of a dump.
    """
    reading = _Reading([path for path in files if not is_stray(path)], own or {})
    counts = write_index(out, reading.entries(pages, links))
    fates = {"dropped": +reading.counts.dropped, "repaired": +reading.counts.repaired}
    for verb, reasons in fates.items():
        for reason, count in reasons.items():
            log.warning("gazetteers: %d of the rows %s: %s.", count, verb, reason)
    about = {"rows": reading.rows, "files": reading.formats}
    write_json(out / "counts.json", {**counts, **about, **fates})
