"""Read training documents in batches, with their gold, and learn what needs no ranking."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.hybrid.candidates import ENTRY
from topolocate.models.hybrid.labels import gold_of, label
from topolocate.models.hybrid.lexicon import CLASSES, Usage, Words, classes_of
from topolocate.models.hybrid.memory import Sighting
from topolocate.models.hybrid.places import STATE, inside
from topolocate.models.hybrid.reading import BatchReading, read
from topolocate.models.hybrid.resolver import batches
from topolocate.models.hybrid.rows import Arrays, Ints
from topolocate.models.hybrid.table import Regions
from topolocate.models.hybrid.unmarked import Scanner
from topolocate.schemas.records import Document

#: The share of the names of lesser places whose entries are hidden, where training asks for it.
HIDDEN = 0.04


@dataclass(frozen=True)
class Example:
    document: Document
    corpus: int
    regions: Regions | None = None
    weight: float = 1.0
    fold: int = 0
    votes: bool = True  # whether its points have a say in where a place is conventionally put
    voter: int | None = None  # for corpora that take their points from one source, and share a vote
    gazetteer: Gazetteer | None = None  # if not the model's own
    remembers: bool = False  # it is ranked with a memory of its corpus, though the model has none
    apart: bool = False  # a name after a comma is put in another passage, as in a long text
    ranked: bool = True  # the ranker learns from it, and not only the memory


@dataclass
class ExampleBatch:
    """Examples that differ only in their documents, regions and weights."""

    examples: list[Example]
    reading: BatchReading
    gold: Arrays
    meant: Ints  # the row of the reading's candidates that best answers each gold toponym

    @property
    def like(self) -> Example:
        return self.examples[0]

    def _entries(self) -> Ints:
        rows = self.reading.candidates
        return np.where(rows["role"][self.meant] == ENTRY, self.meant, -1)

    def _keys(self) -> list[str]:
        names = self.reading.mentions["name"][self.gold["mention"]]
        return [self.reading.keys[name] for name in names.tolist()]

    def sightings(self) -> list[Sighting]:
        """One for each document, name and point."""
        gold, reading, entries = self.gold, self.reading, self._entries()
        rows = np.where(entries >= 0, reading.candidates["row"][entries], -1)
        places, like = reading.places(rows[rows >= 0]), self.like
        voter = like.corpus if like.voter is None else like.voter
        columns = reading.mentions["document"][gold["mention"]], gold["lat"], gold["lon"], rows
        found = dict.fromkeys(zip(self._keys(), *(c.tolist() for c in columns), strict=True))
        return [Sighting(key, (y, x), places.get(row), voter) for key, _, y, x, row in found]

    def usages(self) -> Iterator[Usage]:
        rows, entries = self.reading.candidates, self._entries()
        classes = np.where(
            entries >= 0, classes_of(rows.columns)[entries], len(CLASSES) - 1
        ).tolist()
        for key, mention, own in zip(self._keys(), self.gold["mention"], classes, strict=True):
            yield Usage(key, self.reading.words[mention], own, self.like.corpus)

    def gaps(self) -> Iterator[tuple[Words, str, bool]]:
        """Between two gold places: the first one's name, and whether it lay in the second."""
        mention, entries, rows = self.gold["mention"], self._entries(), self.reading.candidates
        at = np.flatnonzero((np.diff(mention) == 1) & (entries[:-1] >= 0) & (entries[1:] >= 0))
        holds, keys = inside(rows.columns, entries[at], rows.columns, entries[at + 1]), self._keys()
        for own, held in zip(at.tolist(), holds.tolist(), strict=True):
            yield self.reading.gaps[mention[own]], keys[own], held

    def with_hidden(self, seed: int) -> "ExampleBatch":
        """Less some right entries, so that namesakes are all that is left of those names."""
        rows, reading = self.reading.candidates, self.reading
        found = label(reading, self.gold, rows, reading.mentions["name"][self.gold["mention"]])
        lots = np.array([zlib.crc32(key.encode(errors="ignore"), seed) for key in reading.keys])
        lesser = (rows["sort"] > STATE) & (rows["population"] < 2.5) & (rows["row"] >= 0)
        chosen = np.flatnonzero(lesser & (lots % 1000 < 1000 * HIDDEN)[rows.owner])
        hidden = np.intersect1d(chosen, found.row[found.is_place])
        kept = rows.take(np.delete(np.arange(len(rows)), hidden))
        return replace(self, reading=replace(reading, candidates=kept))


def read_examples(
    examples: Sequence[Example], gazetteer: Gazetteer, scanner: Scanner
) -> list[ExampleBatch]:
    groups: dict[tuple[object, ...], list[Example]] = defaultdict(list)
    for e in examples:
        groups[e.corpus, e.fold, e.votes, id(e.gazetteer), e.remembers, e.ranked, e.apart].append(e)
    found = []
    for group in groups.values():
        documents = [example.document for example in group]
        for part in batches(documents):
            own = group[0].gazetteer or gazetteer
            reading = read(documents[part], own, scanner if group[0].ranked else {})
            if group[0].apart:
                follows = np.roll([gap[-1:] == (",",) for gap in reading.gaps], 1)
                reading.mentions["passage"] = 2 * reading.mentions["passage"] + follows
            gold, rows = gold_of(reading), reading.candidates
            labels = label(reading, gold, rows, reading.mentions["name"][gold["mention"]])
            # Of two entries that are both the place, the better known is the one to remember.
            known = 1 + rows["prominence"][labels.row] + rows["population"][labels.row]
            found.append(
                ExampleBatch(
                    group[part], reading, gold, labels._replace(fit=labels.fit * known).best()
                )
            )
    return found
