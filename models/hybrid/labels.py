"""Which rows answer the gold toponyms of a batch."""

from typing import NamedTuple

import numpy as np

from topolocate.models.evaluation.rightness import LEAST_EXTENT_KM, are_the_place
from topolocate.models.gazetteer.index import QUALIFIED, RESPELT
from topolocate.models.geo.geodesy import NEAR_KM, to_vectors
from topolocate.models.hybrid import places
from topolocate.models.hybrid.candidates import ENTRY, NOWHERE
from topolocate.models.hybrid.mentions import CONTEXT
from topolocate.models.hybrid.reading import BatchReading
from topolocate.models.hybrid.rows import Array, Arrays, Ints, Runs, highest

_AREAS = ("civil", "region", "water", "terrain")


def gold_of(reading: BatchReading) -> Arrays:
    """The toponyms that have a point: their `mention`, that point, and the `row` of their entry."""
    mentions = zip(*(reading.mentions[c].tolist() for c in ("document", "toponym")), strict=True)
    marked = {
        at: (reading.documents[document].toponyms or ())[index]
        for at, (document, index) in enumerate(mentions)
        if index != CONTEXT
    }
    gold = {at: toponym for at, toponym in marked.items() if toponym.located}
    lat, lon = np.array([(t.lat, t.lon) for t in gold.values()], float).reshape(-1, 2).T
    row = reading.gazetteer.rows([t.place_id or "" for t in gold.values()])
    return Arrays(
        zip("xyz", to_vectors(lat, lon).T.astype(np.float32), strict=True),
        mention=np.array(list(gold), np.intp),
        lat=lat,
        lon=lon,
        row=row,
        radius=np.where(row >= 0, reading.gazetteer.columns(row.clip(0)).radius_km, np.nan),
        area=np.array([t.kind in _AREAS for t in gold.values()], bool),
    )


class Labels(NamedTuple):
    """For each gold toponym with each of its rows. `runs` has a run for each toponym."""

    runs: Runs
    row: Ints
    km: Array
    is_place: Array  # as evaluation has it
    fit: Array  # how well the row answers it, in shares that add up to 1

    def best(self) -> Ints:
        return self.row[self.runs.best(self.fit)]


def label(reading: BatchReading, gold: Arrays, rows: Runs, owner: Ints) -> Labels:
    """`owner` says which run of `rows` is each gold toponym's."""
    which, at = rows.of(owner)
    runs, km = Runs({}, which), places.km_between(rows.columns, at, gold, which)
    row, sort, radius, role = (rows[name][at] for name in ("row", "sort", "radius", "role"))
    entry, named = role == ENTRY, ~rows["other_kind"][at]
    holds, doubtful = km <= radius, np.flatnonzero(entry & (row >= 0) & (sort <= places.COUNTY))
    point = gold["lat"][which[doubtful]], gold["lon"][which[doubtful]]
    holds[doubtful] = reading.gazetteer.holds(row[doubtful], *point)
    # A point on a town means the town and not its state, but a country is often put at its capital.
    towns = entry & (sort == places.TOWN) & (rows["variant"][at] == 0) & (km < LEAST_EXTENT_KM)
    nearest = -runs.top(np.where(towns, -km, -np.inf))
    town = (nearest < km - 1) & (sort != places.COUNTRY) & ~gold["area"][which]
    guessed = np.where(town, highest(which, radius * towns, len(owner))[which], np.nan)
    meant = np.where(gold["row"][which] >= 0, gold["radius"][which], guessed)
    same = entry & (row >= 0) & (row == gold["row"][which])
    whole = named & (rows["variant"][at] != QUALIFIED)
    is_place = same | (entry & are_the_place(km, radius, holds, whole, meant))
    # No entry is "northern Peru", and Peru is a better answer to it than none.
    near_enough = entry & are_the_place(km, radius, holds, named, meant)
    fit = np.where(same, 10, near_enough * (1 + km / (5 + 0.3 * radius)) ** -2)
    # Corpora put a river, a sea or a past state far from any circle, and yet mean its entry.
    vague = np.isin(sort, (places.REGION, places.COUNTRY, places.WATER, places.TERRAIN))
    vague &= entry & named & (rows["variant"][at] < RESPELT) & (rows["prominence"][at] > 2)
    fit = np.where(runs.top(fit) > 0, fit, 1.0 * (vague & (km < 1.5 * radius + 2 * NEAR_KM)))
    # An estimate is right only for want of the place, and nowhere for want of an estimate.
    near = ~entry & (role != NOWHERE) & (km <= np.maximum(NEAR_KM, 1.3 * radius))
    fit = np.where(runs.top(fit) > 0, fit, near / (1 + km / 30))
    fit = np.where(runs.top(fit) > 0, fit, role == NOWHERE)
    return Labels(runs, at, km, is_place, fit / runs.total(fit))
