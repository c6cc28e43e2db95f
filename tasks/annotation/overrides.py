"""Read a user's table of what some names mean, which outranks the general preference."""

from pathlib import Path

from topolocate.models.classes.senses import gather
from topolocate.models.gazetteer.lookup import Gazetteer, normalise
from topolocate.schemas.records import Place
from topolocate.tasks.io.fields import quote
from topolocate.tasks.io.tabular import Record, read_records

_COLUMNS = {
    "name": ("toponym", "place_name", "place"),
    "kind": ("class", "type"),
    "place_id": ("id", "geonameid", "geonames_id"),
    "country": ("country_code",),
    "admin1": ("state", "province", "division"),
}
#: The `kind` of a name that is never a place.
NOT_A_PLACE = "none"


def read_overrides(path: Path, gazetteer: Gazetteer) -> dict[str, Place | None]:
    """The place of each normalised name, or None for one that is not to be tagged."""
    overrides: dict[str, Place | None] = {}
    rows: dict[str, int] = {}
    for record in read_records(path, _COLUMNS, ["name"]):
        name = normalise(record.text("name"))
        if not name:
            raise record.error("the name is blank. Give one, or delete the row.")
        place = _chosen(record, gazetteer)
        if overrides.setdefault(name, place) != place:
            raise record.error(
                f"row {rows[name]} gives {quote(record.text('name'))} another meaning. Keep one."
            )
        rows[name] = record.row
    return overrides


def _chosen(record: Record, gazetteer: Gazetteer) -> Place | None:
    name, kind = record.text("name"), record.text("kind").lower()
    place_id = record.text("place_id").removesuffix(".0")  # as a spreadsheet may write a number
    country, admin1 = record.text("country"), record.text("admin1")
    if kind == NOT_A_PLACE:
        return None
    if not (kind or place_id or country or admin1):
        raise record.error(
            f"nothing says what {quote(name)} means. Fill in kind, place_id, country or admin1."
        )
    places = [match.place for match in gather(gazetteer.lookup(name)).matches]
    if not places:
        raise record.error(
            f"the gazetteer has no {quote(name)}. Check the spelling, or add it in gazetteers/."
        )
    if place_id and (place := gazetteer.place(place_id)):
        places = [place]

    # Any name of an area will do: "US" or "United States", "TX" or "Texas".
    countries = {area[0] for area in gather(gazetteer.lookup(country)).areas if len(area) == 1}
    divisions = {area for area in gather(gazetteer.lookup(admin1)).areas if len(area) == 2}
    for place in places:
        if (
            kind in ("", place.kind)
            and place_id in ("", place.id)
            and (not country or place.country in {country.upper(), *countries})
            and (
                not admin1
                or normalise(admin1) == normalise(place.admin1 or "")
                or (place.country, place.admin1) in divisions
            )
        ):
            return place
    known = "; ".join(
        ", ".join(filter(None, (p.kind, p.admin1, p.country, f"id {p.id}"))) for p in places[:5]
    )
    raise record.error(f"no entry for {quote(name)} fits the row. The largest are: {known}.")
