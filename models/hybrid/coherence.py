"""How well each candidate agrees with the likely places of its passage's other names."""

import numpy as np

from topolocate.models.geo.geodesy import EARTH_RADIUS_KM, Floats
from topolocate.models.hybrid.candidates import COUNTRY, COUNTY, REGION, STATE, Col, Ints
from topolocate.models.hybrid.table import CandidateTable

RELATIONS = (
    "within_30",
    "within_150",
    "within_600",
    "same_county",
    "same_state",
    "same_country",
    "in_state",
    "in_country",
    "holds",
    "same_sort",
    "neighbouring",
)
_LEAST_WEIGHT = 0.01


def _runs(*keys: Ints) -> Ints:
    """Where each run of equal keys starts."""
    changed = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return np.flatnonzero(np.concatenate([[True], changed]))


def closeness(table: CandidateTable, a: Ints, b: Ints) -> Floats:
    """How close two referents come in the text, if they are ever adjacent."""
    pair = a * len(table.referents) + b
    at = np.searchsorted(table.links, pair)
    return table.closeness[at] * (table.links[at] == pair)


def coherence(
    table: CandidateTable, weights: Floats, rows: Ints, generous: bool
) -> dict[str, Floats]:
    """Each relation summed over the other referents, and over the adjacent ones alone.

    `weights` are the candidates' probabilities so far. A `generous` count gives an unlikely one
    more than its share, so that two small towns side by side can find each other.
    """
    columns = np.ascontiguousarray(table.rows[:, : Col.POPULATION].T)
    x, y, z, country, admin1, admin2, sort, radius = columns
    overall, adjacent = np.zeros((2, len(RELATIONS), len(weights)), np.float32)
    nearest = np.full(len(weights), 20_000.0)
    for i, j in table.pairs(rows, np.flatnonzero(weights > _LEAST_WEIGHT)):
        cosine = x[i] * x[j] + y[i] * y[j] + z[i] * z[j]
        km = (EARTH_RADIUS_KM * np.sqrt(np.maximum(2 - 2 * cosine, 0))).astype(np.float32)
        own, other, reach = sort[i], sort[j], radius[j]
        same_country, same_state = country[i] == country[j], admin1[i] == admin1[j]
        small = other >= COUNTY
        local = small & (own >= COUNTY)
        square = km * km
        relations = np.stack(
            [
                local / (1 + square / 30**2),
                local / (1 + square / 150**2),
                (other > COUNTRY) / (1 + square / 600**2),
                admin2[i] == admin2[j],
                same_state & local,
                same_country & (other > COUNTRY) & (own > COUNTRY),
                same_state & (other == STATE) & (own > STATE),
                (own > other)
                & np.where(other == REGION, km < 1.3 * reach, same_country & (other == COUNTRY)),
                (own < other) & np.where(own == STATE, same_state, same_country & (own == COUNTRY)),
                (own == other) & (same_country | (own <= COUNTRY)),
                ~small & (km < 1.5 * (reach + radius[i]) + 100),
            ],
            dtype=np.float32,
        )
        relations *= weights[j].astype(np.float32)
        by_referent = _runs(i, table.owner[j])
        support = np.add.reduceat(relations, by_referent, axis=1)
        if generous:
            support = np.log1p(30 * support) / np.float32(np.log1p(30))
        row, referent = i[by_referent], table.owner[j[by_referent]]
        by_row = _runs(row)
        close = closeness(table, table.owner[row], referent).astype(np.float32)
        overall[:, row[by_row]] = np.add.reduceat(support, by_row, axis=1)
        adjacent[:, row[by_row]] = np.maximum.reduceat(support * close, by_row, axis=1)
        gap = np.where(weights[j] > 0.3, np.maximum(km - reach * ~small, 0) + 100 * ~small, 20_000)
        nearest[row[by_row]] = np.minimum.reduceat(gap, by_referent[by_row])
    return {
        **dict(zip(RELATIONS, np.log1p(2 * overall), strict=True)),
        **{f"next_{name}": values for name, values in zip(RELATIONS, adjacent, strict=True)},
        "proximity": np.log(20_010 / (nearest + 10)) / 4,
    }


def anchors(table: CandidateTable, weights: Floats, centrality: Floats) -> Ints:
    """Two rows of other names for each referent to fall back on, or -1 where there is none.

    The first is the passage's most central small place, the second the nearest in the text.
    """
    chosen = np.full((len(table.referents), 2), -1)
    best = table.best(weights)
    best = best[weights[best] > 0]
    sort, unheld = table[Col.SORT], table.of_mention("unheld")
    for i, j in table.pairs(table.starts[table.mention_features["open"] > 0], best):
        a, b = table.owner[i], table.owner[j]
        size = np.log1p(table[Col.RADIUS][j] / 50)
        central = weights[j] * (1 + centrality[j]) - size
        # The state or country that follows a name says where it is, however large.
        holder = unheld[i] * (sort[j] <= STATE)
        near = closeness(table, a, b) * (2 + 2 * holder) + 0.3 * central
        runs = _runs(a)
        sizes = np.diff(np.append(runs, len(a)))
        for column, score in enumerate((central, near)):
            top = np.repeat(np.maximum.reduceat(score, runs), sizes)
            at = np.minimum.reduceat(np.where(score >= top, np.arange(len(a)), len(a)), runs)
            chosen[a[runs], column] = j[at]
    chosen[chosen[:, 0] == chosen[:, 1], 1] = -1
    return chosen
