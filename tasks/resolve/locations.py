"""A document's locations and its focus, from its answers."""

from dataclasses import replace
from functools import partial

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.locations.focus import focus
from topolocate.models.locations.location import Location, km_between, point
from topolocate.models.locations.parser import parse
from topolocate.models.locations.site import put_sites
from topolocate.schemas.records import Document, Prediction, Toponym
from topolocate.tasks.resolve.entries import division_around, located, point_entry

_NO_SPAN = Toponym(0, 0, "")
#: A spot this near the edge of its named place is taken to have that place's divisions.
_BESIDE_KM = 10
_NEAREST_KM = 30


def at_coordinates(location: Location, gazetteer: Gazetteer) -> Location:
    """Coordinates beside no known name gain the country and division around them."""
    if location.place is None and location.lat is not None:
        entry = point_entry("", *point(location), gazetteer)
        place = Prediction.of("", _NO_SPAN, entry, 1.0, "coordinates")
        location.place = replace(place, place_name=None, radius_km=None)
    return location


def locations_of(
    document: Document, answers: list[Prediction], gazetteer: Gazetteer
) -> list[Location]:
    placed = [located(answer, gazetteer) for answer in answers]
    locations = [at_coordinates(one, gazetteer) for one in parse(document.text, placed, gazetteer)]
    put_sites(document.text, locations)
    return locations


def focus_of(
    document: Document, answers: list[Prediction], gazetteer: Gazetteer, top: int = 1
) -> list[Location]:
    """The document's location, and then its alternatives."""
    answers = [located(answer, gazetteer) for answer in answers]
    locations = locations_of(document, answers, gazetteer)
    return focus(
        document.text, answers, locations, partial(division_around, gazetteer=gazetteer), top
    )


def _is_moved(location: Location) -> bool:
    return bool(location.offset or location.other or location.relation == "coordinates")


def extent_of(location: Location) -> Prediction:
    """What a polygon must hold: the place, or else the spot with all its uncertainty."""
    place = location.place or Prediction("", 0, 0, "")
    if not _is_moved(location):
        return place
    lat, lon = point(location)
    return Prediction("", 0, 0, "", lat, lon, radius_km=location.uncertainty_km)


def divisions_at(location: Location, gazetteer: Gazetteer) -> Prediction:
    """An answer with the spot's divisions: "150 km north of Goma" is not in Goma's district."""
    assert location.place
    place, spot = location.place, point(location)
    if place.place_id and km_between(spot, point(place)) <= (place.radius_km or 0) + _BESIDE_KM:
        return place
    # Borders are known for few districts, so the nearest town within them speaks for the spot.
    around = [area for area in gazetteer.containing(*spot) if area.country][:1]
    _, rows, _ = gazetteer.near([spot[0]], [spot[1]], _NEAREST_KM)
    towns = (town for town in gazetteer.places(rows[:5]) if town.kind == "ppl")
    entry = next((t for t in towns for area in around if area.holds(t)), next(iter(around), None))
    return Prediction.of("", _NO_SPAN, entry) if entry else Prediction("", 0, 0, "")
