"""The candidates and features of models that version 0.1 saved. Nothing is trained with them."""

import re
from collections.abc import Sequence

import numpy as np

from topolocate.models.gazetteer.prominence import known_as, prominence
from topolocate.models.geo.geodesy import Floats
from topolocate.models.hybrid import candidates as sorts
from topolocate.models.hybrid.candidates import Candidates, Col, Ints
from topolocate.models.hybrid.features import HINT_WEIGHTS, FeatureColumns
from topolocate.models.hybrid.ranker import Ranker
from topolocate.models.hybrid.table import CandidateTable
from topolocate.models.hybrid.variants import NameMatches

_ENGLISH = [sorts.division_hash(code) for code in ("US", "GB", "CA", "AU", "NZ", "IE")]
_RENAMED = {"hoped": "possible", "orphan": "unheld", "cue": "wording", "^names": "prominence"}


def _renamed(feature: str) -> str:
    for old, new in _RENAMED.items():
        feature = re.sub(old, new, feature)
    return feature


def ranker(saved: Ranker) -> Ranker:
    """With today's names for its features, and weights for `near` and related places."""
    first, second, confidence = (
        {_renamed(name): weight for name, weight in weights.items()}
        for weights in (saved.first, saved.second, saved.confidence)
    )
    for forest in saved.trees:
        forest.features = list(map(_renamed, forest.features))
    return Ranker(first | HINT_WEIGHTS, second | HINT_WEIGHTS, saved.trees, confidence)


class ReleasedCandidates(Candidates):
    def _find(self, name: str, language: str) -> NameMatches:
        """These models met one kind of match for a name, and misspellings of large places only."""
        found = super()._find(name, "en")
        kept = [m for m in found.matches if m.similarity == 1 or m.place.population >= 200_000]
        kept = [m for m in kept if m.variant == kept[0].variant]
        # Nor did they meet municipalities beside their towns, outside the United States.
        towns = {m.place.country for m in kept if m.place.kind in ("ppl", "capital")} - {"US"}
        kept = [m for m in kept if m.place.feature != "ADM2" or m.place.country not in towns]
        return found._replace(matches=kept)

    def _weigh(self, rows: Floats, name: Ints, found: Sequence[NameMatches]) -> None:
        ids = [match.place.id for one in found for match in one.matches]
        names, rows[:, Col.LISTED] = prominence(ids)
        for row in np.flatnonzero(rows[:, Col.LISTED]):
            rows[row, Col.KNOWN_AS] = known_as([ids[row]], found[name[row]].key)[0]
        rows[:, Col.PROMINENCE] = np.log1p(names.astype(float))
        rows[:, Col.ENGLISH] = np.isin(rows[:, Col.COUNTRY], _ENGLISH)
        rows[:, Col.RESPELT] += rows[:, Col.INFLECTED]
        sort, known = rows[:, Col.SORT], rows[:, Col.KNOWN_AS] > 0
        rows[known & (rows[:, Col.POPULATION] == 0), Col.POPULATION] = 4.0
        rows[:, Col.OVERSHADOWED] = sorts.overshadowed(rows, name, known)
        rows[:, Col.PRIOR] = (
            rows[:, Col.POPULATION]
            + 0.3 * rows[:, Col.PROMINENCE]
            + 0.5 * rows[:, Col.LISTED]
            + 1.5 * known
            + 1.0 * rows[:, Col.ENGLISH]
            + 2.0 * (sort == sorts.COUNTRY)
            + 1.0 * ((sort == sorts.STATE) | (sort == sorts.REGION))
            - 2.0 * rows[:, Col.ALTERNATE]
            - 2.5 * sorts.bare_division(rows)
            - 2.5 * rows[:, Col.SHORTENED] * (sort == sorts.WATER)
            - 3.0 * rows[:, Col.OVERSHADOWED]
            + 10.0 * rows[:, Col.USER]
        )


def add_features(table: CandidateTable, features: FeatureColumns) -> None:
    english, overshadowed = table[Col.ENGLISH], features["overshadowed"]
    named = table[Col.FALLBACK] == 0
    whole = named & (table[Col.PART] == 0) & (table[Col.SORT] != sorts.POINT)
    # In a brief text the prior counts for more, unless anything is known of the name's sense.
    prior = np.where(named, table[Col.PRIOR], 0)
    told = table.top(table[Col.INSIDE] + table[Col.HOLDS] + table[Col.NAME_SEEN] + table[Col.NEAR])
    told += sum(map(table.of_mention, ("town", "state", "county", "water", "country", "unheld")))
    lag = (table.top(prior) - prior).clip(max=3)
    features.update(
        english=english,
        american=table.of_mention("american") * (table[Col.COUNTRY] == _ENGLISH[0]),
        listed=table[Col.LISTED],
        known_as=table[Col.KNOWN_AS],
        overshadowed=overshadowed * (1 - english),
        english_overshadowed=overshadowed * english,
        english_state=features["state"] * english,
        local_english=table.of_mention("local") * english,
        fallback_over_known=table.top(table[Col.KNOWN_AS] * whole) * ~named,
        preference=features["preference"] - 1.2 * table.of_mention("brief") * lag * (told == 0),
    )
