"""Pick each referent's answer, and say how likely it is to be within 161 km."""

import numpy as np

from topolocate.models.geo.geodesy import NEAR_KM, Floats, cosine_within
from topolocate.models.hybrid.coherence import spans
from topolocate.models.hybrid.features import Features
from topolocate.models.hybrid.ranker import Weights
from topolocate.models.hybrid.table import CandidateTable, Ints

#: Starting weights, as for the ranker.
PRIOR_WEIGHTS = {"constant": -0.5, "mass": 0.5, "fallback": -2.0, "loose": -1.5, "dissent": -3.0}
_SHRINKAGE = 2.0


def decide(table: CandidateTable, probabilities: Floats) -> tuple[Ints, Floats]:
    """Each referent's winning row, and the probability that lies within 161 km of it.

    A town and its county of the same name share probability, and should not lose by that.
    """
    rows = np.flatnonzero(probabilities > 1e-4)
    counts = np.bincount(table.owner[rows], minlength=len(table.referents))
    sizes, first = counts[table.owner[rows]], (np.cumsum(counts) - counts)[table.owner[rows]]
    i, j = np.repeat(rows, sizes), rows[spans(first, sizes)]
    near = (table.rows[i, :3] * table.rows[j, :3]).sum(axis=1) >= cosine_within(NEAR_KM)
    mass = np.bincount(i, near * probabilities[j], minlength=len(probabilities))
    winners = table.best(mass + 0.5 * probabilities)
    return winners, mass[winners].astype(float)


def evidence(features: Features, winners: Ints, mass: Floats, agreement: Floats) -> Features:
    """What confidence rests on. `agreement` is that of the winner's convention, or NaN."""
    of = {name: values[winners].astype(float) for name, values in features.items()}
    known = ~np.isnan(agreement)
    mass = mass.clip(1e-3, 1 - 1e-3)
    return {
        "constant": np.ones(len(winners)),
        "mass": np.log(mass / (1 - mass)),
        "fallback": of["fallback"],
        "loose": of["part"] + of["trimmed"] + of["respelt"],
        "dissent": np.where(known, 1 - agreement, 0),
        "unsettled_size": of["size"] * ~known,
        "vast": np.maximum(of["size"] - 2, 0),
        "support": of["likely_within_150"] + of["fallback_support"],
        "alone": 1.0 * (of["text_others"] == 0),
        "natural": of["water"] + of["other"] + of["region"],
        **{
            name: of[name]
            for name in (
                *("population", "listed", "size", "country", "state", "inside", "alternate"),
                *(
                    "remembered",
                    "remembered_share",
                    "only_alike",
                    "point",
                    "likely_proximity",
                    "likely_in_state",
                ),
                *("fallback_certainty", "fallback_size", "text_orphan", "text_water", "density"),
            )
        },
    }


def confidence(found: Features, weights: Weights) -> Floats:
    score = np.sum([found[name] * weight for name, weight in weights.items()], axis=0)
    return 1 / (1 + np.exp(-score))


def fit_confidence(found: Features, right: Floats, weight: Floats) -> Weights:
    """Logistic regression by Newton's method, pulled towards PRIOR_WEIGHTS."""
    x = np.array(list(found.values())).T
    prior = np.array([PRIOR_WEIGHTS.get(name, 0.0) for name in found])
    w = np.zeros(len(prior))
    for _ in range(25):
        p = 1 / (1 + np.exp(-x @ w))
        slope = (weight * (p - right)) @ x + _SHRINKAGE * (w - prior)
        curve = (x.T * weight * p * (1 - p)) @ x + _SHRINKAGE * np.eye(len(w))
        w -= np.linalg.solve(curve, slope)
    return {name: round(float(value), 5) for name, value in zip(found, w, strict=True)}
