"""Score the readings of a string together.

One forest says whether a reading is right, by itself. With those probabilities for the string's
other readings, a second says whether it gives the finest right spot.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topolocate.models.arrays import ranges
from topolocate.models.geo.geodesy import EARTH_RADIUS_KM, Floats, great_circle_km, to_vectors
from topolocate.models.hybrid.forest import Forest
from topolocate.models.locations.linear import DATA
from topolocate.models.locations.readings import ADMIN1, COUNTRY, TOWN, Query, Readings
from topolocate.models.locations.spans import Arrays
from topolocate.models.text.tokens import Ints

#: Columns that say where a reading is, and are no features.
POSITIONS = (
    "text",
    "first",
    "last",
    "span",
    "row",
    "offset",
    "lat",
    "lon",
    "country",
    "admin1",
    "admin2",
    "own",
)
#: What a user's own place, and one at the centre of `near`, gain in log odds.
_OWN, _NEAR = 6.0, 3.0


@cache
def forest(name: str) -> Forest:
    return Forest((DATA / f"{name}.txt").read_text())


def log_odds(trees: Forest, columns: Arrays) -> Floats:
    x = np.array([columns[name.replace("-", " ")] for name in trees.features], np.float32)
    return trees.predict(x.T)


def probability(odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-odds))


class Pairs(NamedTuple):
    """Each reading `i` with each reading `j` of its string, itself too."""

    i: Ints
    j: Ints
    starts: Ints  # of each i
    apart: NDArray[np.bool_]  # their spans do not overlap
    km: Floats  # between their spots
    above: NDArray[np.bool_]  # j holds i
    below: NDArray[np.bool_]
    agree: NDArray[np.bool_]  # one holds the other, or they are neighbours

    def most(self, values: NDArray[Any]) -> Floats:
        return np.maximum.reduceat(values, self.starts)


def spots(readings: Readings) -> Floats:
    """Unit vectors, moved by their offsets. The columns gain the offsets' features."""
    c = readings.columns
    legs = [(o.km, o.bearing is not None, o.bearing or 0) for o in readings.offsets]
    km, directed, bearing = np.array([*legs, (0, 0, 0)], float)[c["offset"]].T
    c["offset km"], c["directed"] = km, directed
    lat, lon, bearing = np.radians(c["lat"]), np.radians(c["lon"]), np.radians(bearing)
    north = np.stack([-np.sin(lat) * np.cos(lon), -np.sin(lat) * np.sin(lon), np.cos(lat)], 1)
    east = np.stack([-np.sin(lon), np.cos(lon), np.zeros(len(lon))], 1)
    arc = (km * directed / EARTH_RADIUS_KM)[:, None]
    heading = north * np.cos(bearing)[:, None] + east * np.sin(bearing)[:, None]
    return to_vectors(c["lat"], c["lon"]) * np.cos(arc) + heading * np.sin(arc)


def pair(c: Arrays, vectors: Floats) -> Pairs:
    text, sort, radius = c["text"], c["level"], c["radius_km"]
    first = text.searchsorted(text)
    counts = text.searchsorted(text, "right") - first
    i, j = ranges(first, counts)
    starts = np.cumsum(counts) - counts
    x, y, z = vectors.T
    km = EARTH_RADIUS_KM * np.arccos((x[i] * x[j] + y[i] * y[j] + z[i] * z[j]).clip(-1, 1))
    division = np.select(
        [sort == COUNTRY, sort == ADMIN1, c["adm2"]], [c["country"], c["admin1"], c["admin2"]]
    )
    by_name = (division[j] != 0) & (sort[i] > sort[j])
    key = division[j]
    by_name &= (key == c["country"][i]) | (key == c["admin1"][i]) | (key == c["admin2"][i])
    reach = np.where(np.isin(sort, (COUNTRY, ADMIN1)), np.minimum(radius, 30), 1.5 * radius + 10)
    above = by_name | ((km <= reach[j]) & (radius[j] > radius[i]))
    below = above[starts[j] + i - first[i]]
    slack = c["offset km"] * (1 - c["directed"] / 2)
    agree = above | below | (km <= 40 + slack[i] + slack[j])
    apart = (c["last"][i] < c["first"][j]) | (c["last"][j] < c["first"][i])
    return Pairs(i, j, starts, apart, km, above, below, agree)


def add_nesting(c: Arrays, pairs: Pairs) -> None:
    """Whether a span is inside a longer one, and how well that one's places fit the string."""
    size = c["last"] - c["first"]
    longer = ~pairs.apart & (size[pairs.j] > size[pairs.i])
    c["longer"] = pairs.most(np.where(longer, c["prior"][pairs.j] - c["prior"][pairs.i], -30))


def add_rivals(c: Arrays, pairs: Pairs, odds: Floats) -> None:
    """The second forest's features, from the first's scores."""
    i, j, apart, km = pairs[0], pairs[1], pairs.apart, pairs.km
    right = probability(odds)
    is_place = np.bincount(c["span"], right)[c["span"]]
    other, local, radius = right[j] * apart, (c["level"] > ADMIN1)[j], c["radius_km"]
    close = local & (km <= 30)
    c |= {"odds": odds, "is place": is_place, "right share": right / (is_place + 1e-9)}
    for name, flags in {
        "close": close,
        "closer": local & (km <= 8),
        "around": local & (km <= 100),
        "close earlier": close & (c["first"][j] < c["first"][i]),
        "close smaller": close & (radius[j] < radius[i]),
        "close offset": local & (km <= 80) & (c["directed"][j] > 0),
        "far": local & (km > 30) & ~pairs.above & ~pairs.below,
        "above": pairs.above,
        "above local": pairs.above & local,
        "above admin1": pairs.above & (c["level"][j] == ADMIN1),
        "below": pairs.below,
        "below town": pairs.below & (c["level"][j] == TOWN),
    }.items():
        c[name] = pairs.most(other * flags)
    c["overlapping"] = pairs.most(right[j] * (~apart & (i != j) & (km > 30)))
    c["twin"] = pairs.most(right[j] * (~apart & (i != j) & (radius[j] < radius[i]) & pairs.below))
    c["agreement"] = np.bincount(i, other * pairs.agree)
    # For each other span, how much of its probability is on places that this one does not fit.
    runs = np.flatnonzero(np.diff(i << 32 | c["span"][j], prepend=-1))
    against = np.add.reduceat(other * ~pairs.agree, runs) * (
        1 - np.maximum.reduceat(right[j] * pairs.agree, runs)
    )
    c["against"] = np.maximum.reduceat(against, runs.searchsorted(pairs.starts))


def preference(c: Arrays, queries: Sequence[Query]) -> Floats:
    """What a user's own places and `near` add to the log odds."""
    gain = np.zeros(len(c["text"]))
    hints = [(at, p.lat, p.lon, p.radius_km, w) for at, q in enumerate(queries) for p, w in q.near]
    if hints:
        text, lat, lon, radius, weight = np.array(hints).T
        first, last = np.searchsorted(c["text"], [text, text + 1])
        hint, at = ranges(first, last - first)
        km = great_circle_km(to_vectors(c["lat"][at], c["lon"][at]), to_vectors(lat, lon)[hint])
        np.maximum.at(gain, at, weight[hint] / (1 + ((km - 1.5 * radius[hint]).clip(0) / 200) ** 2))
    return _NEAR * gain + _OWN * c["own"]
