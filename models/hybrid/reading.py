"""A batch of documents as arrays: its mentions, their names, and each name's candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from topolocate.models.gazetteer.index import CODE
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import great_circle_km, to_vectors
from topolocate.models.hybrid import places
from topolocate.models.hybrid.candidates import ENTRY, look_up, nowhere
from topolocate.models.hybrid.hints import hinted_places
from topolocate.models.hybrid.lexicon import Words, gaps_of, lower_forms, words_of
from topolocate.models.hybrid.mentions import CONTEXT, Mention, with_holders, with_unmarked
from topolocate.models.hybrid.postcodes import postcode_beside
from topolocate.models.hybrid.rows import Arrays, Ints, Runs, spans, stack
from topolocate.models.hybrid.unmarked import Scanner
from topolocate.models.text.coordinates import Coordinates, coordinates_after
from topolocate.models.text.keys import normalise
from topolocate.models.text.language import language_of
from topolocate.models.text.tokens import NUMBER, Tokens, tokenise
from topolocate.schemas.records import Document, Method, Place

#: Coherence is quadratic, so a long document is read in passages of about this many mentions.
PASSAGE = 100


@dataclass
class BatchReading:
    gazetteer: Gazetteer
    documents: Sequence[Document]
    #: The fields of Mention, `name` and `passage`. In reading order, and then the user's hints.
    mentions: Arrays
    words: list[Words]  # by mention
    gaps: list[Words]
    names: list[tuple[str, str]]  # each with its language
    keys: list[str]
    candidates: Runs  # by name
    postcodes: dict[int, str] = field(default_factory=dict)  # by mention
    fixed: dict[int, Method] = field(default_factory=dict)  # what leaves a name one candidate
    bare: list[Place] = field(default_factory=list)  # the places with no row in the gazetteer

    def places(self, rows: Ints) -> dict[int, Place]:
        return places.places_at(self.gazetteer, rows, self.bare)

    def entries(self, name: int) -> list[Place]:
        rows = self.candidates.of(np.array([name]))[1]
        rows = self.candidates["row"][rows[self.candidates["role"][rows] == ENTRY]]
        found = self.places(rows)
        return [found[row] for row in rows.tolist()]

    def fix(self, fixed: dict[int, tuple[Place, Method]]) -> None:
        """Give each of these mentions a name of its own, whose one entry is that place."""
        owner = len(self.names) + np.arange(len(fixed))
        for (mention, (place, method)), number in zip(fixed.items(), owner.tolist(), strict=True):
            old = self.mentions["name"][mention]
            self.names.append(self.names[old] if old >= 0 else (place.name, ""))
            self.keys.append(self.keys[old] if old >= 0 else "\n" + place.id)
            self.mentions["name"][mention], self.fixed[number] = number, method
        own = places.bare_columns(self.gazetteer, [place for place, _ in fixed.values()], self.bare)
        self.candidates = self.candidates.joined(stack(own, nowhere(len(fixed))), np.tile(owner, 2))


def _at_coordinates(
    reading: BatchReading, name: int, written: Coordinates, anyway: bool
) -> tuple[Place, Method] | None:
    """The name's entry that is at those coordinates, or else the bare point."""
    lat, lon, gazetteer = written.lat, written.lon, reading.gazetteer
    for place in sorted(reading.entries(name), key=lambda place: -place.population):
        km = float(great_circle_km(to_vectors(place.lat, place.lon), to_vectors(lat, lon)))
        if km < 50 + 2 * place.radius_km:
            if places.describe(place.kind, place.feature)[0] > places.COUNTY:
                return replace(place, lat=lat, lon=lon), "coordinates"
            if km < 50 or gazetteer.contains(place, lat, lon):
                return place, "gazetteer"
    return (places.bare_point(reading.names[name][0], lat, lon), "coordinates") if anyway else None


def _use_numbers(
    reading: BatchReading, tokens: Tokens, first: Ints, last: Ints
) -> dict[int, tuple[Place, Method]]:
    """Note the postcodes that stand beside names, and give the places that coordinates fix."""
    fixed, numbers = {}, np.cumsum(np.append(0, tokens.shape == NUMBER))
    beside = numbers[(last + 6).clip(0, len(tokens))] > numbers[(first - 1).clip(0)]
    document, start, end, name = (reading.mentions[c] for c in ("document", "start", "end", "name"))
    for at in np.flatnonzero(beside).tolist():
        text = reading.documents[document[at]].text
        if written := coordinates_after(text, int(end[at])):
            if found := _at_coordinates(reading, name[at], written, written.labelled):
                fixed[at] = found
            # In "Portland, Maine (43.66 N, 70.26 W)" they are the town's.
            if found and found[1] == "gazetteer" and reading.gaps[at - 1][-1:] == (",",):
                inner = _at_coordinates(reading, name[at - 1], written, written.labelled)
                fixed |= {at - 1: inner} if inner and inner[1] == "coordinates" else {}
        elif code := postcode_beside(text, int(start[at]), int(end[at])):
            reading.postcodes[at] = code
    return fixed


def _passages(document: Ints) -> Ints:
    sizes = np.bincount(document)
    counts, position = -(-sizes // PASSAGE), spans(np.zeros_like(sizes), sizes)[1]
    return (np.cumsum(counts) - counts)[document] + position * counts[document] // sizes[document]


def _add_hints(reading: BatchReading) -> dict[int, tuple[Place, Method]]:
    """A mention in each passage for each place that the user said its document is near."""
    mentions, hints = reading.mentions, []
    hinted = [hinted_places(document, reading.gazetteer) for document in reading.documents]
    if not any(hinted):
        return {}
    passages = dict(zip(mentions["passage"].tolist(), mentions["document"].tolist(), strict=True))
    for passage, document in passages.items():
        hints += [(document, passage, weight, place) for place, weight in hinted[document]]
    *columns, own = zip(*hints, strict=True)
    added = dict(zip(("document", "passage", "weight"), map(np.array, columns), strict=True))
    added["name"] = added["toponym"] = np.full(len(hints), CONTEXT)
    count, reading.mentions = len(reading.words), stack(mentions, added)
    reading.words += [("",) * len(reading.words[0])] * len(hints)
    reading.gaps += [()] * len(hints)
    return {count + at: (place, "context") for at, place in enumerate(own)}


class _Names:
    """Numbers the names of mentions. In one document, all that have one key are one name."""

    def __init__(self, documents: Sequence[Document], languages: Sequence[str]) -> None:
        self._documents, self._languages = documents, languages
        self._known: dict[tuple[int, str], int] = {}
        self.numbers: dict[tuple[str, str], int] = {}
        self.keys: dict[str, str] = {}

    def number(self, mention: Mention) -> int:
        text = self._documents[mention.document].text[mention.start : mention.end]
        key = self.keys.get(text) or self.keys.setdefault(text, normalise(text))
        if (mention.document, key) not in self._known:
            name = text, self._languages[mention.document]
            self._known[mention.document, key] = self.numbers.setdefault(name, len(self.numbers))
        return self._known[mention.document, key]


def read(
    documents: Sequence[Document],
    gazetteer: Gazetteer,
    scanner: Scanner,
    tokens: Tokens | None = None,
) -> BatchReading:
    """Some document must have a toponym. With an empty scanner, unmarked text is not searched."""
    tokens = tokenise([document.text for document in documents]) if tokens is None else tokens
    languages = [language_of(document) if document.toponyms else "" for document in documents]
    found = [
        Mention(number, toponym.start, toponym.end, at, toponym.probability or 1.0)
        for number, document in enumerate(documents)
        for at, toponym in enumerate(document.toponyms or ())
    ]
    names = _Names(documents, languages)
    numbers = list(map(names.number, found))
    candidates = look_up(gazetteer, list(names.numbers))
    known = np.bincount(candidates.owner, (candidates["variant"] < CODE) * (candidates["row"] >= 0))
    unknown = {m for m, absent in zip(found, (known == 0)[numbers].tolist(), strict=True) if absent}
    found = with_holders(found, unknown, tokens, gazetteer)
    found = sorted(with_unmarked(found, documents, tokens, languages, gazetteer, scanner))
    numbers, count = list(map(names.number, found)), len(candidates.starts)
    if more := list(names.numbers)[count:]:
        added = look_up(gazetteer, more)
        candidates = candidates.joined(added.columns, added.owner + count)

    mentions = Arrays(zip(Mention._fields, map(np.array, zip(*found, strict=True)), strict=True))
    mentions.update(name=np.array(numbers), passage=_passages(mentions["document"]))
    first, last = tokens.covering(mentions["document"], mentions["start"], mentions["end"])
    where = tokens, lower_forms(tokens), mentions["document"], first, last
    words, gaps, named = words_of(*where), gaps_of(*where), list(names.numbers)
    keys = [names.keys[text] for text, _ in named]
    reading = BatchReading(gazetteer, documents, mentions, words, gaps, named, keys, candidates)
    fixed = _use_numbers(reading, tokens, first, last)
    for at, mention in enumerate(found):
        toponyms = documents[mention.document].toponyms or ()
        if mention.toponym != CONTEXT and (pinned := toponyms[mention.toponym].pinned):
            fixed[at] = pinned, "correction"
    if fixed := fixed | _add_hints(reading):
        reading.fix(fixed)
    return reading
