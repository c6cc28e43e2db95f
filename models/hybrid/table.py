"""The candidates of many referents in one table, so that all later work is on whole arrays."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import NEAR_KM, Floats, cosine_within
from topolocate.models.hybrid.candidates import (
    COUNTY,
    STATE,
    Col,
    Ints,
    NameCandidates,
    distances_km,
    points,
)
from topolocate.models.hybrid.context_features import CONTEXT_FEATURES, SCOPES, scope_of
from topolocate.models.hybrid.hints import apply_hints, is_within
from topolocate.models.hybrid.lexicon import Lexicon
from topolocate.models.hybrid.memory import Memory
from topolocate.models.hybrid.referents import Passage, Referent
from topolocate.schemas.records import Place, Region

#: A network's regions for each toponym of a document, by its position there.
Regions = Sequence[Sequence[Region]]

BEST_KNOWN, BEST_PLACED = 6, 6  # how many of a name's candidates go on, by each measure
FALLBACKS = 2
_NETWORK_CELLS = 2
_BRIEF = 200  # characters
_PAIRS = 100_000  # at a time, which bounds memory and keeps the arrays in the processor's cache
_SPARE = points("", [(0.0, 0.0)] * FALLBACKS)
_SPARE.rows[:, Col.FALLBACK] = np.arange(1, FALLBACKS + 1)

#: What is known of a referent apart from its candidates.
MENTION_FEATURES = (
    *SCOPES,
    *("brief", "english", "no_language", "hinted"),
    *("mentions", "entries", "words", "letters", "unheld", "coded", "capitals", "lower_case"),
    *("marked", "open", "weight", "others", "unmarked"),
    *CONTEXT_FEATURES,
)


def spans(starts: Ints, sizes: Ints) -> Ints:
    """The ranges from each start, joined: starts 5 and 0 with sizes 2 and 1 give 5, 6, 0."""
    return np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)


def pairs(passage: Ints, name: Ints, rows: Ints, others: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Each of `rows` with each of `others` in its passage that belongs to another name."""
    bounds = np.searchsorted(passage[others], np.arange(passage[-1] + 2))
    first, sizes = bounds[passage[rows]], np.diff(bounds)[passage[rows]]
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _PAIRS)) + 1
    for part in np.split(np.arange(len(rows)), cuts):
        i, j = np.repeat(rows[part], sizes[part]), others[spans(first[part], sizes[part])]
        different = name[i] != name[j]
        if different.any():
            yield i[different], j[different]


@dataclass
class CandidateTable:
    """Each referent has a run of rows: its candidates, then spare rows for fallback points."""

    passages: Sequence[Passage]
    referents: list[Referent]
    places: list[Place]  # by row
    rows: Floats  # (rows, Col)
    starts: Ints  # each referent's first row
    owner: Ints  # each row's referent
    passage: Ints  # each referent's passage
    mention_features: Mapping[str, Floats]  # each of MENTION_FEATURES, by referent
    wording: Floats  # (referents, CLASSES), from the lexicon
    names: Ints  # equal for the referents of a passage that share a name
    links: Ints  # sorted pairs of referents that are adjacent in the text, as a * referents + b
    closeness: Floats  # of each such pair, from 0 to 1
    density: Floats  # (rows, 2), of training points
    _by_row: dict[str, Floats] = field(default_factory=dict)

    def __getitem__(self, column: Col) -> Floats:
        return self.rows[:, column]

    def of_mention(self, name: str) -> Floats:
        """One of MENTION_FEATURES, for each row."""
        if name not in self._by_row:
            self._by_row[name] = self.mention_features[name][self.owner]
        return self._by_row[name]

    def pairs(self, rows: Ints, others: Ints) -> Iterator[tuple[Ints, Ints]]:
        return pairs(self.passage[self.owner], self.names[self.owner], rows, others)

    def total(self, values: Floats) -> Floats:
        """For each row, the sum over its referent's rows."""
        return np.add.reduceat(values, self.starts)[self.owner]

    def top(self, values: Floats) -> Floats:
        """For each row, the highest value among its referent's rows."""
        return np.maximum.reduceat(values, self.starts)[self.owner]

    def best(self, values: Floats) -> Ints:
        """For each referent, the first row with its highest value."""
        at = np.where(values >= self.top(values), np.arange(len(values)), len(values))
        return np.minimum.reduceat(at, self.starts)

    def softmax(self, scores: Floats) -> Floats:
        """Probabilities within each referent. A score of minus infinity gives 0."""
        odds = np.exp(scores - np.maximum(self.top(scores), -1e9))
        return odds / np.maximum(self.total(odds), 1e-300)


def first_guess(rows: Floats) -> Floats:
    """Log-odds from the name, its memory, the adjacent name and the user, before any coherence."""
    remembered = 2 * np.log1p(4 * rows[:, Col.REMEMBERED]) + rows[:, Col.ALIKE]
    hinted = 4 * rows[:, Col.NEAR] + 2 * rows[:, Col.RELATED] + 2 * rows[:, Col.RELATED_STATE]
    stated = 8 * rows[:, Col.INSIDE] + 4 * rows[:, Col.HOLDS]
    return rows[:, Col.PRIOR] + remembered + hinted + stated


def trust(rows: Floats) -> Floats:
    """How far each row may stand as context before ranking. Most loose matches are accidents."""
    return np.exp(-5 * rows[:, Col.DISSIMILARITY] - rows[:, Col.PART])


def _with_network(table: NameCandidates, regions: list[Region], count: int) -> NameCandidates:
    regions = sorted(regions, key=lambda region: -region.probability)
    cells = points("", [(region.lat, region.lon) for region in regions])
    rows = np.concatenate([table.rows, cells.rows[:_NETWORK_CELLS]])
    km = distances_km(rows, cells.rows)
    probability = np.array([region.probability for region in regions]) / count
    rows[:, Col.NETWORK] = ((km < NEAR_KM) * probability).sum(axis=1)
    rows[:, Col.NETWORK_CLOSE] = ((km < 40) * probability).sum(axis=1)
    return NameCandidates([*table.places, *cells.places[:_NETWORK_CELLS]], rows)


def _candidates(referent: Referent, memory: Memory, regions: Regions | None) -> NameCandidates:
    first = referent.first
    if first.fixed:
        return first.table
    table = memory.recall(first.key, first.name, first.table)
    if regions is not None:
        marked = [m.index for m in referent.mentions if m.index is not None]
        table = _with_network(table, [r for at in marked for r in regions[at]], len(marked) or 1)
    return table


def _shortlist(rows: Floats, owner: Ints, passage: Ints, weight: Floats, usable: Floats) -> Ints:
    """Each name's best known candidates, those best placed among other names', its spare rows."""
    spare = rows[:, Col.FALLBACK] > 0
    guess = np.where(usable * ~spare, first_guess(rows) + 4 * rows[:, Col.NETWORK], -1e3)
    starts = np.searchsorted(owner, np.arange(owner[-1] + 1))
    odds = np.exp(guess - np.maximum.reduceat(guess, starts)[owner]) * usable * ~spare
    weights = odds * trust(rows) * (weight / np.maximum(np.add.reduceat(odds, starts), 1))[owner]

    def ranks(scores: Floats) -> Ints:
        found = np.empty(len(owner), np.intp)
        found[np.lexsort((-scores, owner))] = np.arange(len(owner)) - starts[owner]
        return found

    known = ranks(guess) < BEST_KNOWN
    many = np.bincount(owner, usable) > BEST_KNOWN + BEST_PLACED + FALLBACKS
    x, y, z, _, admin1, _, sort = np.ascontiguousarray(rows[:, : Col.RADIUS].T)
    others = np.flatnonzero((weights > 0.01) & (sort >= STATE))
    support = np.zeros(len(rows))
    for i, j in pairs(passage[owner], owner, np.flatnonzero(~known & ~spare & many[owner]), others):
        cosine = x[i] * x[j] + y[i] * y[j] + z[i] * z[j]
        close = (cosine > cosine_within(50)) * 1.0 + (cosine > cosine_within(200))
        related = close * (sort[j] >= COUNTY) + (admin1[i] == admin1[j])
        support[i[0] : i[-1] + 1] = np.bincount(i - i[0], related * weights[j])
    guess += (
        3 * np.log1p(10 * support) + 3 * rows[:, Col.MAYBE_INSIDE] + 1e3 * known * usable * ~spare
    )
    return np.flatnonzero(spare | (usable * (ranks(guess) < BEST_KNOWN + BEST_PLACED) > 0))


def _of_passage(passage: Passage) -> list[float]:
    document, language = passage.document, passage.language
    scope = scope_of(document.text, passage.order[0][0].start, passage.order[-1][0].end)
    hinted = bool(document.near or document.related)
    return [*scope, math.exp(-len(document.text) / _BRIEF), language == "en", not language, hinted]


def _of_referent(referent: Referent) -> tuple[float, ...]:
    first, context, unheld, marked, weight = referent.first, 0, False, False, 0.0
    for mention in referent.mentions:
        context |= mention.context
        unheld |= mention.unheld
        marked |= mention.index is not None
        weight = max(weight, mention.weight)
    name, key = first.name, first.key
    return (
        math.log(len(referent.mentions)),
        math.log1p(len(first.table)),
        key.count(" ") + 1,
        len(key),
        unheld,
        "." in name and len(key) < 7,
        name.isupper(),
        name.islower(),
        marked,
        marked and not first.fixed,
        weight,
        first.fixed == "context",
        context,
    )


def _mention_features(passages: Sequence[Passage], passage: Ints) -> dict[str, Floats]:
    *own, hint, context = np.array(
        [_of_referent(r) for p in passages for r in p.referents], float
    ).T
    named = own[-1] * (1 - hint)
    others = np.bincount(passage, named)[passage] - named
    unmarked = np.bincount(passage, named * (1 - own[-3]))[passage] / (others + 0.5)
    bits = (context.astype(int) >> bit & 1 for bit in range(len(CONTEXT_FEATURES)))
    values = [
        *np.array(list(map(_of_passage, passages)), float)[passage].T,
        *own,
        others,
        unmarked,
        *bits,
    ]
    return {n: v.astype(float) for n, v in zip(MENTION_FEATURES, values, strict=True)}


def _links(passages: Sequence[Passage], count: int) -> tuple[Ints, Floats]:
    """The pairs of referents that are adjacent in the text, each at its closest first."""
    found, base = [], 0
    for number, passage in enumerate(passages):
        found += [(number, base + referent, m.start, m.end) for m, referent in passage.order]
        base += len(passage.referents)
    number, referent, start, end = np.array(found).T
    same = number[1:] == number[:-1]
    a, b, gap = referent[:-1][same], referent[1:][same], (start[1:] - end[:-1])[same].clip(0)
    links = np.concatenate([a * count + b, b * count + a, [count**2]])
    closeness = np.concatenate([np.exp(-gap / 80)] * 2 + [[0]])
    order = np.lexsort((-closeness, links))
    return links[order], closeness[order]


def lay_out(
    passages: Sequence[Passage],
    memories: Sequence[Memory],
    regions: Sequence[Regions | None],
    lexicon: Lexicon,
    gazetteer: Gazetteer,
) -> CandidateTable:
    """One table for the passages, each with its own memory and its document's regions."""
    referents = [referent for passage in passages for referent in passage.referents]
    passage_of = np.repeat(np.arange(len(passages)), [len(p.referents) for p in passages])
    tables = [
        _candidates(referent, memory, found)
        for passage, memory, found in zip(passages, memories, regions, strict=True)
        for referent in passage.referents
    ]
    rows = np.concatenate([block.rows for table in tables for block in (table, _SPARE)])
    places = list(chain.from_iterable(b.places for table in tables for b in (table, _SPARE)))
    sizes = [len(table.places) + FALLBACKS for table in tables]
    owner, starts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum([0, *sizes]).tolist()
    numbers: dict[tuple[int, str], int] = {}
    names = []
    for at, (referent, passage) in enumerate(zip(referents, passage_of.tolist(), strict=True)):
        names.append(numbers.setdefault((passage, referent.first.key), at))
        own = slice(starts[at], starts[at] + len(referent.first.table.places))
        if (link := referent.within) and len(link.held) == own.stop - own.start:
            rows[own, Col.INSIDE if link.sure else Col.MAYBE_INSIDE] = link.held
        if (link := referent.around) and len(link.holding) == own.stop - own.start:
            rows[own, Col.HOLDS if link.sure else Col.MAYBE_HOLDS] = link.holding

    mention_features, usable = _mention_features(passages, passage_of), np.ones(len(rows))
    bounds = np.searchsorted(passage_of[owner], np.arange(len(passages) + 1)).tolist()
    for document, start, end in zip(
        (p.document for p in passages), bounds, bounds[1:], strict=False
    ):
        apply_hints(document, rows[start:end])
        for row in range(start, end) if document.within else ():
            assert document.within
            fixed = referents[owner[row]].first.fixed == "correction"
            usable[row] = fixed or is_within(document.within, places[row], gazetteer)
    # A name that is known, and only outside the area, borrows no point.
    listed = (rows[:, Col.FALLBACK] == 0) * (1 - rows[:, Col.PART]) * (1 - rows[:, Col.RESPELT])
    outside = (np.bincount(owner, listed) > 0) & (np.bincount(owner, listed * usable) == 0)
    mention_features["open"] *= ~outside

    kept = _shortlist(rows, owner, passage_of, mention_features["weight"], usable)
    rows, owner = np.asfortranarray(rows[kept]), owner[kept]
    return CandidateTable(
        passages,
        referents,
        [places[row] for row in kept.tolist()],
        rows,
        np.searchsorted(owner, np.arange(len(referents))),
        owner,
        passage_of,
        mention_features,
        lexicon.scores([referent.words for referent in referents]),
        np.array(names),
        *_links(passages, len(referents)),
        _density(rows, memories, passage_of[owner]),
    )


def _density(rows: Floats, memories: Sequence[Memory], passage: Ints) -> Floats:
    density = np.zeros((len(rows), 2))
    distinct: Mapping[int, Memory] = {
        id(memory): memory for memory in memories if memory.generalises
    }
    which = np.array([id(memory) for memory in memories])[passage]
    for key, memory in distinct.items():
        density[which == key] = memory.density(rows[which == key, :3])
    return density
