"""Pick each referent's answer: an entry and how sure it is, or an estimate and how far off."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from topolocate.models.evaluation.rightness import LEAST_EXTENT_KM
from topolocate.models.geo.geodesy import MISS_KM, NEAR_KM
from topolocate.models.hybrid.candidates import ENTRY, NOWHERE
from topolocate.models.hybrid.places import km_between
from topolocate.models.hybrid.ranker import linear
from topolocate.models.hybrid.rows import Array, Arrays, Ints, Runs, matching

#: The share of true spots that `uncertainty_km` is to hold.
COVERAGE = 0.9
#: A name is unknown if its place is absent with at least this probability.
ABSENT = 0.55
_OF_ENTRY = """country state county district quarter water terrain region site point past added
    demonym abbreviation respelt shortened inside holds remembered_share text_english
    qualified other_kind text_brief lone_country country_prior_share"""
_OF_ESTIMATE = """part namesake adjacent cell similar estimate_size anchor_certainty text_brief
    estimate_close_share estimate_very_close_share estimate_country_share text_worldly text_other
    text_known text_unheld text_unmarked text_remembers text_join estimate_next"""


class Decision(NamedTuple):
    """For each referent."""

    entry: Ints  # its best entry's row, or some other row if it has none
    mass: Array  # the probability of that entry and of those that are as good as the same place
    known: Array  # whether that is the answer
    estimate: Ints  # the row to put it at otherwise, which may be the one for nowhere
    near: Array  # the probability that the place is within 161 km of that
    spread: Array  # the expected logarithm of its distance from there
    elsewhere: Array  # the probability that it is near none of the rows


def decide(rows: Runs, probabilities: Array) -> Decision:
    """A town and its municipality share probability, and should not lose by that."""
    entry, located = rows["role"] == ENTRY, probabilities * (rows["role"] != NOWHERE)
    likely = np.flatnonzero(located > 1e-3 * rows.top(located))
    i, j = (likely[at] for at in matching(rows.owner[likely], rows.owner[likely]))
    km, radius = km_between(rows.columns, i, rows.columns, j), rows["radius"]
    same = entry[i] & entry[j] & (km <= np.maximum(radius[i], LEAST_EXTENT_KM))
    same &= radius[i] <= 2 * np.maximum(radius[j], LEAST_EXTENT_KM)
    mass = np.bincount(i, same * probabilities[j], len(rows))
    # A place that is somewhere in a large country is seldom near its centre.
    extent = radius[j] * ~entry[j]
    close = (km <= NEAR_KM) * (NEAR_KM / extent.clip(NEAR_KM)) ** 2
    near = np.bincount(i, close * probabilities[j], len(rows))
    spread = np.bincount(i, np.log(km + extent + LEAST_EXTENT_KM) * probabilities[j], len(rows))
    best = rows.best(np.where(entry, mass + probabilities, -1))
    estimate = rows.best(near + 0.5 * located)
    absent = np.add.reduceat(probabilities * ~entry, rows.starts)
    elsewhere = 1 - np.add.reduceat(located, rows.starts)
    how_far = near[estimate], spread[estimate] + elsewhere * np.log(MISS_KM / 4), elsewhere
    return Decision(best, mass[best], entry[best] & (absent < ABSENT), estimate, *how_far)


def _odds(probability: Array) -> Array:
    probability = probability.clip(1e-3, 1 - 1e-3)
    return np.log(probability / (1 - probability))


def confidence_features(rows: Runs, decision: Decision) -> Arrays:
    found = Arrays({name: rows[name][decision.entry] for name in _OF_ENTRY.split()})
    found.update(constant=np.ones(len(decision.mass)), mass=_odds(decision.mass))
    found["country_mass"] = found["country"] * found["mass"]
    found["lesser_size"] = rows["size"][decision.entry] * ~found["country"]
    return found


def uncertainty_features(rows: Runs, decision: Decision) -> Arrays:
    found = Arrays({name: rows[name][decision.estimate] for name in _OF_ESTIMATE.split()})
    odds = _odds(decision.near)
    found.update(constant=np.ones(len(odds)), near=odds, surely_near=odds.clip(1) - 1)
    found.update(spread=decision.spread, close=decision.spread.clip(max=5))
    found.update(elsewhere=decision.elsewhere.clip(0, 0.25) * 4)
    return found


def confidence(rows: Runs, decision: Decision, weights: Mapping[str, float]) -> Array:
    """The probability that each entry is the place."""
    odds = linear(confidence_features(rows, decision), weights).astype(float)
    # No corpus has a user's own places, so there the ranker's probability is not corrected.
    given = rows["preference"][decision.entry] > 0
    return np.where(given, 0.99 * decision.mass, 1 / (1 + np.exp(-odds)))


def uncertainty_km(rows: Runs, decision: Decision, weights: Mapping[str, float]) -> Array:
    """For each estimate."""
    km = np.exp(linear(uncertainty_features(rows, decision), weights).astype(float))
    return km.clip(rows["radius"][decision.estimate], MISS_KM)
