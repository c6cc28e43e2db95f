"""Whether an answer is right. Corpora put a country at points that are far over 161 km apart."""

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import NEAR_KM
from topolocate.schemas.records import Place, Toponym

_AREAS = ("civil", "region", "water", "terrain")


def is_right(error_km: float, place: Place | None, gold: Toponym, gazetteer: Gazetteer) -> bool:
    """Within 161 km, or an area that contains the gold point, unless the gold is a smaller place.

    `place` is the answer's gazetteer entry. A borrowed point has none.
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
