"""The ranker's features, and what is believed of each before training."""

import numpy as np

from topolocate.models.geo.geodesy import Floats
from topolocate.models.hybrid import candidates as sorts
from topolocate.models.hybrid.candidates import Col
from topolocate.models.hybrid.coherence import RELATIONS, anchors, coherence
from topolocate.models.hybrid.table import FALLBACKS, MENTION_FEATURES, CandidateTable, first_guess

Features = dict[str, Floats]

#: Starting weights. Training shrinks towards them, so a tiny corpus still gives a sane model.
PRIOR_WEIGHTS = {
    "population": 1.0,
    "names": 0.3,
    "listed": 0.5,
    "known_as": 1.0,
    "overshadowed": -3.0,
    "english_overshadowed": -2.0,
    "bare_code": -2.0,
    "bare_water": -3.0,
    "dry": -2.0,
    "fallback_over_known": -3.0,
    "local_english": 0.5,
    "american": 1.0,
    "local_country": -0.5,
    "seat": 0.3,
    "english": 0.5,
    "country": 3.0,
    "state": 1.5,
    "region": 2.0,
    "district": -1.0,
    "hamlet": -1.0,
    "alternate": -2.0,
    "bare_county": -3.0,
    "part": -2.0,
    "inside": 7.0,
    "maybe_inside": 1.0,
    "holds": 4.0,
    "cue_fits": 2.5,
    "remembered": 1.0,
    "remembered_share": 2.0,
    "alike": 3.0,
    "only_alike": -4.0,
    "network": 2.0,
    "fallback": -4.0,
    "orphan_fallback": 3.0,
    **{f"hoped_{name}": 0.5 for name in ("within_30", "within_150", "same_state", "same_country")},
    **{f"hoped_{name}": 1.5 for name in ("in_state", "in_country", "holds")},
    "hoped_same_sort": 0.5,
}
#: More of these never counts against a candidate.
MONOTONE = frozenset(
    ["population", "population_lead", "names", "listed", "known_as", "seat", "prior_share"]
    + ["cue_fits", "alike"]
    + ["inside", "maybe_inside", "holds", "maybe_holds", "remembered", "remembered_share"]
    + ["remembered_near", "density", "wide_density", "network", "network_close"]
    + [
        f"{when}_{where}{name}"
        for when in ("hoped", "likely")
        for where in ("", "next_")
        for name in (*RELATIONS, "proximity")
    ]
)


def _own(table: CandidateTable) -> Features:
    sort, population, cue = table[Col.SORT], table[Col.POPULATION], table.mention_feature
    named = table[Col.FALLBACK] == 0
    seen = table[Col.NAME_SEEN]
    town, county = (sort == sorts.TOWN) | (sort == sorts.HAMLET), sort == sorts.COUNTY
    state, country, water = sort == sorts.STATE, sort == sorts.COUNTRY, sort == sorts.WATER
    alone = cue("others") == 0
    said_large = np.maximum(np.maximum(cue("state"), cue("area")), table[Col.HOLDS])
    overshadowed = table[Col.OVERSHADOWED] * (1 - said_large)
    said_water = np.maximum(cue("water"), cue("the"))
    return {
        "population": population,
        "population_lead": population - table.top(population),
        "metropolis": np.maximum(population - 3, 0) * town,
        "overshadowed": overshadowed * (1 - table[Col.ENGLISH]),
        "english_overshadowed": overshadowed * table[Col.ENGLISH],
        "bare_code": table[Col.ABBREVIATION] * state * (1 - cue("coded")) * (1 - table[Col.HOLDS]),
        "bare_water": water * (table[Col.SHORTENED] + table[Col.ALTERNATE]) * (1 - said_water),
        "dry": cue("water") * (sort >= sorts.STATE) * (sort <= sorts.DISTRICT),
        "local_english": cue("local") * table[Col.ENGLISH],
        "american": cue("american") * (table[Col.COUNTRY] == sorts.UNITED_STATES),
        "local_country": cue("local") * (country | (table[Col.SEAT] == 3)),
        "local_population": cue("local") * population,
        "global_population": cue("global") * population,
        "global_capital": cue("global") * (country | (table[Col.SEAT] == 3)),
        "known_as": table[Col.KNOWN_AS],
        "lone_population": population * alone,
        "names": table[Col.NAMES],
        "listed": table[Col.LISTED],
        "seat": table[Col.SEAT],
        "capital": table[Col.SEAT] == 3,
        "english": table[Col.ENGLISH],
        "prior_share": table.softmax(np.where(named, table[Col.PRIOR], -np.inf)),
        "size": np.log1p(table[Col.RADIUS] / 50),
        "region": sort == sorts.REGION,
        "country": country,
        "state": state,
        "english_state": state * table[Col.ENGLISH],
        "county": county,
        "district": sort == sorts.DISTRICT,
        "hamlet": sort == sorts.HAMLET,
        "water": water,
        "other": sort == sorts.OTHER,
        "point": (sort == sorts.POINT) & named,
        "alternate": table[Col.ALTERNATE],
        "shortened": table[Col.SHORTENED],
        "bare_county": sorts.bare_division(table.rows) * (1 - cue("county")),
        "abbreviation": table[Col.ABBREVIATION],
        "coded_abbreviation": table[Col.ABBREVIATION] * cue("coded") * (state | country),
        "demonym": table[Col.DEMONYM],
        "respelt": table[Col.RESPELT],
        "trimmed": table[Col.TRIMMED],
        "part": table[Col.PART],
        "inside": table[Col.INSIDE],
        "maybe_inside": table[Col.MAYBE_INSIDE],
        "holds": table[Col.HOLDS],
        "maybe_holds": table[Col.MAYBE_HOLDS],
        "cue_fits": np.minimum(
            (cue("town") + cue("dateline")) * town
            + cue("state") * state
            + cue("county") * county
            + cue("water") * water
            + cue("country") * country,
            1,
        ),
        "area_fits": cue("area") * (sort <= sorts.STATE),
        "spot_fits": cue("spot") * (sort > sorts.COUNTY),
        "the_fits": cue("the") * (water | (sort == sorts.REGION) | (sort == sorts.OTHER)),
        "remembered": np.log1p(table[Col.REMEMBERED]),
        "remembered_share": table[Col.REMEMBERED] / (seen + 0.5),
        "remembered_near": table[Col.REMEMBERED_NEAR] / (seen + 0.5),
        "alike": table[Col.ALIKE] ** 2,
        "only_alike": (table[Col.ALIKE] > 0) & (sort == sorts.POINT),
        "density": table.density[:, 0],
        "wide_density": table.density[:, 1],
        "network": table[Col.NETWORK] ** 0.5,
        "network_close": table[Col.NETWORK_CLOSE] ** 0.5,
    }


def first_pass(table: CandidateTable) -> Features:
    """What each candidate is, and its coherence with what the other names might be."""
    named = table[Col.FALLBACK] == 0
    weights = table.softmax(np.where(named, first_guess(table.rows), -np.inf))
    hoped = coherence(table, weights, np.flatnonzero(named), hopeful=True)
    return _own(table) | {f"hoped_{name}": values for name, values in hoped.items()}


def second_pass(table: CandidateTable, first: Features, weights: Floats) -> tuple[Features, Floats]:
    """Add fallback points and coherence with the first pass's answers.

    Fills the table's spare rows. Also returns 0 for each row in use, and minus infinity for others.
    """
    chosen = anchors(table, weights, first["hoped_within_150"]).ravel()
    spare = np.flatnonzero(table[Col.FALLBACK])
    used, source = spare[chosen >= 0], chosen[chosen >= 0]
    table.rows[used, : Col.POPULATION] = table.rows[source, : Col.POPULATION]
    for row, anchor in zip(used.tolist(), source.tolist(), strict=True):
        table.places[row] = table.places[anchor]
    live = table[Col.FALLBACK] == 0
    live[used] = True
    certainty = np.zeros(len(live))
    certainty[used] = weights[source]
    size = np.log1p(table[Col.RADIUS] / 50)
    # A fallback point stands for a small place near its anchor, whatever the anchor is.
    table.rows[used, Col.SORT] = sorts.POINT

    likely = coherence(table, weights, np.flatnonzero(live), hopeful=False)
    fallback = table[Col.FALLBACK] > 0
    whole = ~fallback & (table[Col.PART] == 0) & (table[Col.SORT] != sorts.POINT)
    countries = np.bincount(table.passage[table.owner], weights * first["country"])
    others = countries[table.passage[table.owner]] - table.total(weights * first["country"])
    worldly = others / (table.mention_feature("others") + 1)
    named = {name: values * ~fallback for name, values in likely.items()}
    features = {
        **first,
        **{f"likely_{name}": values for name, values in named.items()},
        "size": size,
        "fallback": fallback,
        "fallback_adjacent": table[Col.FALLBACK] == FALLBACKS,
        "fallback_certainty": certainty,
        "fallback_over_known": table.top(table[Col.KNOWN_AS] * whole) * fallback,
        "fallback_over_size": table.top(first["population"] * whole) * fallback,
        "fallback_over_whole": table.top(whole * 1.0) * fallback,
        "fallback_size": size * fallback,
        "fallback_support": likely["within_150"] * fallback,
        "fallback_closeness": likely["next_within_600"] * fallback,
        "orphan_fallback": table.mention_feature("orphan") * likely["next_neighbouring"] * fallback,
        "street_fallback": np.maximum(
            table.mention_feature("street"), table.mention_feature("water")
        )
        * fallback,
        "worldly_population": worldly * first["population"],
        "worldly_capital": worldly * first["capital"],
        "worldly": worldly,
        "name_seen": np.log1p(table.top(table[Col.NAME_SEEN])),
        **{f"text_{name}": table.mention_feature(name) for name in MENTION_FEATURES},
    }
    return features, np.where(live, 0, -np.inf)
