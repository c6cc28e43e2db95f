"""The candidates of many referents in one table, so that all later work is on whole arrays."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from topolocate.models.geo.geodesy import NEAR_KM, Floats, cosine_within
from topolocate.models.hybrid.candidates import (
    COUNTY,
    STATE,
    Col,
    NameCandidates,
    distances_km,
    points,
)
from topolocate.models.hybrid.context_features import CONTEXT_FEATURES, SCOPES, scope_of
from topolocate.models.hybrid.memory import Memory
from topolocate.models.hybrid.referents import Passage, Referent
from topolocate.schemas.records import Place, Region

Ints = NDArray[np.intp]
#: A network's regions for each toponym of a document, by its position there.
Regions = Sequence[Sequence[Region]]

BEST_KNOWN, BEST_PLACED = 6, 6  # how many of a name's candidates go on, by each measure
FALLBACKS = 2
_NETWORK_CELLS = 2
_BRIEF = 200  # characters
_SPARE = points("", [(0.0, 0.0)] * FALLBACKS)
_SPARE.rows[:, Col.FALLBACK] = np.arange(1, FALLBACKS + 1)

#: What is known of a referent apart from its candidates.
MENTION_FEATURES = (
    *SCOPES,
    "brief",
    *CONTEXT_FEATURES,
    "mentions",
    "others",
    "entries",
    "words",
    "letters",
    "orphan",
    "coded",
)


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
    mention_features: Floats  # (referents, MENTION_FEATURES)
    names: Ints  # equal for the referents of a passage that share a name
    links: Ints  # sorted pairs of referents that are adjacent in the text, as a * referents + b
    closeness: Floats  # of each such pair, from 0 to 1
    density: Floats  # (rows, 2), of training points

    def __getitem__(self, column: Col) -> Floats:
        return self.rows[:, column]

    def mention_feature(self, name: str) -> Floats:
        return self.mention_features[self.owner, MENTION_FEATURES.index(name)]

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
    """Log-odds from the name, its memory and the adjacent name, before any coherence."""
    remembered = 2 * np.log1p(4 * rows[:, Col.REMEMBERED]) + rows[:, Col.ALIKE]
    return rows[:, Col.PRIOR] + remembered + 8 * rows[:, Col.INSIDE] + 4 * rows[:, Col.HOLDS]


def _with_network(table: NameCandidates, regions: list[Region], count: int) -> NameCandidates:
    regions = sorted(regions, key=lambda region: -region.probability)
    cells = points("", [(region.lat, region.lon) for region in regions])
    rows = np.concatenate([table.rows, cells.rows[:_NETWORK_CELLS]])
    km = distances_km(rows, cells.rows)
    probability = np.array([region.probability for region in regions]) / count
    rows[:, Col.NETWORK] = ((km < NEAR_KM) * probability).sum(axis=1)
    rows[:, Col.NETWORK_CLOSE] = ((km < 40) * probability).sum(axis=1)
    return NameCandidates([*table.places, *cells.places[:_NETWORK_CELLS]], rows)


def _table(referent: Referent, memory: Memory, regions: Regions | None) -> NameCandidates:
    first = referent.first
    table = memory.recall(first.key, first.name, first.table)
    if regions is not None:
        marked = [m.index for m in referent.mentions if m.index is not None]
        table = _with_network(table, [r for at in marked for r in regions[at]], len(marked) or 1)
    if referent.within or referent.around:
        table = NameCandidates(table.places, table.rows.copy())
        size = len(first.table)
        if (link := referent.within) and len(link.held) == size:
            table.rows[:size, Col.INSIDE if link.sure else Col.MAYBE_INSIDE] = link.held
        if (link := referent.around) and len(link.holding) == size:
            table.rows[:size, Col.HOLDS if link.sure else Col.MAYBE_HOLDS] = link.holding
    return table


def _shortlist(tables: list[NameCandidates]) -> list[NameCandidates]:
    """Keep each name's best known candidates, and those best placed among the other names'."""
    if all(len(table) <= BEST_KNOWN + BEST_PLACED for table in tables):
        return tables
    guesses = [first_guess(table.rows) + 4 * table.rows[:, Col.NETWORK] for table in tables]
    orders = [np.argsort(-guess, kind="stable") for guess in guesses]
    rows = np.concatenate([t.rows[order[:30]] for t, order in zip(tables, orders, strict=True)])
    odds = [
        np.exp(g[order[:30]] - g.max(initial=0)) for g, order in zip(guesses, orders, strict=True)
    ]
    weights = np.concatenate([odd / odd.sum() if len(odd) else odd for odd in odds])
    owner = np.repeat(np.arange(len(tables)), [len(odd) for odd in odds])
    sort = rows[:, Col.SORT]
    kept = []
    for number, (table, guess, order) in enumerate(zip(tables, guesses, orders, strict=True)):
        if len(table) > BEST_KNOWN + BEST_PLACED:
            rest = order[BEST_KNOWN:]
            others = (owner != number) & (weights > 0.005) & (sort >= STATE)
            own, near = table.rows[rest], rows[others]
            cosine = np.einsum("ik,jk->ij", own[:, :3], near[:, :3])
            close = (cosine > cosine_within(50)) * 1.0 + (cosine > cosine_within(200))
            related = close * (sort[others] >= COUNTY) + (
                own[:, Col.ADMIN1, None] == near[:, Col.ADMIN1]
            )
            support = np.log1p(10 * (related * weights[others]).sum(axis=1))
            placed = np.argsort(-(guess[rest] + 3 * support), kind="stable")[:BEST_PLACED]
            table = table.take(np.concatenate([order[:BEST_KNOWN], rest[placed]]))
        kept.append(table)
    return kept


def _mention_features(referent: Referent, others: int) -> tuple[float, ...]:
    first, context = referent.first, 0
    for mention in referent.mentions:
        context |= mention.context
    return (
        *(context >> bit & 1 for bit in range(len(CONTEXT_FEATURES))),
        math.log(len(referent.mentions)),
        others,
        math.log1p(len(first.table)),
        first.key.count(" ") + 1,
        len(first.key),
        any(mention.orphan for mention in referent.mentions),
        "." in first.name and len(first.key) < 7,
    )


def lay_out(
    passages: Sequence[Passage],
    memories: Sequence[Memory],
    regions: Sequence[Regions | None],
) -> CandidateTable:
    """One table for the passages, each with its own memory and its document's regions."""
    referents = [referent for passage in passages for referent in passage.referents]
    places: list[Place] = []
    sizes: list[int] = []
    blocks, mention_features, names = [], [], []
    links: dict[int, float] = {}
    for passage, memory, found in zip(passages, memories, regions, strict=True):
        base = len(sizes)
        numbers: dict[str, int] = {}
        text = passage.document.text
        scope = scope_of(text, passage.order[0][0].start, passage.order[-1][0].end)
        scope += (math.exp(-len(text) / _BRIEF),)
        tables = _shortlist([_table(referent, memory, found) for referent in passage.referents])
        for referent, table in zip(passage.referents, tables, strict=True):
            names.append(numbers.setdefault(referent.first.key, len(sizes)))
            places += [*table.places, *_SPARE.places]
            blocks += [table.rows, _SPARE.rows]
            sizes.append(len(table) + FALLBACKS)
            mention_features.append(scope + _mention_features(referent, len(tables) - 1))
        for (left, a), (right, b) in zip(passage.order, passage.order[1:], strict=False):
            closeness = math.exp(-max(right.start - left.end, 0) / 80)
            for one, other in ((base + a, base + b), (base + b, base + a)):
                pair = one * len(referents) + other
                links[pair] = max(links.get(pair, 0), closeness)
    rows = np.concatenate(blocks)
    owner = np.repeat(np.arange(len(sizes)), sizes)
    passage_of = np.repeat(np.arange(len(passages)), [len(p.referents) for p in passages])
    pairs = sorted(links)
    return CandidateTable(
        passages,
        referents,
        places,
        rows,
        np.cumsum([0, *sizes[:-1]]),
        owner,
        passage_of,
        np.array(mention_features, float),
        np.array(names),
        np.array([*pairs, len(referents) ** 2], np.intp),
        np.array([*map(links.__getitem__, pairs), 0.0]),
        _density(rows, memories, passage_of[owner]),
    )


def _density(rows: Floats, memories: Sequence[Memory], passage: Ints) -> Floats:
    density = np.zeros((len(rows), 2))
    distinct: Mapping[int, Memory] = {id(memory): memory for memory in memories}
    which = np.array([id(memory) for memory in memories])[passage]
    for key, memory in distinct.items():
        density[which == key] = memory.density(rows[which == key, :3])
    return density
