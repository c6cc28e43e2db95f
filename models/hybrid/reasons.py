"""Say in words what a winner has that its closest rival lacks."""

from collections.abc import Iterator

import numpy as np

from topolocate.models.geo.geodesy import NEAR_KM, Floats
from topolocate.models.hybrid import candidates as sorts
from topolocate.models.hybrid.candidates import Col, Ints, distances_km, inside
from topolocate.models.hybrid.table import CandidateTable
from topolocate.schemas.records import Alternative, Place

_RUNNERS_UP = 20
_WORDING = {
    "town": (sorts.TOWN, "a town"),
    "state": (sorts.STATE, "a state or province"),
    "county": (sorts.COUNTY, "a county"),
    "water": (sorts.WATER, "a body of water"),
    "country": (sorts.COUNTRY, "a country"),
}


def _label(place: Place) -> str:
    parts = place.name or "A region that the network favours", place.admin1, place.country
    return ", ".join(dict.fromkeys(part for part in parts if part))


def _rivals(table: CandidateTable, probabilities: Floats, winner: int) -> list[int]:
    referent = table.owner[winner]
    rows = range(table.starts[referent], np.searchsorted(table.owner, referent, side="right"))
    others = (row for row in rows if row != winner and not table.rows[row, Col.FALLBACK])
    return sorted(others, key=lambda row: -probabilities[row])


def runners_up(
    table: CandidateTable, probabilities: Floats, winner: int, confidence: float
) -> tuple[Alternative, ...]:
    rows = _rivals(table, probabilities, winner)[:_RUNNERS_UP]
    shares = probabilities[rows]
    # Distant rivals cannot have more than the calibrated confidence leaves them.
    far = distances_km(table.rows[rows], table.rows[[winner]])[:, 0] > NEAR_KM
    shares[far] *= min(1, (1 - confidence) / max(shares[far].sum(), 1e-12))
    ranked = sorted(
        zip(shares.clip(max=confidence).round(4).tolist(), rows, strict=True),
        key=lambda pair: -pair[0],
    )
    places = ((table.places[row], share) for share, row in ranked)
    return tuple(
        Alternative(_label(p), p.lat, p.lon, share, p if p.id else None) for p, share in places
    )


def _relations(table: CandidateTable, winners: Ints, referent: int, pair: Floats) -> Iterator[str]:
    """How the passage's other answers relate to the first row of `pair` and not to the second."""
    number = table.passage[referent]
    span = winners[slice(*np.searchsorted(table.passage, [number, number + 1]))]
    others = span[(table.names[table.owner[span]] != table.names[referent])]
    others = others[table.rows[others, Col.FALLBACK] == 0]
    rows = table.rows[others]
    large = rows[:, Col.SORT] <= sorts.COUNTY
    holds, held = (
        inside(pair, rows) & large,
        inside(rows, pair).T & (pair[:, Col.SORT, None] <= sorts.COUNTY),
    )
    near = (distances_km(pair, rows) < NEAR_KM) & ~large & ~held
    for phrase, related in (("lies in", holds), ("contains", held), ("is near", near)):
        chosen = others[related[0] & ~related[1:].any(axis=0)]
        names = list(dict.fromkeys(table.places[row].name for row in chosen))[:3]
        if any(names):
            yield f"It {phrase} {', '.join(filter(None, names))}, which the text also names."


def reasons(
    table: CandidateTable, probabilities: Floats, winners: Ints, referent: int
) -> tuple[str, ...]:
    winner, about = winners[referent], table.referents[referent]
    place, row = table.places[winner], table.rows[winner]
    if not probabilities[winner]:
        if table.passages[table.passage[referent]].document.within:
            return ("No place of this name is within the area given.",)
        return ("The name is unknown, and the text names no other place.",)
    if about.first.fixed == "correction":
        return ("A correction of yours says so.",)
    if about.first.fixed:
        return ("The text gives its coordinates.",)
    rivals = _rivals(table, probabilities, winner)
    if row[Col.FALLBACK]:
        cause = "No place of this name fits the text" if rivals else "The name is unknown"
        return (f"{cause}, so it is put at {_label(place)}, which the text also names.",)
    pair = table.rows[[winner, *rivals[:1]]]
    lead = row - (pair[1] if rivals else 0)
    said = []
    if row[Col.USER]:
        said.append("It is in your own gazetteer.")
    if lead[Col.INSIDE] > 0 and about.within:
        said.append(f'The name is followed by "{about.within.outer}", which contains it.')
    if lead[Col.HOLDS] > 0 and about.around:
        said.append(f'The name follows "{about.around.inner}", which lies in it.')
    if lead[Col.NEAR] > 0.2:
        said.append("It is close to the place that the text was said to be near.")
    if lead[Col.RELATED] + lead[Col.RELATED_STATE] > 0.2:
        said.append("The other texts of its group name places around it.")
    for feature, (sort, words) in _WORDING.items():
        if table.of_mention(feature)[winner] and row[Col.SORT] == sort and lead[Col.SORT]:
            said.append(f"The wording suggests {words}.")
    said += _relations(table, winners, referent, pair)
    if lead[Col.REMEMBERED] > 0:
        counts = int(row[Col.REMEMBERED]), int(row[Col.NAME_SEEN])
        said.append("Training put the name here in {} of {} documents.".format(*counts))
    if lead[Col.ALIKE] > 0:
        said.append("Training put a name that is spelt much like it here.")
    if lead[Col.NETWORK] > 0.1:
        said.append(f"The network gives the area around it {row[Col.NETWORK]:.0%}.")
    if lead[Col.SPOKEN] > 0.5:
        said.append("The language of the text is spoken there.")
    if row[Col.INFLECTED : Col.CODE].any():
        said.append(f'The name is read as another form of "{place.name}".')
    if not rivals:
        said.append("It is the only place known by this name.")
    elif lead[Col.POPULATION] > 0 and place.population:  # a famous sea only ranks as populous
        said.append(f"It has more people ({place.population:,}) than the runner-up.")
    elif lead[Col.ALTERNATE] + lead[Col.SHORTENED] < 0:
        said.append("This is its main name, and only another name of the runner-up.")
    elif lead[Col.PROMINENCE] > 0:
        said.append("It is better known than the runner-up.")
    return tuple(said) or ("Little tells the candidates apart; this sort of place is likelier.",)
