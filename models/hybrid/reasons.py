"""Say in words what a winner has that its closest rival lacks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from topolocate.models.gazetteer.index import CODE, WRITTEN
from topolocate.models.geo.geodesy import NEAR_KM
from topolocate.models.hybrid.candidates import CELL, ENTRY, NOWHERE, SIMILAR
from topolocate.models.hybrid.decision import Decision
from topolocate.models.hybrid.places import COUNTRY, COUNTY, STATE, TOWN, WATER, inside, km_between
from topolocate.models.hybrid.rows import Array, Ints, matching
from topolocate.models.hybrid.table import CandidateTable
from topolocate.schemas.records import Alternative, Place

_WORDING = {
    TOWN: "a town",
    STATE: "a state or province",
    COUNTY: "a county",
    WATER: "a body of water",
    COUNTRY: "a country",
}
_RELATIONS = ("lies in", "contains", "is near")


def _label(place: Place) -> str:
    parts = place.name or "A region that the network favours", place.admin1, place.country
    return ", ".join(dict.fromkeys(part for part in parts if part))


class Explainer:
    def __init__(
        self, table: CandidateTable, probabilities: Array, decision: Decision, winners: Ints
    ) -> None:
        rows = table.rows
        self._table, self._known, self._winners = table, decision.known, winners
        self._places = table.reading.places(rows["row"][table.of_referent("open")])
        self._places |= table.reading.places(rows["row"][winners])
        rival = (rows["role"] == ENTRY) & (np.arange(len(rows)) != winners[rows.owner])
        rival |= (rows["role"] == ENTRY) & ~decision.known[rows.owner]
        order = np.lexsort((-probabilities, rows.owner))
        self._rivals: dict[int, list[int]] = {}
        for row in order[(rival & table.of_referent("open"))[order]].tolist():
            self._rivals.setdefault(int(rows.owner[row]), []).append(row)
        self._probabilities = probabilities.tolist()
        self._mentions = np.argsort(table.referent, kind="stable")
        self._firsts = np.append(0, np.bincount(table.referent).cumsum())
        self._related = self._relations()

    def _place(self, row: int) -> Place:
        return self._places[int(self._table.rows["row"][row])]

    def _relations(self) -> dict[tuple[int, int], list[str]]:
        """By referent and relation, the passage's answers that go with it and not its rival."""
        rows, about, known = self._table.rows.columns, self._table.referents, self._known
        others = np.flatnonzero(known)
        a, b = matching(about["passage"], about["passage"][others])
        apart = known[a] & (about["key"][a] != about["key"][others[b]])
        a, j = a[apart], self._winners[others[b[apart]]]
        rival = np.array([self._rivals.get(r, [-1])[0] for r in range(len(known))])[a]

        def related(i: Ints) -> Array:
            large = rows["sort"][j] <= COUNTY
            holds = inside(rows, j, rows, i) & (rows["sort"][i] <= COUNTY)
            near = (km_between(rows, i, rows, j) < NEAR_KM) & ~large & ~holds
            return np.array([inside(rows, i, rows, j) & large, holds, near])

        found: dict[tuple[int, int], list[str]] = {}
        telling = related(self._winners[a]) & ~(related(rival) & (rival >= 0))
        for relation, at in np.argwhere(telling).tolist():
            found.setdefault((int(a[at]), relation), []).append(self._place(j[at]).name)
        return found

    def of(self, referent: int, confidence: float) -> dict[str, Any]:
        """The `alternatives` and `reasons` of its prediction."""
        rivals = self._rivals.get(referent, [])
        shares = [self._probabilities[row] for row in rivals]
        # Rivals cannot have more than the calibrated confidence leaves them.
        scale = min(1, (1 - confidence) / max(sum(shares), 1e-12))
        most = confidence if self._known[referent] else 1
        alternatives = tuple(
            Alternative(
                _label(p), p.lat, p.lon, round(min(scale * s, most), 4), p if p.id else None
            )
            for p, s in zip(map(self._place, rivals), shares, strict=True)
        )
        reasons = tuple(self._reasons(referent, rivals))
        reasons = reasons or ("Little tells the candidates apart; this sort of place is likelier.",)
        return {"alternatives": alternatives, "reasons": reasons}

    def _beside(self, referent: int, step: int) -> str:
        """The name that comes after the one that set the referent's sense, or before it."""
        reading, sense = self._table.reading, self._table.referents["sense"][referent]
        if step > 0 and sense in reading.postcodes:
            return reading.postcodes[sense]
        own = self._mentions[slice(*self._firsts[referent : referent + 2])]
        joined = [at for at in (sense, *own) if reading.gaps[at + min(step, 0)]]
        return reading.names[reading.mentions["name"][joined[0] + step]][0] if joined else ""

    def _unknown(self, referent: int, rivals: list[int]) -> str:
        table, winner = self._table, self._winners[referent]
        cause = "No place of this name fits the text" if rivals else "The name is unknown"
        role = table.rows["role"][winner]
        if role != NOWHERE:
            where = {CELL: "the network's best region", SIMILAR: "a name that is spelt like it"}
            return f"{cause}. Its estimate is {where.get(role) or _label(self._place(winner))}."
        if table.reading.documents[table.referents["document"][referent]].within:
            return "No place of this name is within the area given."
        return f"{cause}, and the text names no other place."

    def _reasons(self, referent: int, rivals: list[int]) -> Iterator[str]:
        rows, winner = self._table.rows, self._winners[referent]
        if not self._known[referent]:
            yield self._unknown(referent, rivals)
            return
        if fixed := self._table.reading.fixed.get(self._table.referents["name"][referent]):
            corrected = fixed == "correction"
            yield (
                "A correction of yours says so." if corrected else "The text gives its coordinates."
            )
            return

        def lead(*names: str) -> float:
            return sum(float(rows[n][winner]) - float(rows[n][rivals[:1]].sum()) for n in names)

        place = self._place(winner)
        if rows["own"][winner]:
            yield "It is in your own gazetteer."
        if lead("inside") > 0 and (outer := self._beside(referent, 1)):
            yield f'The name is followed by "{outer}", which contains it.'
        if lead("holds") > 0 and (inner := self._beside(referent, -1)):
            yield f'The name follows "{inner}", which lies in it.'
        if lead("near") > 0.2:
            yield "It is close to the place that the text was said to be near."
        if lead("related", "related_state") > 0.2:
            yield "The other texts of its group name places around it."
        if lead("wording_before", "wording_after") > 1.5 and rows["sort"][winner] in _WORDING:
            yield f"The wording suggests {_WORDING[rows['sort'][winner]]}."
        for relation, phrase in enumerate(_RELATIONS):
            if names := list(
                filter(None, dict.fromkeys(self._related.get((referent, relation), ())))
            ):
                yield f"It {phrase} {', '.join(names[:3])}, which the text also names."
        if lead("uses") > 0:
            counts = int(rows["uses"][winner]), int(rows["name_uses"][winner])
            yield "Training put the name here in {} of {} documents.".format(*counts)
        if lead("alike") > 0:
            yield "Training put a name that is spelt much like it here."
        if lead("network") > 0.2:
            yield f"The network gives the area around it {rows['network'][winner] ** 2:.0%}."
        if lead("spoken") > 0.5:
            yield "The language of the text is spoken there."
        if rows["variant"][winner] not in (WRITTEN, CODE):
            yield f'The name is read as another form of "{place.name}".'
        if not rivals:
            yield "It is the only place known by this name."
        elif lead("population") > 0:
            yield f"It has more people ({place.population:,}) than the runner-up."
        elif lead("alternate") < 0:
            yield "This is its main name, and only another name of the runner-up."
        elif lead("prominence") > 0:
            yield "It is better known than the runner-up."
