"""Read the areas of `near` and `within`, and hold answers to the latter."""

import re
from dataclasses import replace

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.geo.geodesy import geodesic_km
from topolocate.models.hybrid.hints import is_within
from topolocate.schemas.errors import SettingsError
from topolocate.schemas.records import Area, Place, Prediction, Toponym
from topolocate.schemas.resolve import area_text
from topolocate.tasks.io.fields import parse_degrees, quote
from topolocate.tasks.resolve.entries import entries, label, respelt

#: A name has one reading if that is this many times as likely as any other.
_DOMINANCE = 20
_SAME_KM = 25
_LISTED = 8
_MAX_TEXT = 200


def _box(parts: list[str], option: str) -> Area | None:
    """None if the parts are not numbers."""
    if len(parts) < 2 or any(
        parse_degrees(part, "NS") is None and parse_degrees(part, "EW") is None for part in parts
    ):
        return None
    if len(parts) == 2 and option == "near":
        parts = parts[::-1] * 2
    if len(parts) != 4:
        point = "lat,lon or " if option == "near" else ""
        raise ValueError(f"{len(parts)} numbers. Write {point}west,south,east,north.")
    west, south, east, north = map(parse_degrees, parts, ("EW", "NS") * 2)
    order = "A point is lat,lon and a box is west,south,east,north."
    if south is None or north is None or max(abs(south), abs(north)) > 90:
        raise ValueError(f"a latitude is not in -90..90. {order}")
    if west is None or east is None or max(abs(west), abs(east)) > 180:
        raise ValueError(f"a longitude is not in -180..180. {order}")
    if south > north:
        raise ValueError(f"south is above north. {order}")
    return Area(box=(west, south, east, north))


def _listing(places: list[Place]) -> str:
    shown = [f"\n  {place.id}  {label(place)} ({place.feature})" for place in places[:_LISTED]]
    more = len(places) - len(shown)
    return "".join(shown) + (f"\n  and {more} more: see `topolocate lookup`" if more else "")


def _overlap(a: Place, b: Place) -> bool:
    """New York State and its city, or a town and its municipality, are one reading."""
    km = geodesic_km((a.lat, a.lon), (b.lat, b.lon))
    close = km < _SAME_KM or (a.country == b.country and km < max(a.radius_km, b.radius_km))
    return close or a.holds(b) or b.holds(a)


def _reading(text: str, gazetteer: Gazetteer) -> Place:
    places = entries(text, gazetteer)
    if not places:
        similar = respelt(text, gazetteer)
        hint = f"Is it one of these?{_listing(similar)}" if similar else "Try `topolocate lookup`."
        raise ValueError(f"no place has that name, place_id or ISO code. {hint}")
    best, *others = places
    rivals = [place for place in others if not _overlap(best, place)]
    if rivals and places[rivals[0]] * _DOMINANCE >= places[best]:
        raise ValueError(
            "several places have that name. Give an id, or add a comma and the state or country:"
            + _listing([best, *rivals])
        )
    return max((p for p in places if p is best or p.holds(best)), key=lambda p: p.radius_km)


def read_area(text: str, option: str, gazetteer: Gazetteer) -> Area:
    """`option` is "near" or "within"."""
    try:
        if len(text) > _MAX_TEXT:
            raise ValueError(f"over {_MAX_TEXT} characters. Give one place.")
        parts = [
            part.strip() for part in re.split(r";" if ";" in text else ",", text.strip("()[] "))
        ]
        return _box(parts, option) or Area(_reading(text, gazetteer))
    except ValueError as error:
        raise SettingsError(f"{option} = {quote(text)}: {error}") from None


def is_inside(area: Area, answer: Prediction, gazetteer: Gazetteer) -> bool:
    a = answer
    if a.lat is None or a.lon is None:
        return False
    place = Place(a.place_id or "", "", a.lat, a.lon, "", "", a.country, a.admin1, a.admin2)
    return is_within(area, place, gazetteer)


def entries_within(name: str, within: object, gazetteer: Gazetteer) -> list[Place]:
    """What `lookup` lists."""
    area = read_area(str(area_text(within)), "within", gazetteer) if within else None
    return [p for p in entries(name, gazetteer) if area is None or is_within(area, p, gazetteer)]


def confine(answer: Prediction, toponym: Toponym, area: Area, gazetteer: Gazetteer) -> Prediction:
    """The answer if it is inside, else the name's most populous place that is, else none.

    The hybrid ranks only places inside. The other families know nothing of areas.
    """
    if answer.lat is None or is_inside(area, answer, gazetteer):
        kept = [a for a in answer.alternatives if a.place and is_within(area, a.place, gazetteer)]
        return replace(answer, alternatives=tuple(kept))
    for match in gazetteer.lookup(toponym.text):
        if is_within(area, match.place, gazetteer):
            # A model may have moved the place's point a little, over the edge of a box.
            same = match.place.id == answer.place_id
            return Prediction.of(
                answer.doc_id, toponym, match.place, answer.confidence if same else None
            )
    return Prediction(answer.doc_id, answer.start, answer.end, answer.text, mention=answer.mention)
