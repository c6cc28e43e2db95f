"""The likeliest candidates of every referent of a batch, in one table.

A referent is the mentions of a passage that are taken to mean the same place.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from topolocate.models.gazetteer.index import RESPELT
from topolocate.models.geo.geodesy import NEAR_KM
from topolocate.models.hybrid.candidates import CELL, ENTRY, NEAR_PART, NOWHERE, name_features
from topolocate.models.hybrid.hints import HINTS, agreement, are_within
from topolocate.models.hybrid.lexicon import Lexicon
from topolocate.models.hybrid.links import LINK_FEATURES, Links, link
from topolocate.models.hybrid.mentions import CONTEXT
from topolocate.models.hybrid.places import (
    COUNTY,
    GEOMETRY,
    STATE,
    bare_columns,
    bare_point,
    km_between,
)
from topolocate.models.hybrid.ranker import linear
from topolocate.models.hybrid.reading import BatchReading
from topolocate.models.hybrid.rows import Array, Arrays, Ints, Runs, highest, matching, pairs
from topolocate.models.hybrid.senses import senses
from topolocate.schemas.records import Region

#: A network's regions for each toponym of a document, by its position there.
Regions = Sequence[Sequence[Region]]

BEST_KNOWN, BEST_PLACED = 6, 5  # how many of a name's candidates go on, by each measure
_NETWORK_CELLS = 2
_BRIEF = 200  # characters


@dataclass
class CandidateTable:
    reading: BatchReading
    rows: Runs  # a run for each referent. Every column that is not in RAW is a feature
    referents: Arrays  # `passage`, `document`, `sense`, `name`, `key`, `weight`, `open` and so on
    referent: Ints  # of each mention
    wording: Array  # (referents, SIDES, CLASSES), from the lexicon

    def of_referent(self, name: str) -> Array:
        """For each row."""
        return self.referents[name][self.rows.owner]

    def pairs(self, rows: Ints, others: Ints) -> Iterator[tuple[Ints, Ints]]:
        return pairs(self.of_referent("passage"), self.of_referent("key"), rows, others)


def described(reading: BatchReading) -> Runs:
    """The reading's candidates, with the features that depend on the name alone."""
    rows, names = reading.candidates, [name for name, _ in reading.names]
    english = np.array([language == "en" for _, language in reading.names])
    return Runs(rows.columns | name_features(rows, names, reading.keys, english), rows.owner)


def _referents(reading: BatchReading, rows: Runs, links: Links, sense: Ints) -> tuple[Arrays, Ints]:
    mentions, count = reading.mentions, len(sense)
    found, referent = np.unique(mentions["passage"] * count + sense, return_inverse=True)
    passage, first = np.divmod(found, count)
    name, document = mentions["name"][first], mentions["document"][first]

    def any_of(values: Array) -> Array:
        return highest(referent, values, len(found))

    linked = links.candidates
    holds = highest(linked["mention"], linked["holds"] + linked["holds_minor"], count)
    # Capitals that follow a name and do not hold it are no code: "London, BT said".
    best = rows.best(np.where(rows["role"] == ENTRY, rows["prior"], -1e9))
    stray = rows["code"][best][mentions["name"]] & (mentions["toponym"] == CONTEXT)
    weight = any_of(np.where(holds > 0.4, 1, mentions["weight"] * ~stray))
    marked = any_of(mentions["toponym"] != CONTEXT) > 0
    named = weight * (mentions["end"][first] > 0)
    others = np.bincount(passage, named)[passage] - named
    lengths = np.array([len(own.text) for own in reading.documents])
    texts = [text for text, _ in reading.names]
    return Arrays(
        passage=passage,
        document=document,
        sense=first,
        name=name,
        weight=weight,
        open=marked & ~np.isin(name, list(reading.fixed)),
        others=others,
        unmarked=np.bincount(passage, named * ~marked)[passage] / (others + 0.5),
        mentions=np.log(np.bincount(referent)),
        brief=np.exp(-lengths / _BRIEF)[document],
        opening=any_of(mentions["start"] < 3),
        dotted=np.array(["." in text for text in texts])[name],
        lower_case=np.array([text.islower() for text in texts])[name],
        no_language=np.array([not language for _, language in reading.names])[name],
        hinted=np.array([bool(own.near or own.related) for own in reading.documents])[document],
        within=np.array([bool(own.within) for own in reading.documents])[document],
        join=any_of(links.mentions["join"]),
        joined=any_of(np.roll(links.mentions["join"], 1)),
        listed=any_of(links.mentions["listed"]),
        unheld=highest(sense, links.mentions["unheld"], count)[first],
    ), referent


def _linked(table: CandidateTable, candidate: Ints, links: Links, sense: Ints) -> Arrays:
    """For each row, the strongest link of any mention of its sense, in any passage."""
    found, count = links.candidates, len(table.reading.candidates)
    keys = table.of_referent("sense") * count + candidate
    order = np.argsort(keys, kind="stable")
    which, at = matching(sense[found["mention"]] * count + found["candidate"], keys[order])
    return Arrays({n: highest(order[at], found[n][which], len(keys)) for n in LINK_FEATURES})


def _apply_hints(table: CandidateTable) -> Array:
    """Add HINTS to the rows. Returns which of them `within` allows."""
    rows, reading = table.rows, table.reading
    hints, usable = np.zeros((len(HINTS), len(rows)), np.float32), np.ones(len(rows), bool)
    bounds = np.searchsorted(table.of_referent("document"), np.arange(len(reading.documents) + 1))
    for document, start, end in zip(reading.documents, bounds, bounds[1:], strict=False):
        if end > start and (document.near or document.related or document.within):
            own = Arrays({name: rows[name][start:end] for name in GEOMETRY})
            hints[:, start:end] = agreement(document, own, reading.gazetteer)
            if document.within:
                usable[start:end] = are_within(document.within, own, reading.gazetteer)
    rows.columns.update(zip(HINTS, hints * (rows["role"] != NOWHERE), strict=True))
    corrected = [name for name, method in reading.fixed.items() if method == "correction"]
    usable |= np.isin(table.of_referent("name"), corrected)
    # A name that is known, and only outside the area, gets no estimate.
    listed = (rows["role"] == ENTRY) & (rows["variant"] < RESPELT)
    outside = rows.top(listed) & ~rows.top(listed & usable)
    table.referents["open"] &= ~outside[rows.starts]
    return (usable & ~outside) | (rows["role"] == NOWHERE)


def _cells(table: CandidateTable, regions: Sequence[Regions | None]) -> tuple[Arrays, Ints]:
    """The network's cells for each referent, likeliest first, and whose each is."""
    mentions, found = table.reading.mentions, []
    columns = mentions["document"].tolist(), mentions["toponym"].tolist(), table.referent.tolist()
    for document, toponym, referent in zip(*columns, strict=True):
        if toponym != CONTEXT and (own := regions[document]) and table.referents["open"][referent]:
            found += [(referent, -cell.probability, cell.lat, cell.lon) for cell in own[toponym]]
    found.sort()
    owner = np.array([cell[0] for cell in found], np.intp)
    places = [bare_point("", lat, lon) for *_, lat, lon in found]
    cells = bare_columns(table.reading.gazetteer, places, table.reading.bare)
    marked = np.bincount(table.referent, mentions["toponym"] != CONTEXT)
    cells["probability"] = -np.array([cell[1] for cell in found]) / marked[owner]
    return cells, owner


def _network_features(rows: Runs, cells: Arrays, owner: Ints) -> Arrays:
    i, j = matching(rows.owner, owner)
    km, share = km_between(rows.columns, i, cells, j), cells["probability"][j]
    reach = {"network": NEAR_KM, "network_close": 40}
    return Arrays(
        {n: np.sqrt(np.bincount(i, (km < most) * share, len(rows))) for n, most in reach.items()}
    )


def _shortlist(table: CandidateTable, usable: Array) -> Ints:
    """Each name's best known candidates, and the best of those that anything else speaks for."""
    rows, always = table.rows, table.rows["role"] == NOWHERE
    prior = np.where(usable & ~always, rows["prior"], -np.inf)
    known = rows.ranks(prior) < BEST_KNOWN
    rest = np.flatnonzero(usable & ~known & ~always)
    stated = rows["inside"] + rows["holds"] + rows["inside_minor"] + rows["holds_minor"]
    weights = rows.softmax(np.where(usable, rows["prior"] + 8 * stated, -np.inf))
    weights *= table.of_referent("weight") * ~always
    support = 4 * stated + rows["inside_doubtful"] + rows["inside_loosely"] + rows["network"]
    support = support + rows["near"] + rows["related"] + rows["related_state"]
    admin1, sort = rows["admin1"], rows["sort"]
    for i, j in table.pairs(rest, np.flatnonzero((weights > 0.01) & (sort >= STATE))):
        km = km_between(rows.columns, i, rows.columns, j)
        close = ((km < 10) * 1.0 + (km < 50) + (km < 200)) * (sort[j] >= COUNTY)
        related = close + ((admin1[i] == admin1[j]) & (admin1[j] != 0))
        support[i[0] : i[-1] + 1] += np.bincount(i - i[0], related * weights[j])
    placed = rows.ranks(np.where(known, -np.inf, prior + 3 * np.log1p(10 * support))) < BEST_PLACED
    placed &= (support > 0.02) | (rows["role"] != NEAR_PART)
    theirs = rows["own"] | (rows["uses"] > 0)
    theirs &= rows.ranks(np.where(theirs, prior + support, -np.inf)) < BEST_KNOWN
    return np.flatnonzero(usable & (always | known | placed | theirs))


def lay_out(
    reading: BatchReading,
    prior: Mapping[str, float],
    lexicon: Lexicon,
    regions: Sequence[Regions | None] | None = None,
) -> CandidateTable:
    """`regions` has a network's for each document."""
    named = described(reading)
    named.columns["prior"] = np.log(named.softmax(linear(named.columns, prior)) + 1e-12)
    wording, numbers = lexicon.scores(reading.words), dict[str, int]()
    keys = np.array([numbers.setdefault(key, len(numbers)) for key in reading.keys])
    links = link(reading, named, lexicon.strengths(reading.gaps))
    sense = senses(reading, named, links, wording, keys[reading.mentions["name"]])
    referents, referent = _referents(reading, named, links, sense)
    referents["key"] = keys[referents["name"]]
    pooled = np.zeros((len(referents["name"]), *wording.shape[1:]), np.float32)
    np.add.at(pooled, referent, wording)
    pooled /= np.bincount(referent)[:, None, None] ** np.array([0.6, 0.6, 1])[:, None]

    # Only the columns that the shortlist needs are copied for all candidates.
    owner, candidate = named.of(referents["name"])
    needed = (*GEOMETRY, "role", "variant", "prior", "own", "uses")
    rows = Runs({name: named[name][candidate] for name in needed}, owner)
    table = CandidateTable(reading, rows, referents, referent, pooled)
    rows.columns.update(_linked(table, candidate, links, sense))
    usable = _apply_hints(table)
    # In a list of cities, a name that a great city shares with its state means the city.
    listed = highest(referent, links.mentions["among_cities"], len(rows.starts))[owner] > 0
    usable &= ~(listed & (named["city_namesake"][candidate] > 0.5))
    # In a long text, "Paris" stays in Texas through passages that do not name Texas again.
    afar = (reading.mentions["passage"][referents["sense"]] != referents["passage"])[owner]
    held = (rows["inside"] > 0.4) & usable
    usable &= ~(afar & rows.top(held) & ~held & (rows["role"] == ENTRY))
    rows.columns["prior"] = np.log(rows.softmax(np.where(usable, rows["prior"], -np.inf)) + 1e-12)
    cells, whose = _cells(table, regions) if regions else (Arrays(), owner[:0])
    rows.columns.update(dict.fromkeys(("network", "network_close"), np.zeros(len(rows), bool)))
    if len(whose):
        rows.columns.update(_network_features(rows, cells, whose))
    kept = _shortlist(table, usable)
    table.rows = Runs(named.columns.take(candidate[kept]) | rows.columns.take(kept), owner[kept])
    if len(whose):
        best = np.arange(len(whose)) - np.searchsorted(whose, whose) < _NETWORK_CELLS
        # A cell says that the place is absent, and so starts from the features of that.
        absent = table.rows.best(table.rows["role"] == NOWHERE)[whose[best]]
        added = table.rows.columns.take(absent)
        added.update({name: cells[name][best] for name in GEOMETRY})
        added["role"] = np.full(best.sum(), CELL, np.int8)
        table.rows = table.rows.joined(added, whose[best])
        table.rows.columns.update(_network_features(table.rows, cells, whose))
    return table
