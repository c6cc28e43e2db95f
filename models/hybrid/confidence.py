"""Pick each referent's answer, and say how likely it is to be right."""

import numpy as np

from topolocate.models.geo.geodesy import NEAR_KM, Floats, cosine_within
from topolocate.models.hybrid.candidates import Ints
from topolocate.models.hybrid.features import FeatureColumns
from topolocate.models.hybrid.ranker import Weights
from topolocate.models.hybrid.table import CandidateTable, spans

#: Starting weights, as for the ranker.
PRIOR_WEIGHTS = {"constant": -0.5, "mass": 0.5, "fallback": -2.0, "loose": -1.5, "dissent": -1.0}
MONOTONE = frozenset(["mass", "fallback_mass", "population", "prominence", "support", "inside"])
_SHRINKAGE = 2.0
_OF_WINNER = """population prominence size country state county inside holds alternate in_language
    foreign abbreviation demonym dissimilarity inflected respelt part code spoken homeland
    remembered remembered_share remembered_allowed only_alike point density near related
    likely_proximity likely_in_state likely_same_state likely_next_within_150 country_share
    close_share worldly fallback fallback_certainty fallback_size fallback_support fallback_hinted
    fallback_closeness fallback_over_written street_fallback text_unheld text_water text_unlisted
    text_brief text_mentions text_entries text_first_answer text_first_total"""


def decide(table: CandidateTable, probabilities: Floats) -> tuple[Ints, Floats]:
    """Each referent's winning row, and the probability that lies within 161 km of it.

    A town and its county of the same name share probability, and should not lose by that.
    """
    rows = np.flatnonzero(probabilities > 1e-4)
    counts = np.bincount(table.owner[rows], minlength=len(table.referents))
    sizes, first = counts[table.owner[rows]], (np.cumsum(counts) - counts)[table.owner[rows]]
    i, j = np.repeat(rows, sizes), rows[spans(first, sizes)]
    near = sum(axis[i] * axis[j] for axis in table.rows.T[:3]) >= cosine_within(NEAR_KM)
    mass = np.bincount(i, near * probabilities[j], minlength=len(probabilities))
    winners = table.best(mass + 0.5 * probabilities)
    return winners, mass[winners].astype(float)


def evidence(
    features: FeatureColumns, winners: Ints, mass: Floats, agreement: Floats
) -> FeatureColumns:
    """What confidence rests on. `agreement` is that of the winner's convention, or NaN."""

    def of(name: str) -> Floats:
        return features[name][winners].astype(float)

    known, fallback = ~np.isnan(agreement), of("fallback")
    mass = mass.clip(1e-3, 1 - 1e-3)
    odds, phrase = np.log(mass / (1 - mass)), of("text_words") > 1
    return FeatureColumns(
        constant=np.ones(len(winners)),
        mass=odds,
        fallback_mass=odds * fallback,
        loose=of("part") + of("trimmed") + of("respelt"),
        dissent=np.where(known, 1 - agreement, 0),
        unsettled_size=of("size") * ~known,
        vast=np.maximum(of("size") - 2, 0),
        support=of("likely_within_150") + of("fallback_support"),
        alone=1.0 * (of("text_others") == 0),
        others=np.log1p(of("text_others")),
        letters=np.log(of("text_letters").clip(1, 15)),
        phrase=phrase.astype(float),
        fallback_phrase=fallback * phrase,
        plain_country=of("country") * (of("dissimilarity") == 0) * (mass > 0.9),
        natural=of("water") + of("other") + of("region"),
        **{name: of(name) for name in _OF_WINNER.split()},
        **{name: of(name) for name in ["listed"] if name in features},
    )


def fit_confidence(
    found: FeatureColumns,
    right: Floats,
    weight: Floats,
    start: Weights = PRIOR_WEIGHTS,
    base: Floats | float = 0.0,
) -> Weights:
    """Logistic regression by Newton's method, added to `base` and pulled towards `start`."""
    x = np.array(list(found.values())).T
    prior = np.array([start.get(name, 0.0) for name in found])
    w = prior.copy()
    for _ in range(15):
        p = 1 / (1 + np.exp(-x @ w - base))
        slope = (weight * (p - right)) @ x + _SHRINKAGE * (w - prior)
        curve = (x.T * weight * p * (1 - p)) @ x + _SHRINKAGE * np.eye(len(w))
        step = np.linalg.solve(curve, slope)
        w -= step / max(1, np.abs(step).max() / 2)
    return {name: round(float(value), 5) for name, value in zip(found, w, strict=True)}
