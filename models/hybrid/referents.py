"""Group a document's toponyms into referents: one sense for each name, unless the text says two."""

import re
from dataclasses import dataclass, field

import numpy as np

from topolocate.models.gazetteer.lookup import normalise
from topolocate.models.geo.geodesy import Floats
from topolocate.models.hybrid.candidates import (
    COUNTRY,
    STATE,
    Candidates,
    Col,
    NameCandidates,
    inside,
)
from topolocate.models.hybrid.context_features import CONTEXT_FEATURES, context_of
from topolocate.schemas.records import Document

#: Coherence is quadratic, so a long document is read in passages of about this many toponyms.
PASSAGE = 100
_HOLDERS = 6  # how many senses of "Texas" are tried in "Paris, Texas"

_JOIN = re.compile(r"\.?\s?(?:[,(/]|,? ?(?:in|near) (?:\w+ern |the (?:\w+ ){1,2}of )?)?\s{0,2}")
_LIST = re.compile(r"\.?,?\s(?:and|or|&)\s(?:the\s)?|,\s")
_FOLLOWER = re.compile(r"(?:,\s?|\s?\()((?:[^\W\d_]+\.?\s?){1,3})")
_SORT_CONTEXTS = sum(1 << CONTEXT_FEATURES.index(cue) for cue in ("town", "state", "county"))


@dataclass(slots=True)
class Containment:
    """One name said to lie in another, as in "Paris, Texas"."""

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
    table: NameCandidates
    context: int = 0
    within: Containment | None = None
    around: Containment | None = None
    orphan: bool = False  # followed by a state or country that holds none of its candidates


@dataclass(slots=True)
class Referent:
    """The mentions of a passage that are taken to mean the same place."""

    mentions: list[Mention] = field(default_factory=list)
    within: Containment | None = None
    around: Containment | None = None

    @property
    def first(self) -> Mention:
        return self.mentions[0]


@dataclass(slots=True)
class Passage:
    document: Document
    referents: list[Referent]
    order: list[tuple[Mention, int]]  # each mention in reading order, and its referent


def _division(name: str, candidates: Candidates) -> bool:
    """Whether the name's most populous entry is a country or one of its states."""
    matches = candidates.gazetteer.exact(name)
    return bool(matches) and matches[0].place.feature.startswith(("PCL", "ADM1"))


def _mentions(document: Document, candidates: Candidates) -> list[Mention]:
    """The toponyms, and any state or country that follows one without being marked."""

    def mention(index: int | None, start: int, end: int) -> Mention:
        name = text[start:end]
        key = normalise(name)
        context = context_of(text, start, end, key)
        return Mention(index, start, end, name, key, candidates.of(name), context)

    text, toponyms = document.text, document.toponyms or ()
    mentions = []
    for index, toponym in enumerate(toponyms):
        start, end = toponym.start, toponym.end
        # One span may hold both names: "Paris, Texas", "paris tx".
        if not candidates.gazetteer.lookup(toponym.text):
            gaps = list(re.finditer(r",\s*|\s+\(?", toponym.text[:80]))
            for gap in sorted(gaps, key=lambda gap: "," not in gap[0]):
                head, tail = toponym.text[: gap.start()], toponym.text[gap.end() :]
                if _division(tail, candidates) and (
                    "," in gap[0] or _holds(candidates.of(tail), candidates.of(head))
                ):
                    mentions.append(mention(index, start, start + gap.start()))
                    mentions.append(mention(None, start + gap.end(), end))
                    break
            else:
                mentions.append(mention(index, start, end))
            continue
        mentions.append(mention(index, start, end))
        limit = toponyms[index + 1].start if index + 1 < len(toponyms) else len(text)
        if follower := _FOLLOWER.match(text, end, max(limit, end)):
            for word in reversed(list(re.finditer(r"\S+", follower[1]))):
                name = follower[1][: word.end()]
                # "in", "or" and "me" are postal codes only in capitals.
                written = name[0].isupper() or len(name) > 4 or follower.end() == len(text)
                if written and _division(name, candidates):
                    at = follower.start(1)
                    mentions.append(mention(None, at, at + len(name)))
                    break
    return mentions


def _holds(outer: NameCandidates, inner: NameCandidates) -> bool:
    named = inner.rows[inner.rows[:, Col.PART] == 0]
    return bool(inside(named, outer.rows[:_HOLDERS]).any())


def _link(inner: Mention, outer: Mention, listed: bool) -> Containment | None:
    holders = outer.table.rows[:_HOLDERS]
    if not len(holders) or holders[0, Col.DEMONYM]:
        return None
    likely = holders[:, Col.PRIOR] > holders[0, Col.PRIOR] - 5
    major = likely & ((holders[:, Col.SORT] == COUNTRY) | (holders[:, Col.SORT] == STATE))
    pairs = inside(inner.table.rows, holders) & likely
    if inner.key == outer.key:
        pairs &= major
    if not pairs.any():
        inner.orphan = bool(major[0]) and not listed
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
    holding = np.zeros(len(outer.table))
    holding[:_HOLDERS] = pairs.any(axis=0)
    return Containment(inner.name, outer.name, pairs.any(axis=1).astype(float), holding, sure)


def _join(text: str, mentions: list[Mention]) -> None:
    known: dict[tuple[str, str, bool], tuple[Containment | None, bool]] = {}
    for inner, outer, after in zip(mentions, mentions[1:], [*mentions[2:], None], strict=False):
        if inner.end <= outer.start and _JOIN.fullmatch(text, inner.end, outer.start):
            listed = bool(after and _LIST.fullmatch(text, outer.end, after.start))
            pair = inner.name, outer.name, listed
            if pair not in known:
                known[pair] = _link(inner, outer, listed), inner.orphan
            inner.within, inner.orphan = known[pair]
            outer.around = inner.within


def _senses(mentions: list[Mention]) -> list[Mention]:
    """For each mention, the one that sets its sense: itself, the last that did, or the first."""

    def marked(mention: Mention) -> bool:
        links = (mention.within, mention.around)
        return any(link and link.sure for link in links) or bool(mention.context & _SORT_CONTEXTS)

    def agree(a: Mention, b: Mention) -> bool:
        if a.table is not b.table and len(a.table) != len(b.table):
            return False
        possible = np.ones(len(a.table))
        for mention in (a, b):
            if mention.within and mention.within.sure:
                possible *= mention.within.held
            if mention.around and mention.around.sure:
                possible *= mention.around.holding
        context = a.context & _SORT_CONTEXTS, b.context & _SORT_CONTEXTS
        same_sort = not all(context) or bool(context[0] & context[1])
        return same_sort and (bool(possible.any()) or not len(possible))

    current: dict[str, Mention] = {}
    for mention in sorted(mentions, key=lambda mention: not marked(mention)):
        current.setdefault(mention.key, mention)
    senses = []
    for mention in mentions:
        sense = current[mention.key]
        if sense is not mention and marked(mention):
            if not agree(mention, sense):
                sense = current[mention.key] = mention
            else:
                sense.within = _surer(sense.within, mention.within)
                sense.around = _surer(sense.around, mention.around)
        senses.append(sense)
    return senses


def _surer(kept: Containment | None, other: Containment | None) -> Containment | None:
    return other if other and (not kept or other.sure > kept.sure) else kept


def read(document: Document, candidates: Candidates) -> list[Passage]:
    mentions = _mentions(document, candidates)
    _join(document.text, mentions)
    pairs = list(zip(mentions, _senses(mentions), strict=True))
    count = -(-len(pairs) // PASSAGE)
    passages = []
    for part in range(count):
        passage = Passage(document, [], [])
        numbers: dict[int, int] = {}
        for mention, sense in pairs[part * len(pairs) // count : (part + 1) * len(pairs) // count]:
            number = numbers.setdefault(id(sense), len(numbers))
            if number == len(passage.referents):
                passage.referents.append(Referent([], sense.within, sense.around))
            referent = passage.referents[number]
            referent.mentions.append(mention)
            referent.within = _surer(referent.within, mention.within)
            referent.around = _surer(referent.around, mention.around)
            passage.order.append((mention, number))
        passages.append(passage)
    return passages
