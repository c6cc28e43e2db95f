"""Group a document's toponyms into referents: one sense for each name, unless the text says two."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from topolocate.models.gazetteer.lookup import Gazetteer, normalise
from topolocate.models.geo.geodesy import Floats
from topolocate.models.hybrid import locators
from topolocate.models.hybrid.candidates import (
    COUNTRY,
    COUNTY,
    STATE,
    TOWN,
    Candidates,
    Col,
    NameCandidates,
    distances_km,
    inside,
    place_rows,
    points,
)
from topolocate.models.hybrid.context_features import CONTEXT_FEATURES, context_of
from topolocate.models.hybrid.hints import hinted_places
from topolocate.models.hybrid.scan import Scanner
from topolocate.models.text.language import language_of
from topolocate.schemas.records import Document, Method, Place

#: Coherence is quadratic, so a long document is read in passages of about this many toponyms.
PASSAGE = 100
#: The unmarked text is searched this many characters to each side of a toponym, unless more than
#: ENOUGH names are marked in such a stretch: then probably all are.
REACH, ENOUGH = 1500, 2
_HOLDERS = 40  # how many senses of "Clark County" are tried in "Springfield, Clark County"

_ZIP = rf"(?:,? {locators.POSTCODE})?"
_JOIN = re.compile(
    rf"\.?{_ZIP}\s?(?:[,(/،，（]|,? ?(?:in|near) (?:\w+ern |the (?:\w+ ){{1,2}}of )?"
    rf"|-(?= ?[A-Z]{{2}}\b))?"
    r"\s{0,2}"
)
# "Salem (pronounced so) is a town in": the rest of the sentence says where.
_DEFINED = re.compile(
    r"(?: \([^\n]{0,200}?\))?(?:, [^.\n]{1,80},)? (?:is|was) (?:an?|the) [^.\n]{1,100}? (?:in|of) "
)
_SENTENCE_END = re.compile(r"[a-z)]{3}[.;!?]|\n| (?:from|than|like|near|with|between|after) ")
_LIST = re.compile(r"\.?,?\s(?:and|or|&)\s(?:the\s)?|,\s")
_FOLLOWER = re.compile(
    rf"{_ZIP}(?:,\s?|\s?\(|(?: ?[-/] ?| )(?=[A-Z]{{2,3}}\b))((?:[^\W\d_]+\.?\s?){{1,3}})"
)
_PARTICLE = re.compile(r"(?:Co\.?|[A-Z][a-z]{1,2}) [A-Z]")  # "Co. Clare", "La Paz": no codes
_SORT_CONTEXTS = sum(1 << CONTEXT_FEATURES.index(name) for name in ("town", "state", "county"))
_NONE = points("", [])
_key = lru_cache(maxsize=2**14)(normalise)


@dataclass(slots=True)
class Containment:
    """One name said to lie in another, as in "Paris, Texas", or in a postcode."""

    inner: str
    outer: str
    held: Floats  # for each candidate of the inner name, 1 if it lies in the outer
    holding: Floats  # for each candidate of the outer name, 1 if it holds one of the inner
    sure: bool  # not if the two may as well be items of a list


@dataclass(slots=True)
class Mention:
    index: int | None  # among the document's toponyms; None for a name that is only context
    start: int
    end: int
    name: str
    key: str
    context: int
    words: list[str]
    weight: float = 1.0  # the probability that it names a place at all
    table: NameCandidates = _NONE
    fixed: Method | None = None  # what leaves it only one candidate
    within: Containment | None = None
    around: Containment | None = None
    unheld: bool = False  # followed by a state or country that holds none of its candidates

    def fix(self, place: Place, method: Method) -> None:
        self.table, self.fixed = NameCandidates([place], place_rows([place])), method


@dataclass(slots=True)
class Referent:
    """The mentions of a passage that are taken to mean the same place."""

    first: Mention  # the one that sets the sense, which may be in another passage
    mentions: list[Mention] = field(default_factory=list)
    within: Containment | None = None
    around: Containment | None = None

    @property
    def words(self) -> list[str]:
        return [word for mention in self.mentions for word in mention.words]


@dataclass(slots=True)
class Passage:
    document: Document
    language: str
    referents: list[Referent]  # those of `order`, then any places that the user hinted at
    order: list[tuple[Mention, int]]  # each mention in reading order, and its referent


def _mention(text: str, index: int | None, start: int, end: int, weight: float = 1.0) -> Mention:
    name = text[start:end]
    key = _key(name)
    return Mention(index, start, end, name, key, *context_of(text, start, end, key), weight)


def _division(name: str, gazetteer: Gazetteer) -> bool:
    """Whether the name's most populous entry is a country or one of its states, or it is a code."""
    if len(name) < 4 and name.isupper() and gazetteer.coded(name):
        return True
    matches = gazetteer.exact(name)
    return bool(matches) and (matches[0].place.is_country or matches[0].place.is_admin1)


def _split(name: str, language: str, candidates: Candidates) -> re.Match[str] | None:
    """Where one span holds two names: "Paris, Texas", "paris tx"."""
    for gap in sorted(re.finditer(r",\s*|\s+\(?", name[:80]), key=lambda gap: "," not in gap[0]):
        head, tail = name[: gap.start()], name[gap.end() :].rstrip(")")
        if _division(tail, candidates.gazetteer):
            inner, outer = (
                candidates.of_all([head, tail], language)[head],
                candidates.of(tail, language),
            )
            whole = inner.rows[inner.rows[:, Col.PART] + inner.rows[:, Col.RESPELT] == 0]
            if "," in gap[0] or inside(whole, outer.rows[:_HOLDERS]).any():
                return gap
    return None


def _marked(document: Document, language: str, candidates: Candidates) -> Iterator[Mention]:
    """The toponyms, and any state or country that follows one without being marked."""
    text, toponyms, gazetteer = document.text, document.toponyms or (), candidates.gazetteer
    for index, toponym in enumerate(toponyms):
        start, end, name = toponym.start, toponym.end, toponym.text
        whole = name.isalpha() or toponym.pinned or gazetteer.lookup(name)
        if not whole and (gap := _split(name, language, candidates)):
            yield _mention(text, index, start, start + gap.start())
            yield _mention(text, None, start + gap.end(), end)
            continue
        mention = _mention(text, index, start, end)
        if toponym.pinned:
            mention.fix(toponym.pinned, "correction")
        yield mention
        limit = toponyms[index + 1].start if index + 1 < len(toponyms) else len(text)
        if follower := _FOLLOWER.match(text, end, max(limit, end)):
            for word in reversed(list(re.finditer(r"[^\s.]+", follower[1]))):
                name = follower[1][: word.end()]
                # "in", "or" and "me" are postal codes only in capitals.
                written = name[0].isupper() or len(name) > 4 or follower.end() == len(text)
                if _PARTICLE.match(follower[1]) and len(name) < 4:
                    break
                if written and _division(name, gazetteer):
                    dot = follower[1][word.end() : word.end() + 1] == "."
                    yield _mention(
                        text, None, follower.start(1), follower.start(1) + len(name) + dot
                    )
                    break


def _unmarked(
    text: str, marked: list[Mention], language: str, gazetteer: Gazetteer, scanner: Scanner
) -> Iterator[Mention]:
    keys = {mention.key for mention in marked}
    cased = not all(mention.name.islower() for mention in marked)
    first = reached = 0
    for at, mention in enumerate(marked):
        while marked[first].end < mention.start - REACH:
            first += 1
        nearby = marked[max(first, at - PASSAGE) : at + PASSAGE]
        crowded = len({m.key for m in nearby if m.start < mention.end + REACH}) > ENOUGH
        following = marked[at + 1].start if at + 1 < len(marked) else len(text)
        before = max(reached, mention.start - REACH), mention.start
        reached = mention.end if crowded else min(following, mention.end + REACH)
        for stretch in () if crowded else (before, (mention.end, reached)):
            for start, end, weight in scanner.names(text, stretch, language, gazetteer, cased):
                # Whoever marked two names has probably marked them all.
                found = _mention(text, None, start, end, weight ** min(len(keys), 2))
                found.context *= found.key not in keys
                yield found


def _link(inner: Mention, outer: Mention, listed: bool, among_towns: bool) -> Containment | None:
    holders = outer.table.rows[:_HOLDERS]
    if not len(holders) or holders[0, Col.DEMONYM]:
        return None
    coded = holders[:, Col.CODE] + holders[:, Col.ABBREVIATION] > 0
    likely = (holders[:, Col.PRIOR] > holders[0, Col.PRIOR] - 5) | coded
    major = likely & ((holders[:, Col.SORT] == COUNTRY) | (holders[:, Col.SORT] == STATE))
    pairs = inside(inner.table.rows, holders) & likely
    if inner.key == outer.key:
        pairs &= major
    if not pairs.any():
        inner.unheld = bool(major[0]) and not (listed or among_towns) and not holders[0, Col.CODE]
        return None
    sure = bool((pairs & major).any())
    if sure:
        pairs &= major
        # "Texas, Oklahoma" is rather two states than Texas County.
        best, holder = inner.table.rows[0], holders[pairs.any(axis=0).argmax()]
        if best[Col.SORT] <= STATE and inner.key != outer.key and not pairs[0].any():
            peers = listed or best[Col.SORT] >= holder[Col.SORT] or best[Col.DEMONYM]
            abbreviated = holder[Col.ABBREVIATION] and not best[Col.ABBREVIATION]
            sure = not peers or bool(abbreviated and holder[Col.SORT] == STATE)
        elif among_towns and holder[Col.OVERSHADOWED] and not pairs[0].any():
            sure = False  # "Lima, Athens, New York" are three cities
    holding = np.zeros(len(outer.table))
    holding[:_HOLDERS] = pairs.any(axis=0)
    return Containment(inner.name, outer.name, pairs.any(axis=1).astype(float), holding, sure)


def _is_city(mention: Mention | None) -> bool:
    """Whether one of its two likeliest places is a town of a hundred thousand."""
    rows = mention.table.rows[:2] if mention else _NONE.rows
    return bool(((rows[:, Col.SORT] == TOWN) & (rows[:, Col.POPULATION] >= 3)).any())


def _as_city(before: Mention, mention: Mention) -> None:
    """In a list of cities, a name that a great city shares with its state means the city."""
    places, rows = mention.table.places, mention.table.rows
    kept = np.flatnonzero(rows[:, Col.OVERSHADOWED] == 0)
    if len(kept) < len(rows) and not mention.fixed:
        mention.table = NameCandidates([places[row] for row in kept.tolist()], rows[kept])
        before.within = mention.around = None


def _join(text: str, mentions: list[Mention]) -> None:
    known: dict[tuple[int, int, bool, bool], tuple[Containment | None, bool]] = {}
    neighbours = zip([None, *mentions], mentions, mentions[1:], [*mentions[2:], None], strict=False)
    for before, inner, outer, after in neighbours:
        if inner.end <= outer.start and _JOIN.fullmatch(text, inner.end, outer.start):
            listed = bool(after and _LIST.fullmatch(text, outer.end, after.start))
            follows = bool(before and _LIST.fullmatch(text, before.end, inner.start))
            among_towns = (listed and _is_city(after)) or (follows and _is_city(before))
            pair = id(inner.table), id(outer.table), listed, among_towns
            if pair not in known:
                known[pair] = _link(inner, outer, listed, among_towns), inner.unheld
            inner.within, inner.unheld = known[pair]
            inner.unheld &= outer.weight > 0.8
            outer.around = inner.within
            if among_towns and _is_city(inner) and inner.within and not inner.within.sure:
                _as_city(inner, outer)
            if inner.within and inner.within.sure and inner.index is not None:
                outer.weight = 1.0


def _define(text: str, mentions: list[Mention]) -> None:
    """Link a name that a sentence defines to the first state, or else country, named there."""
    for at, inner in enumerate(mentions):
        if inner.index is None or inner.within or not (defined := _DEFINED.match(text, inner.end)):
            continue
        stop = _SENTENCE_END.search(text, defined.end(), defined.end() + 200)
        end = stop.end() if stop else defined.end() + 200
        holders = [
            outer
            for outer in mentions[at + 1 : at + 12]
            if defined.end() <= outer.start < end and outer.key != inner.key and len(outer.table)
            if outer.table.rows[0, Col.SORT] in (STATE, COUNTRY) and outer.weight > 0.3
        ]
        if holders:
            outer = max(holders, key=lambda outer: outer.table.rows[0, Col.SORT])
            inner.within = _link(inner, outer, False, False)


def _at_coordinates(mention: Mention, written: locators.Coordinates, gazetteer: Gazetteer) -> None:
    point, rows = points(mention.name, [written[:2]]), mention.table.rows
    km = distances_km(rows, point.rows)[:, 0]
    for row in np.flatnonzero(km < 50 + 2 * rows[:, Col.RADIUS]).tolist():
        place = mention.table.places[row]
        if rows[row, Col.SORT] > COUNTY:
            mention.fix(replace(place, lat=written.lat, lon=written.lon), "coordinates")
            return
        if km[row] < 50 or gazetteer.contains(place, written.lat, written.lon):
            mention.fix(place, "gazetteer")
            return
    if written.labelled:
        mention.fix(point.places[0], "coordinates")


def _locate(text: str, mentions: list[Mention], gazetteer: Gazetteer) -> None:
    """Use the coordinates and postcodes that stand beside names."""
    for before, mention in zip([None, *mentions], mentions, strict=False):
        if mention.fixed or not locators.has_digits(text, mention.start, mention.end):
            continue
        if written := locators.coordinates_after(text, mention.end):
            _at_coordinates(mention, written, gazetteer)
            if before and not before.fixed and (mention.around or before.unheld):
                _at_coordinates(before, written._replace(labelled=before.unheld), gazetteer)
        elif code := locators.postcode_beside(text, mention.start, mention.end):
            inner = before if before and mention.around else mention
            held = np.array([locators.fits_postcode(p, code) for p in inner.table.places], float)
            if inner.within and inner.within.sure:
                held *= inner.within.held
            if held.any() and not inner.unheld and not inner.fixed:
                outer = inner.within.outer if inner.within else code
                inner.within = Containment(inner.name, outer, held, held[:0], True)


def _senses(mentions: list[Mention]) -> list[Mention]:
    """For each mention, the one that sets its sense: itself, the last that did, or the first."""

    def marked(mention: Mention) -> bool:
        within, around = mention.within, mention.around
        stated = (
            mention.fixed or mention.unheld or (within and within.sure) or (around and around.sure)
        )
        return bool(stated or mention.context & _SORT_CONTEXTS)

    def agree(a: Mention, b: Mention) -> bool:
        if a.table is not b.table and a.table.places != b.table.places:
            return False
        if a.unheld != b.unheld and any(m.within and m.within.sure for m in (a, b)):
            return False
        possible = np.ones(len(a.table))
        for mention in () if a.fixed else (a, b):
            if mention.within and mention.within.sure:
                possible *= mention.within.held
            if mention.around and mention.around.sure:
                possible *= mention.around.holding
        sorts = a.context & _SORT_CONTEXTS, b.context & _SORT_CONTEXTS
        same_sort = not all(sorts) or bool(sorts[0] & sorts[1])
        return same_sort and (bool(possible.any()) or not len(possible))

    # A correction holds for its own mention only.
    keys = [(mention.key, mention.fixed == "correction") for mention in mentions]
    stating = list(map(marked, mentions))
    current: dict[tuple[str, bool], Mention] = {}
    for at in sorted(
        range(len(keys)), key=lambda at: (not stating[at], mentions[at].index is None)
    ):
        current.setdefault(keys[at], mentions[at])
    senses = []
    for mention, key, states in zip(mentions, keys, stating, strict=True):
        sense = current[key]
        if sense is not mention and states:
            if not agree(mention, sense):
                sense = current[key] = mention
            else:
                sense.within = _surer(sense.within, mention.within)
                sense.around = _surer(sense.around, mention.around)
        senses.append(sense)
    return senses


def _surer(kept: Containment | None, other: Containment | None) -> Containment | None:
    return other if other and (not kept or other.sure > kept.sure) else kept


def _passages(document: Document, language: str, mentions: list[Mention]) -> Iterator[Passage]:
    pairs = list(zip(mentions, _senses(mentions), strict=True))
    count, hinted = -(-len(pairs) // PASSAGE), []
    for place, weight in hinted_places(document):
        hinted.append(Mention(None, 0, 0, place.name, "\n" + place.id, 0, [""], weight))
        hinted[-1].fix(place, "context")
    for part in range(count):
        passage = Passage(document, language, [], [])
        numbers: dict[int, int] = {}
        for mention, sense in pairs[part * len(pairs) // count : (part + 1) * len(pairs) // count]:
            number = numbers.setdefault(id(sense), len(numbers))
            if number == len(passage.referents):
                passage.referents.append(Referent(sense, [], sense.within, sense.around))
            referent = passage.referents[number]
            referent.mentions.append(mention)
            if mention.table is sense.table and (mention.within or mention.around):
                referent.within = _surer(referent.within, mention.within)
                referent.around = _surer(referent.around, mention.around)
            passage.order.append((mention, number))
        passage.referents += [Referent(mention, [mention]) for mention in hinted]
        yield passage


def read(
    documents: Sequence[Document], candidates: Candidates, scanner: Scanner | None = None
) -> list[list[Passage]]:
    """Each document's passages. Without a scanner the unmarked text is not searched."""
    gazetteer, found = candidates.gazetteer, []
    unfixed: dict[str, list[Mention]] = defaultdict(list)
    for document in documents:
        language = language_of(document) if document.toponyms else ""
        mentions = list(_marked(document, language, candidates))
        # Toponyms that say how they are mentioned come from the recogniser, which read it all.
        if scanner and not all(toponym.mention for toponym in document.toponyms or ()):
            more = _unmarked(document.text, mentions, language, gazetteer, scanner)
            mentions = sorted([*mentions, *more], key=lambda mention: mention.start)
        unfixed[language] += [mention for mention in mentions if not mention.fixed]
        found.append((document, language, mentions))
    for language, mentions in unfixed.items():
        tables = candidates.of_all([mention.name for mention in mentions], language)
        for mention in mentions:
            mention.table = tables[mention.name]
    passages = []
    for document, language, mentions in found:
        _join(document.text, mentions)
        _define(document.text, mentions)
        _locate(document.text, mentions, gazetteer)
        # Capitals that follow a name and do not hold it are no code: "London, BT said".
        mentions = [
            m
            for m in mentions
            if m.index is not None or m.around or (len(m.table) and not m.table.rows[0, Col.CODE])
        ]
        passages.append(list(_passages(document, language, mentions)))
    return passages
