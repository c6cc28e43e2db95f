"""How well each candidate agrees with the likely places of its passage's other names."""

import numpy as np

from topolocate.models.hybrid.places import COUNTRY, COUNTY, REGION, STATE, km_between
from topolocate.models.hybrid.rows import Array, Arrays, Ints, runs
from topolocate.models.hybrid.table import CandidateTable

RELATIONS = (
    *("in_county", "in_state", "in_country", "within_5", "within_30", "within_150", "within_600"),
    *("same_state", "same_country", "holds", "same_sort", "neighbouring"),
)
_HOLDING = 3  # the first relations, which are also counted for the names that follow
_LEAST_WEIGHT = 0.01
_AHEAD = 4  # mentions


class Adjacency:
    """How closely one referent ever follows another in the text, from 0 to 1."""

    def __init__(self, table: CandidateTable) -> None:
        mentions, referent = table.reading.mentions, table.referent
        self._count = len(table.referents["name"])
        pairs, values = [np.array([self._count**2])], [np.zeros(1)]
        for step in range(1, _AHEAD + 1):
            gap = mentions["start"][step:] - mentions["end"][:-step]
            near = (mentions["passage"][step:] == mentions["passage"][:-step]) & (gap < 400)
            near &= mentions["end"][step:] > 0
            pairs.append((referent[:-step] * self._count + referent[step:])[near])
            values.append(np.exp(-gap[near].clip(0) / 80) * 0.8 ** (step - 1))
        pair, value = np.concatenate(pairs), np.concatenate(values).astype(np.float32)
        order = np.lexsort((-value, pair))
        self._pairs, self._values = pair[order], value[order]

    def ahead(self, a: Ints, b: Ints) -> Array:
        pair = a * self._count + b
        at = np.searchsorted(self._pairs, pair)
        return self._values[at] * (self._pairs[at] == pair)


def _relations(rows: Arrays, i: Ints, j: Ints, km: Array) -> Array:
    own, other, reach = rows["sort"][i], rows["sort"][j], rows["radius"][j]
    country, state, county = (
        (rows[level][i] == (theirs := rows[level][j])) & (theirs != 0)
        for level in ("country_id", "admin1", "admin2")
    )
    small, square = other >= COUNTY, km * km
    local = small & (own >= COUNTY)
    in_area = np.where(other == REGION, km < 1.3 * reach, country & (other == COUNTRY))
    return np.stack(
        [
            local & (county | (km < reach)),
            state & (other == STATE) & (own > STATE),
            (own > other) & in_area,
            local / (1 + square / 5**2),
            local / (1 + square / 30**2),
            local / (1 + square / 150**2),
            (other > COUNTRY) / (1 + square / 600**2),
            state & local,
            country & (other > COUNTRY) & (own > COUNTRY),
            (own < other) & np.where(own == STATE, state, country & (own == COUNTRY)),
            (own == other) & (country | (own <= COUNTRY)),
            ~small & (km < 1.5 * (reach + rows["radius"][i]) + 100),
        ],
        dtype=np.float32,
    )


def coherence(
    table: CandidateTable, adjacency: Adjacency, weights: Array, wanted: Ints, generous: bool
) -> Arrays:
    """Each relation summed over the other referents, and at its highest over those close by.

    `weights` are the candidates' probabilities so far. A `generous` count gives an unlikely one
    more than its share, so that two small towns side by side can find each other.
    """
    rows, owner, weights = table.rows.columns, table.rows.owner, weights.astype(np.float32)
    overall, adjacent = np.zeros((2, len(RELATIONS), len(weights)), np.float32)
    following = np.zeros((_HOLDING, len(weights)), np.float32)
    nearest = np.full(len(weights), 20_000, np.float32)
    for i, j in table.pairs(wanted, np.flatnonzero(weights > _LEAST_WEIGHT)):
        km, weight = km_between(rows, i, rows, j), weights[j]
        by_referent = runs(i, owner[j])
        support = np.add.reduceat(_relations(rows, i, j, km) * weight, by_referent, axis=1)
        if generous:
            support = np.log1p(30 * support) / np.float32(np.log1p(30))
        row, other = i[by_referent], owner[j[by_referent]]
        by_row, ahead = runs(row), adjacency.ahead(owner[row], other)
        close, at = np.maximum(ahead, adjacency.ahead(other, owner[row])), row[by_row]
        overall[:, at] = np.add.reduceat(support, by_row, axis=1)
        adjacent[:, at] = np.maximum.reduceat(support * close, by_row, axis=1)
        following[:, at] = np.maximum.reduceat(support[:_HOLDING] * ahead, by_row, axis=1)
        gap = np.where(rows["sort"][j] < COUNTY, np.maximum(km - rows["radius"][j], 0) + 100, km)
        nearest[at] = np.minimum.reduceat(np.where(weight > 0.3, gap, 20_000), by_referent[by_row])
    return Arrays(
        **dict(zip(RELATIONS, np.log1p(2 * overall), strict=True)),
        **{f"next_{name}": values for name, values in zip(RELATIONS, adjacent, strict=True)},
        **{f"then_{name}": values for name, values in zip(RELATIONS, following, strict=False)},
        proximity=np.log(20_003 / (nearest + 3)) / 4,
    )


def anchors(table: CandidateTable, adjacency: Adjacency, weights: Array, central: Array) -> Ints:
    """Two rows of other names for each referent to be near, or -1 where there is none.

    The first is the passage's most central small place, the second the nearest in the text.
    """
    rows, chosen = table.rows, np.full((2, len(table.rows.starts)), -1)
    best = rows.best(weights)
    for i, j in table.pairs(rows.starts[table.referents["open"]], best[weights[best] > 0]):
        a, b = rows.owner[i], rows.owner[j]
        centrality = weights[j] * (1 + central[j]) - np.log1p(rows["radius"][j] / 50)
        # The state or country that follows a name says where it is, however large.
        holder = table.referents["unheld"][a] * (rows["sort"][j] <= STATE)
        close = np.maximum(adjacency.ahead(a, b) * (1 + holder), 0.9 * adjacency.ahead(b, a))
        starts = runs(a)
        sizes = np.diff(starts, append=len(a))
        for number, score in enumerate((centrality, 2 * close * weights[j] + 0.3 * centrality)):
            top = np.repeat(np.maximum.reduceat(score, starts), sizes)
            at = np.minimum.reduceat(np.where(score >= top, np.arange(len(a)), len(a)), starts)
            chosen[number, a[starts]] = j[at]
    chosen[1, chosen[0] == chosen[1]] = -1
    return chosen
