"""What is known about each proposed span: from the NER model, the gazetteer and the text.

No clue is the name itself, so what is learned from them carries over to new names. The word lists
are English, and in another language their clues are simply absent.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.prominence import prominence
from topolocate.models.gazetteer.scan import FUNCTION_WORDS
from topolocate.models.recognition.casing import Casing, is_casual
from topolocate.models.recognition.entities import COLUMNS, PERSON, PLACE, TaggedText
from topolocate.models.recognition.proposals import Proposal

_SORTS_OF_WORD = (
    "in near outside across throughout around downtown",
    "from to into toward towards through between via leaving visiting",
    "at on",
    "of",
    "the",
    "a an",
    "and or",
    "north south east west northern southern eastern western northeast northwest southeast "
    "southwest northeastern northwestern southeastern southwestern central upper lower greater",
    "street st avenue ave road rd drive boulevard blvd lane way parkway highway hwy turnpike trail "
    "square circle terrace pike route interstate",
    "river creek lake valley bay mountain mountains mount mt island islands beach sea ocean gulf "
    "coast canyon desert peninsula strait forest falls hills heights springs fort port cape",
    "county counties co township twp parish province region district borough prefecture state",
    "city town village area metro suburb capital neighborhood neighbourhood",
    "police fire sheriff council mayor municipal public regional community chamber government "
    "officials authorities department governor gov president embassy",
    "school schools high elementary university college hospital library airport church center "
    "centre park stadium hall museum station jail courthouse zoo hotel bridge cemetery",
    "man woman men residents resident native teen couple family based businessman",
    "inc corp ltd llc company group bank club association times post news journal tribune herald",
    "mr mrs ms dr miss sen rep sgt lt capt rev prof coach chief judge sir",
    "said says told asked added who wrote",
    "january february march april may june july august september october november december monday "
    "tuesday wednesday thursday friday saturday sunday jan feb mar apr aug sept oct nov dec day",
)
_SORT = {word: n for n, words in enumerate(_SORTS_OF_WORD, 5) for word in words.split()}
_GAPS = {"": 0, ",": 1, "-": 2, "(": 3, ")": 4, "'s": 5, "’s": 5, "/": 6, ":": 7, "—": 8, "--": 8}
_FULL_STOP, _OTHER_GAP = 9, 10
_DATELINE_END = regex.compile(
    r"(?:,[^\n,()]{2,30}?){0,2}\s{0,9}(?:\([\w /]{2,20}\)\s{0,9})?(?:[—–:]|--?\s)"
)
_NAMESAKES = 60  # the most populous of a name, which alone are looked at

_OF_NAME = (
    *("listed", "own_population", "other_population", "abbreviation", "demonym", "country"),
    *("state", "county", "town", "physical", "spellings", "in_dictionary", "common"),
    *("pieces_saved", "words", "letters", "first_sort", "last_sort", "restored_case"),
)
_OF_SETTING = (
    *("written_case", "before_sort", "before_gap", "after_sort", "after_gap", "dateline"),
    *("casual", "in_listed", "holds_listed", "in_next", "holds_previous", "surname", "also_lower"),
    "neighbours",
)
_OF_TAGS = tuple(
    f"{at}_{c}" for at in ("mean", "first", "last", "before", "after") for c in COLUMNS
)
_OF_DOCUMENT = ("mentions", "usual_place", "usual_person", "best_place")
CLUES = (*_OF_NAME, *_OF_SETTING, *_OF_TAGS, *_OF_DOCUMENT)
CATEGORIES = [clue for clue in CLUES if clue.endswith(("_sort", "_gap", "_case"))]

Division = tuple[str | None, str | None]  # a country, and a state or None for the whole of it


class _Name(NamedTuple):
    clues: tuple[float, ...]
    lies_in: frozenset[Division]
    stands_for: frozenset[Division]
    likeliest: Division | None


def _case(name: str) -> int:
    return 0 if name.islower() else 1 if name.isupper() else 2 if name[0].islower() else 3


def _sort(word: str) -> int:
    lower = word.lower()
    if lower in _SORT:
        return _SORT[lower]
    return 1 if lower in FUNCTION_WORDS else 2 if word[0].isdigit() else 3 + word[0].islower()


def _gap(gap: str) -> int:
    mark = gap.strip()
    if "\n\n" in gap or (mark not in _GAPS and any(stop in mark for stop in ".!?")):
        return _GAPS[","] if mark.endswith(",") else _FULL_STOP
    return _GAPS["—"] if gap == " - " else _GAPS.get(mark, _OTHER_GAP)


class SpanFeatures:
    def __init__(self, gazetteer: Gazetteer, casing: Casing) -> None:
        self._gazetteer, self._casing = gazetteer, casing
        self._name = lru_cache(maxsize=2**15)(self._describe)

    def _describe(self, name: str) -> _Name:
        matches = self._gazetteer.exact(name)[:_NAMESAKES]
        own = [m.place for m in matches if m.how == "name"]
        proper = [m.place for m in matches if m.how != "alternate"]
        features = {m.place.feature[:4] for m in matches[:1]} | {p.feature[:4] for p in proper}
        hows = {m.how for m in matches}
        known = prominence([m.place.id for m in matches[:5]]).max(1) if matches else (0, 0)
        words = name.replace("-", " ").split()
        clues = (
            bool(matches),
            math.log10(own[0].population + 10) if own else 0,
            math.log10(matches[0].place.population + 10) if matches else 0,
            "abbreviation" in hows,
            "demonym" in hows,
            any(feature.startswith(("PCL", "CONT")) for feature in features),
            "ADM1" in features,
            "ADM2" in features,
            any(place.kind in ("ppl", "capital") for place in own),
            any(place.kind in ("water", "terrain", "region") for place in own),
            *known,
            all(self._casing.is_common(word.rstrip(".")) for word in words),
            self._casing.pieces_saved(words[0]),
            len(words),
            min(len(name), 6),
            _sort(words[0].rstrip(".") or "."),
            _sort(words[-1].rstrip(".") or "."),
            _case(name),
        )
        towns = (m.place for m in self._gazetteer.exact(name) if m.how == "name")
        lies_in = {(p.country, state) for p in towns for state in (p.admin1, None)}
        holders = (m.place for m in matches if m.how != "demonym")
        stands_for = {
            (p.country, p.admin1 if p.feature == "ADM1" else None)
            for p in holders
            if p.feature.startswith(("ADM1", "PCL"))
        }
        top = proper[0] if proper and proper[0].admin1 else None
        likeliest = (top.country, top.admin1) if top else None
        return _Name(clues, frozenset(lies_in), frozenset(stands_for), likeliest)

    def of(self, reading: TaggedText, proposals: Sequence[Proposal]) -> NDArray[np.float32]:
        """A row of `CLUES` for each proposal."""
        if not proposals:
            return np.empty((0, len(CLUES)), np.float32)
        written = [reading.text[p.start : p.end] for p in proposals]
        names = [self._name(name) for name in written]
        tags = _tags(reading, proposals)
        keys = [name.lower().rstrip(".") for name in written]
        columns = [
            [name.clues for name in names],
            list(_settings(reading, proposals, names, keys, tags[:, PLACE])),
            tags,
            _of_document(keys, tags),
        ]
        return np.hstack([np.array(part, np.float32) for part in columns])


def _tags(reading: TaggedText, proposals: Sequence[Proposal]) -> NDArray[np.float32]:
    rows = reading.rows
    first, last = np.array([(p.first, p.last) for p in proposals]).T
    sums = np.vstack([np.zeros(len(COLUMNS)), rows.cumsum(0, dtype=float)])
    mean = (sums[last + 1] - sums[first]) / (last + 1 - first)[:, None]
    touching = np.array(
        [(reading.is_joined(p.first), reading.is_joined(p.last + 1)) for p in proposals]
    )
    before, after = rows[first - 1] * touching[:, :1], rows[last + 1] * touching[:, 1:]
    return np.hstack([mean, rows[first], rows[last], before, after])


def _of_document(keys: list[str], tags: NDArray[np.float32]) -> NDArray[np.float64]:
    """What the model makes of each name over all its mentions."""
    numbers: dict[str, int] = {}
    name = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    count, best = np.bincount(name), np.zeros(len(numbers))
    np.maximum.at(best, name, tags[:, PLACE])
    means = [np.bincount(name, tags[:, kind]) / count for kind in (PLACE, PERSON)]
    return np.stack([count.clip(max=4), *means, best], 1)[name]


def _settings(
    reading: TaggedText,
    proposals: Sequence[Proposal],
    names: list[_Name],
    keys: list[str],
    place: NDArray[np.float32],
) -> Iterator[tuple[float, ...]]:
    original, text, count = reading.original, reading.text, len(reading.starts)
    casual = is_casual(original)
    people = reading.rows[:, PERSON] > 0.5
    surnames = {
        reading.word(i).lower()
        for i in (np.flatnonzero(people[1:] & people[:-1]) + 1).tolist()
        if reading.gap(i).strip() in ("", ".")
    }
    lower = set() if casual else set(original.split())
    starting, ending = defaultdict(list), defaultdict(list)
    for proposal, name in zip(proposals, names, strict=True):
        if proposal.matches:
            starting[proposal.first].append((proposal.last, name))
            ending[proposal.last].append(name)
    sure = {
        key: n.likeliest for key, n, p in zip(keys, names, place.tolist(), strict=True) if p > 0.8
    }
    anchors = Counter(sure.values())

    for p, name, key in zip(proposals, names, keys, strict=True):
        before, after = _gap(reading.gap(p.first)), _gap(reading.gap(p.last + 1))
        if p.end > reading.ends[p.last] and after == _FULL_STOP:  # the dot is the name's own
            after = _GAPS[""]
        if not p.first:
            before = _FULL_STOP
        near = [
            (first, last)
            for first in range(p.first - 3, p.last + 1)
            for last, _ in starting.get(first, ())
            if (first, last) != (p.first, p.last)
        ]
        nexts = (other for _, other in starting.get(p.last + 1, ()))
        previous = ending.get(p.first - 1, ())
        own = sure.get(key)
        yield (
            _case(original[p.start : p.end]),
            _sort(reading.word(p.first - 1)) if p.first and before != _FULL_STOP else 0,
            before,
            _sort(reading.word(p.last + 1)) if p.last + 1 < count and after != _FULL_STOP else 0,
            after,
            before == _FULL_STOP and _DATELINE_END.match(text, p.end) is not None,
            casual,
            any(first <= p.first and p.last <= last for first, last in near),
            any(p.first <= first and last <= p.last for first, last in near),
            after < 4 and any(name.lies_in & other.stands_for for other in nexts),
            before < 4 and any(name.stands_for & other.lies_in for other in previous),
            key in surnames,
            key in lower,
            any(anchors.get(division, 0) > (division == own) for division in name.lies_in),
        )
