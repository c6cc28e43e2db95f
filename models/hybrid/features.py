"""The features of each pass of the ranker. Each function adds columns to a table."""

import numpy as np

from topolocate.models.gazetteer.index import RESPELT
from topolocate.models.hybrid.candidates import ADJACENT, CENTRAL, ENTRY, NAMESAKE, NOWHERE, ROLES
from topolocate.models.hybrid.coherence import RELATIONS, Adjacency, anchors, coherence
from topolocate.models.hybrid.hints import HINTS
from topolocate.models.hybrid.lexicon import SIDES, classes_of
from topolocate.models.hybrid.places import GEOMETRY, POINT
from topolocate.models.hybrid.rows import Array, Arrays
from topolocate.models.hybrid.table import CandidateTable

#: Not a weight but a promise: what the user has given wins, by these log-odds, if the text allows.
PREFERENCE = 25.0
#: In the trees, more of these never counts against a candidate.
MONOTONE = frozenset(
    ["population", "population_lead", "prominence", "prominence_lead", "seat", "prior", "first"]
    + ["spoken", "official", "homeland", "in_language", "inside", "inside_minor", "holds"]
    + ["remembered", "remembered_share", "remembered_near", "alike", "network", "network_close"]
    + [*HINTS, "country_share", "state_share", "close_share", *(f"wording_{s}" for s in SIDES)]
    + [
        f"{when}_{where}{name}"
        for when in ("possible", "likely")
        for where in ("", "next_", "then_")
        for name in (*RELATIONS, "proximity")
    ]
)
#: What is known of a referent. It is the same for all its rows, so only trees can use it.
_OF_TEXT = (
    *("others", "unmarked", "mentions", "brief", "opening", "dotted", "lower_case", "no_language"),
    *("hinted", "within", "join", "joined", "listed", "unheld"),
)


def _preference(table: CandidateTable, allowed: Array, binding: bool) -> Array:
    rows = table.rows
    fixed = np.isin(table.of_referent("name"), list(table.reading.fixed)) & (rows["role"] == ENTRY)
    close = (rows["variant"] < RESPELT) | (~rows["text_known"] & (rows["dissimilarity"] < 0.2))
    given = 1.0 * (rows["own"] & close & ~rows["other_kind"])
    if binding:
        given = np.maximum(given, rows["uses"] / rows["name_uses"].clip(1))
    return (PREFERENCE * np.maximum(given * allowed, 2 * fixed)).astype(np.float32)


def add_local(table: CandidateTable, binding: bool) -> None:
    """What the words beside a name say. With `binding`, a remembered place is the user's own."""
    rows, said = table.rows, table.of_referent
    entry, population, prominence = rows["role"] == ENTRY, rows["population"], rows["prominence"]
    absent, town, major = ~entry, rows["town"], rows["country"] | rows["state"]
    # What the text states outranks what the user expects: "Paris, France" is never in Texas.
    stated = (rows["inside"] + rows["holds"] > 0.4) & entry
    held = entry & (rows["inside"] + rows["inside_minor"] + rows["inside_doubtful"] > 0)
    allowed = entry & (stated >= rows.top(stated))
    # How far the other names are those of famous cities, which a text may list from anywhere.
    famous = np.exp(rows["prior"]) * entry * town * (prominence - 3).clip(0, 1) * said("weight")
    passage, others = said("passage"), said("others")
    fame = (np.bincount(passage, famous)[passage] - rows.total(famous)) / (others + 0.5)
    kind = np.where(entry, classes_of(rows.columns), -1)
    wording = table.wording[rows.owner, :, kind].T
    known = (population + prominence) * entry
    # The words say that it lies in the next place, and none of its entries does.
    stray = said("join") * ~rows.top(held) * (1 - said("listed"))
    rows.columns.update(
        {name: rows[name] * allowed for name in HINTS},
        **{f"wording_{side}": own * entry for side, own in zip(SIDES, wording, strict=True)},
        **{f"absent_{side}": own * absent for side, own in zip(SIDES, wording, strict=True)},
        preference=_preference(table, allowed, binding),
        contradicted=entry & ~allowed,
        absent_unheld=absent * said("unheld"),
        absent_others=absent * np.log1p(others),
        absent_brief=absent * said("brief"),
        absent_inside=absent * rows["inside"],
        text_fame=fame,
        fame_town=fame * town * prominence * entry,
        lone_known=known * (others == 0),
        brief_known=known * said("brief"),
        opening_known=known * town * said("opening") * rows["text_capitals"],
        unmarked_known=known * said("unmarked").clip(0, 1),
        listed_town=town * entry * said("listed") * prominence,
        brief_country=said("brief") * rows["country"] * entry,
        prior_share=np.exp(rows["prior"]) * entry,
        lone_prior_share=np.exp(rows["prior"]) * entry * (others == 0),
        country_prior_share=np.exp(rows["prior"]) * entry * rows["country"],
        absent_joined=absent * stray,
        absent_joined_site=absent * stray * rows.top(rows["site"] & entry),
        absent_joined_known=absent * stray * rows.top(known),
        site_others=rows["site"] * entry * (others > 0),
        airport_code=rows["site"] & rows["abbreviation_in_capitals"] & entry,
        lone_country=rows["country"] * entry * (others == 0),
        dotted_major=major * entry * said("dotted"),
        lone_code=(rows["abbreviation"] | rows["code"]) & rows["state"] & ~stated,
        bare_city_namesake=rows["city_namesake"] * ~stated,
        fame_city_namesake=rows["city_namesake"] * fame.clip(0, 1),
        listed_city_namesake=rows["city_namesake"]
        * np.maximum(said("listed"), rows["holds_doubtful"]),
        brief_city_namesake=rows["city_namesake"] * ~stated * said("brief"),
        within=entry * said("within") * ~rows["respelt"],
        cell=rows["role"] == ROLES.index("cell"),
        similar=rows["role"] == ROLES.index("similar"),
    )


def _as_context(table: CandidateTable, probabilities: Array) -> Array:
    return probabilities * (table.rows["role"] != NOWHERE) * table.of_referent("weight")


def add_possible(table: CandidateTable, adjacency: Adjacency, probabilities: Array) -> None:
    """Coherence with what the other names might be."""
    wanted = np.flatnonzero(table.rows["role"] != NOWHERE)
    found = coherence(table, adjacency, _as_context(table, probabilities), wanted, True)
    table.rows.columns.update({f"possible_{name}": values for name, values in found.items()})


def _add_estimates(table: CandidateTable, adjacency: Adjacency, probabilities: Array) -> None:
    """Rows for a small place near another name's answer, or near an entry of its own name."""
    rows, weights = table.rows, _as_context(table, probabilities)
    entry = rows["role"] == ENTRY
    own = rows.best(probabilities * entry)
    own = np.where(entry[own] & table.referents["open"], own, -1)
    chosen = np.vstack([anchors(table, adjacency, weights, rows["possible_within_150"]), own])
    number, owner = np.nonzero(chosen >= 0)
    source = chosen[number, owner]
    absent = np.log(rows.total(probabilities * ~entry) + 1e-6)
    rows.columns.update(first=np.log(probabilities + 1e-6), context=weights, text_absent=absent)
    mine = [name for name in rows.columns if name.startswith(("text_", "absent_"))]
    added = Arrays(
        {name: rows[name][source] for name in GEOMETRY},
        **{name: rows[name][rows.best(rows["role"] == NOWHERE)[owner]] for name in mine},
        role=np.array([CENTRAL, ADJACENT, NAMESAKE], np.int8)[number],
        anchor_certainty=weights[source],
        anchor_population=rows["population"][source],
        anchor_hinted=(rows["near"] + rows["related"])[source],
    )
    added.update(sort=np.full(len(owner), POINT, np.int8), first=added["text_absent"])
    table.rows = rows.joined(added, owner)


def add_likely(table: CandidateTable, adjacency: Adjacency, probabilities: Array) -> None:
    """Rows for estimates, and coherence with the first pass's answers."""
    _add_estimates(table, adjacency, probabilities)
    rows, said = table.rows, table.of_referent
    role, weights, others = rows["role"], rows.columns.pop("context"), said("others")
    entry, estimate = role == ENTRY, (role != ENTRY) & (role != NOWHERE)
    wanted = np.flatnonzero((role != NOWHERE) & said("open"))
    likely = coherence(table, adjacency, weights, wanted, False)

    def share(*relations: str) -> Array:
        return sum(np.expm1(likely[name]) for name in relations) / (2 * others + 2)

    in_country, in_state = share("same_country", "in_country"), share("same_state", "in_state")
    passage, countries = said("passage"), weights * rows["country"]
    worldly = (np.bincount(passage, countries)[passage] - rows.total(countries)) / (others + 1)
    # How closely the passage's places lie together, and what the name's best entry has.
    best = rows.best(np.where(entry, rows["first"], -99))[rows.owner]
    leading = {"population": rows["population"] + rows["prominence"], "state_share": in_state}
    leading |= {"country_share": in_country, "proximity": likely["proximity"]}
    leading |= {name: rows[name] for name in ("dissimilarity", "site", "added")}
    close, unmarked = share("within_150"), said("unmarked").clip(0, 1)
    rows.columns.update(
        {f"likely_{name}": values * entry for name, values in likely.items()},
        **{f"absent_over_{n}": (v * entry)[best] * ~entry for n, v in leading.items()},
        **{name: role == ROLES.index(name) for name in ("central", "adjacent", "namesake")},
        **{f"text_{name}": said(name) for name in _OF_TEXT},
        country_share=in_country * entry,
        state_share=in_state * entry,
        close_share=close * entry,
        fame_country_share=rows["text_fame"] * in_country * entry,
        unmarked_in_state=unmarked * likely["in_state"] * entry,
        unmarked_in_country=unmarked * likely["in_country"] * entry,
        worldly_population=worldly * rows["population"] * entry,
        worldly_capital=worldly * rows["capital"] * entry,
        estimate_size=np.log1p(rows["radius"] / 20) * estimate,
        estimate_state_share=in_state * estimate,
        estimate_country_share=in_country * estimate,
        estimate_close_share=close * estimate,
        estimate_very_close_share=share("within_30") * estimate,
        estimate_next=likely["next_within_150"] * estimate,
        estimate_unheld=said("unheld") * likely["next_neighbouring"] * estimate,
        text_worldly=worldly,
        text_closeness=rows.top(close * (role == CENTRAL)),
        text_remembers=rows.top(rows["wide_density"] > 0),
        text_other=table.wording[:, :, -1].sum(axis=1)[rows.owner],
    )
