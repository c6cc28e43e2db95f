"""Whether an answer is the place that was named, or at least right as the papers count it."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topolocate.models.gazetteer.index import QUALIFIED, WRITTEN
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.variants import Candidates, find_candidates
from topolocate.models.geo.geodesy import NEAR_KM, great_circle_km, to_vectors
from topolocate.schemas.records import Place, Toponym

#: No place's extent is a smaller circle than this.
LEAST_EXTENT_KM = 10.0
_AREAS = ("civil", "region", "water", "terrain")


def are_the_place(
    km: ArrayLike, radius: ArrayLike, holds: ArrayLike, named: ArrayLike, meant_radius: ArrayLike
) -> NDArray[np.bool_]:
    """The rule for entries other than the gold's own, each `km` from the gold point.

    `holds`: its borders or its circle hold that point. `named`: the whole toponym is a form of one
    of its names. `meant_radius`: that of the place meant, or NaN if it is not known.
    """
    km, radius, holds, named = map(np.asarray, (km, radius, holds, named))
    larger = radius > 2 * np.maximum(meant_radius, LEAST_EXTENT_KM)
    # Whatever the words, a gold toponym at an entry's very point was labelled with that entry.
    labelled_so = km <= 0.1
    return (holds | (km <= LEAST_EXTENT_KM)) & (named | labelled_so) & ~larger


def _km(place: Place, lat: float, lon: float) -> float:
    return float(great_circle_km(to_vectors(place.lat, place.lon), to_vectors(lat, lon)))


@lru_cache(maxsize=2**12)
def _named(gazetteer: Gazetteer, text: str) -> Candidates:
    """The entries that the whole of a text is a name of, in some form."""
    found = find_candidates(gazetteer, [text])
    return found.take((found.variant != QUALIFIED) & ~found.other_kind)


def is_the_place(error_km: float, place: Place | None, gold: Toponym, gazetteer: Gazetteer) -> bool:
    """The gold's own entry, or one that holds its point and is not just a larger place around it.

    `place` is the answer's entry. A bare point has none, and the least extent.
    """
    if place is None or gold.lat is None or gold.lon is None:
        return error_km <= LEAST_EXTENT_KM
    if place.id == gold.place_id:
        return True
    holds = gazetteer.contains(place, gold.lat, gold.lon)
    if not holds and error_km > LEAST_EXTENT_KM:
        return False
    found = _named(gazetteer, gold.text)
    named = gazetteer.rows([place.id])[0] in found.row
    meant = gazetteer.place(gold.place_id) if gold.place_id else None
    # A point on a town means the town and not its state, but a country is often put at its capital.
    is_area = place.radius_km > 2 * LEAST_EXTENT_KM and not place.is_country
    if is_area and not meant and gold.kind not in _AREAS:
        reach = min(LEAST_EXTENT_KM, error_km - 1)
        namesakes = gazetteer.places(found.row[found.variant == WRITTEN])
        towns = (other for other in namesakes if other.kind in ("ppl", "capital"))
        meant = next((town for town in towns if _km(town, gold.lat, gold.lon) < reach), None)
    meant_radius = meant.radius_km if meant else np.nan
    return bool(are_the_place(error_km, place.radius_km, holds, named, meant_radius))


def is_right(error_km: float, place: Place | None, gold: Toponym, gazetteer: Gazetteer) -> bool:
    """Within 161 km, or an area that contains the gold point, unless the gold is a smaller place.

    `place` is the answer's gazetteer entry. An estimate has none.
    """
    if error_km <= NEAR_KM:
        return True
    if place is None or gold.lat is None or gold.lon is None:
        return False
    return _may_be(place, gold, gazetteer) and gazetteer.contains(place, gold.lat, gold.lon)


def _may_be(place: Place, gold: Toponym, gazetteer: Gazetteer) -> bool:
    if place.kind not in _AREAS:
        return False
    if gold.place_id == place.id:
        return True
    if meant := gazetteer.place(gold.place_id) if gold.place_id else None:
        same_rank = meant.kind == place.kind and len(meant.division) == len(place.division)
        return same_rank and (meant.area_km2 or 0) >= (place.area_km2 or 0) / 2
    if gold.kind is None:
        return place.is_country or place.feature == "CONT"
    return gold.kind == place.kind
