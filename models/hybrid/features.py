"""The ranker's features, and the weight that each has before training."""

import numpy as np

from topolocate.models.geo.geodesy import Floats
from topolocate.models.hybrid import candidates as sorts
from topolocate.models.hybrid.candidates import Col
from topolocate.models.hybrid.coherence import RELATIONS, anchors, coherence
from topolocate.models.hybrid.lexicon import CLASS_OF_SORT
from topolocate.models.hybrid.table import (
    FALLBACKS,
    MENTION_FEATURES,
    CandidateTable,
    first_guess,
    trust,
)
from topolocate.schemas.errors import ModelError

#: No corpus shows how to weigh a user's own places. They are there to be used, so they get these
#: log-odds, unless the adjacent name says otherwise.
USER_BONUS = 12.0
_LANDMARK_BONUS = 4.0
#: Most corpora have no `near` and no related places, so most models keep these weights.
HINT_WEIGHTS = {"near": 3.0, "near_close": 1.5, "related": 2.5, "related_state": 2.0}
#: Starting weights. Training shrinks towards them, so a small corpus still gives a sane model.
PRIOR_WEIGHTS = {
    "population": 1.0,
    "prominence": 0.5,
    "seat": 0.3,
    "spoken": 0.7,
    "homeland": 1.0,
    "in_language": 0.7,
    "foreign": -1.0,
    "overshadowed": -2.0,
    "bare_code": -2.0,
    "bare_water": -2.0,
    "dry": -2.0,
    "american": 1.0,
    "local_country": -0.5,
    "country": 3.0,
    "state": 1.5,
    "region": 2.0,
    "district": -1.0,
    "hamlet": -1.0,
    "alternate": -1.5,
    "bare_county": -2.0,
    "dissimilarity": -5.0,
    "respelt": -2.0,
    "code": -3.0,
    "part": -2.0,
    "inside": 7.0,
    "maybe_inside": 1.0,
    "holds": 4.0,
    "wording_fits": 2.0,
    "lexicon": 0.5,
    "remembered": 1.0,
    "remembered_share": 2.0,
    "alike": 3.0,
    "only_alike": -4.0,
    "network": 2.0,
    "unlisted": -2.0,
    "fallback": -4.0,
    "fallback_over_prior": -0.3,
    "unheld_fallback": 3.0,
    **{f"possible_{n}": 0.5 for n in ("within_30", "within_150", "same_state", "same_country")},
    **{f"possible_{name}": 1.5 for name in ("in_state", "in_country", "holds")},
    "possible_same_sort": 0.5,
    **HINT_WEIGHTS,
}
#: The range of a weight, where the corpora have too few cases to show what is plainly so.
BOUNDS = {
    "inside": (6.0, np.inf),
    "wording_fits": (1.2, np.inf),
    "coded_abbreviation": (1.5, np.inf),
    "american": (0.7, np.inf),
    "dry": (-np.inf, -2.5),
    **dict.fromkeys(("overshadowed", "bare_water", "bare_code"), (-np.inf, -1.2)),
}
FALLING = frozenset(name for name, (_, most) in BOUNDS.items() if most < 0)
#: More of these never counts against a candidate.
MONOTONE = frozenset(
    ["population", "population_lead", "prominence", "prominence_lead", "seat", "prior_share"]
    + ["spoken", "official", "homeland", "in_language", "accents", "wording_fits", "lexicon"]
    + ["inside", "maybe_inside", "holds", "maybe_holds", "remembered", "remembered_share", "alike"]
    + ["remembered_near", "density", "wide_density", "network", "network_close", "prior_lead"]
    + [*HINT_WEIGHTS, "related_country", "country_share", "state_share", "close_share"]
    + ["american"]
    + [
        f"{when}_{where}{name}"
        for when in ("possible", "likely")
        for where in ("", "next_")
        for name in (*RELATIONS, "proximity")
    ]
)
_AS_THEY_ARE = (
    *(Col.POPULATION, Col.PROMINENCE, Col.SEAT, Col.SPOKEN, Col.OFFICIAL, Col.HOMELAND),
    *(Col.ALTERNATE, Col.SHORTENED, Col.ABBREVIATION, Col.DEMONYM, Col.IN_LANGUAGE, Col.FOREIGN),
    *(Col.ACCENTS, Col.DISSIMILARITY, Col.INFLECTED, Col.RESPELT, Col.TRIMMED, Col.PART, Col.CODE),
    *(Col.UNINHABITED, Col.INSIDE, Col.MAYBE_INSIDE, Col.HOLDS, Col.MAYBE_HOLDS),
)
_HINTS = (Col.NEAR, Col.NEAR_CLOSE, Col.RELATED, Col.RELATED_STATE, Col.RELATED_COUNTRY)
_UNITED_STATES = sorts.division_hash("US")


class FeatureColumns(dict[str, Floats]):
    """A value for each row, by name. "preference" is log-odds that are added as they are."""

    def __missing__(self, name: str) -> Floats:
        raise ModelError(
            f"the model uses the feature {name!r}, which this topolocate does not have. "
            "Upgrade topolocate, or train the model again."
        )


def _own(table: CandidateTable) -> FeatureColumns:
    sort, population, said = table[Col.SORT], table[Col.POPULATION], table.of_mention
    named, prominence, seen = table[Col.FALLBACK] == 0, table[Col.PROMINENCE], table[Col.NAME_SEEN]
    town, county = (sort == sorts.TOWN) | (sort == sorts.HAMLET), sort == sorts.COUNTY
    state, country, water = sort == sorts.STATE, sort == sorts.COUNTRY, sort == sorts.WATER
    capital = table[Col.SEAT] == 3
    said_large = np.maximum(np.maximum(said("state"), said("area")), table[Col.HOLDS])
    said_water = np.maximum(said("water"), said("the"))
    # What the text states outranks what the user expects: "Paris, France" is never in Texas.
    stated = table[Col.INSIDE] + table[Col.HOLDS]
    allowed = named * (stated >= table.top(stated))
    prior = np.where(named, table[Col.PRIOR], -np.inf)
    # No corpus has a landmark from a user's Wikipedia dump. Its whole name is no accident.
    written = np.flatnonzero((sort == sorts.OTHER) & (table[Col.DISSIMILARITY] == 0))
    landmark = np.zeros(len(sort))
    landmark[written] = [table.places[row].id.startswith("wikipedia:") for row in written.tolist()]
    landmark *= said("words") > 1
    # In the first pass, one spare row stands for a place that has no entry.
    unlisted = (table[Col.FALLBACK] == 1) * said("open")
    # How far the other names are those of famous cities, which a text may list from anywhere.
    share = table.softmax(prior)
    famous = share * town * (prominence - 3).clip(0, 1) * said("weight") * trust(table.rows)
    passage = table.passage[table.owner]
    fame = (np.bincount(passage, famous)[passage] - table.total(famous)) / (said("others") + 0.5)
    american = table[Col.COUNTRY] == _UNITED_STATES
    return FeatureColumns(
        {column.name.lower(): table[column] for column in _AS_THEY_ARE},
        **{column.name.lower(): table[column] * allowed for column in _HINTS},
        preference=(USER_BONUS * table[Col.USER] + _LANDMARK_BONUS * landmark) * allowed,
        unlisted=unlisted,
        unlisted_phrase=unlisted * (said("words") > 1),
        unlisted_unheld=unlisted * said("unheld"),
        unlisted_street=unlisted * np.maximum(said("street"), said("water")),
        unlisted_others=unlisted * np.log1p(said("others")),
        population_lead=population - table.top(population),
        prominence_lead=prominence - table.top(prominence),
        prior_lead=np.where(named, table[Col.PRIOR] - table.top(prior).clip(-50), 0),
        prior_share=share,
        text_fame=fame,
        fame_share=fame * famous,
        fame_town=fame * town * prominence,
        metropolis=np.maximum(population - 3, 0) * town,
        overshadowed=table[Col.OVERSHADOWED] * (1 - said_large),
        bare_code=table[Col.ABBREVIATION] * state * (1 - said("coded")) * (1 - table[Col.HOLDS]),
        bare_water=water * (table[Col.SHORTENED] + table[Col.ALTERNATE]) * (1 - said_water),
        dry=said("water") * (sort >= sorts.STATE) * (sort <= sorts.DISTRICT),
        american=said("american") * (american - table.top(american * 1.0) * named),
        local_spoken=said("local") * table[Col.SPOKEN] * table[Col.OFFICIAL],
        local_country=said("local") * (country | capital),
        local_population=said("local") * population,
        global_population=said("global") * population,
        global_capital=said("global") * (country | capital),
        lone_population=population * (said("others") == 0),
        brief_prominence=said("brief") * (prominence + population),
        dateline_prominence=said("dateline") * town * (prominence + population),
        english_alternate=said("english") * table[Col.ALTERNATE],
        foreign_dissimilarity=table[Col.DISSIMILARITY] * (1 - table[Col.SPOKEN]),
        phrase_dissimilarity=(said("words") > 1) * table[Col.DISSIMILARITY],
        small_spoken=table[Col.SPOKEN] / (1 + prominence),
        capital=capital,
        size=np.log1p(table[Col.RADIUS] / 50),
        region=sort == sorts.REGION,
        country=country,
        state=state,
        county=county,
        district=sort == sorts.DISTRICT,
        hamlet=sort == sorts.HAMLET,
        water=water,
        other=sort == sorts.OTHER,
        point=(sort == sorts.POINT) & named,
        shortened_town=table[Col.SHORTENED] * town,
        brief_country=said("brief") * country,
        bare_county=sorts.bare_division(table.rows) * (1 - said("county")),
        coded_abbreviation=table[Col.ABBREVIATION] * said("coded") * (state | country),
        wording_fits=np.minimum(
            (said("town") + said("dateline")) * town
            + said("state") * state
            + said("county") * county
            + said("water") * water
            + said("country") * country,
            1,
        ),
        area_fits=said("area") * (sort <= sorts.STATE),
        spot_fits=said("spot") * (sort > sorts.COUNTY),
        the_fits=said("the") * (water | (sort == sorts.REGION) | (sort == sorts.OTHER)),
        lexicon=table.wording[table.owner, CLASS_OF_SORT[sort.astype(int)]],
        remembered=np.log1p(table[Col.REMEMBERED]),
        remembered_share=table[Col.REMEMBERED] / (seen + 0.5),
        remembered_near=table[Col.REMEMBERED_NEAR] / (seen + 0.5),
        remembered_allowed=table[Col.REMEMBERED] / seen.clip(1) * allowed,
        alike=table[Col.ALIKE] ** 2,
        only_alike=(table[Col.ALIKE] > 0) & (sort == sorts.POINT),
        density=table.density[:, 0],
        wide_density=table.density[:, 1],
        network=np.sqrt(table[Col.NETWORK]),
        network_close=np.sqrt(table[Col.NETWORK_CLOSE]),
    )


def first_pass(table: CandidateTable) -> FeatureColumns:
    """What each candidate is, and its coherence with what the other names might be."""
    named = table[Col.FALLBACK] == 0
    weights = table.softmax(np.where(named, first_guess(table.rows), -np.inf))
    weights *= trust(table.rows)
    found = coherence(table, weights * table.of_mention("weight"), np.flatnonzero(named), True)
    features = _own(table)
    features.update({f"possible_{name}": values for name, values in found.items()})
    return features


def second_pass(
    table: CandidateTable, first: FeatureColumns, weights: Floats
) -> tuple[FeatureColumns, Floats]:
    """Add fallback points and coherence with the first pass's answers.

    Fills the table's spare rows. Also returns 0 for each row in use, and minus infinity for others.
    """
    said = table.of_mention
    own, weights = weights, weights * said("weight")
    chosen = anchors(table, weights, first["possible_within_150"]).ravel()
    spare = np.flatnonzero(table[Col.FALLBACK])
    used, source = spare[chosen >= 0], chosen[chosen >= 0]
    table.rows[used, : Col.POPULATION] = table.rows[source, : Col.POPULATION]
    for row, anchor in zip(used.tolist(), source.tolist(), strict=True):
        table.places[row] = table.places[anchor]
    fallback = table[Col.FALLBACK] > 0
    live = ~fallback
    live[used] = True
    certainty, hinted = np.zeros((2, len(live)))
    certainty[used], hinted[used] = weights[source], (first["near"] + first["related"])[source]
    size = np.log1p(table[Col.RADIUS] / 50)
    # A fallback point stands for a small place near its anchor, whatever the anchor is.
    table.rows[used, Col.SORT] = sorts.POINT

    likely = coherence(table, weights, np.flatnonzero(live * said("open")), False)
    whole = ~fallback & (table[Col.PART] == 0) & (table[Col.SORT] != sorts.POINT)
    written = whole & (table[Col.RESPELT] + table[Col.TRIMMED] + table[Col.CODE] == 0)
    countries = np.bincount(table.passage[table.owner], weights * first["country"])
    others = countries[table.passage[table.owner]] - table.total(weights * first["country"])
    worldly = others / (said("others") + 1)
    named = {name: values * ~fallback for name, values in likely.items()}

    def share(*relations: str) -> Floats:
        return sum(np.expm1(likely[name]) for name in relations) / (2 * said("others") + 2)

    in_country, in_state = share("same_country", "in_country"), share("same_state", "in_state")
    features = FeatureColumns(
        first,
        **{f"likely_{name}": values for name, values in named.items()},
        country_share=in_country * ~fallback,
        state_share=in_state * ~fallback,
        fame_country_share=first["text_fame"] * in_country,
        fame_state_share=first["text_fame"] * in_state,
        close_share=share("within_150"),
        size=size,
        fallback=fallback.astype(float),
        fallback_adjacent=table[Col.FALLBACK] == FALLBACKS,
        fallback_certainty=certainty,
        fallback_hinted=hinted,
        fallback_over_prior=table.top(table[Col.PRIOR] * whole) * fallback,
        fallback_over_size=table.top(first["population"] * whole) * fallback,
        fallback_over_whole=table.top(whole * 1.0) * fallback,
        fallback_over_written=table.top(written * 1.0) * fallback,
        fallback_size=size * fallback,
        fallback_state_share=in_state * fallback,
        fallback_country_share=in_country * fallback,
        fallback_over_state=table.top(in_state * whole) * fallback,
        fallback_over_country=table.top(in_country * whole) * fallback,
        fallback_unmarked=said("unmarked") * np.minimum(likely["in_state"], 1) * fallback,
        unmarked_in_state=said("unmarked") * named["in_state"],
        unmarked_in_country=said("unmarked") * named["in_country"],
        fallback_support=likely["within_150"] * fallback,
        fallback_closeness=likely["next_within_600"] * fallback,
        unheld_fallback=said("unheld") * likely["next_neighbouring"] * fallback,
        street_fallback=np.maximum(said("street"), said("water")) * fallback,
        worldly_population=worldly * first["population"],
        worldly_capital=worldly * first["capital"],
        worldly=worldly,
        text_first_answer=table.top(own),
        text_first_total=table.total(own),
        name_seen=np.log1p(table.top(table[Col.NAME_SEEN])),
        text_unlisted=table.wording[table.owner, -1],
        **{f"text_{name}": said(name) for name in MENTION_FEATURES},
    )
    return features, np.where(live, 0, -np.inf)
