"""Turn other taggers' answers into examples, and carry English ones over to translations."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex
from anyascii import anyascii
from rapidfuzz import fuzz

from recognition.taggers import Entity
from topolocate.models.gazetteer import index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.matcher import match_names
from topolocate.models.recognition import decoding
from topolocate.models.recognition.examples import Example, Span, segments
from topolocate.models.text.tokens import tokenise

_LIKELY, _SURE = 0.55, 0.75
#: Ours, for each of `index.SORTS`.
_SORTS = ("country", "state", "county", "town", "region", "water", "terrain", "site")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]+")
_BEARING, _DISTANCE = (
    regex.compile("[NSEW]{1,3}"),
    regex.compile(r"(?r)\d ?(?i:km|mi|miles|nm|m)\.? "),
)
_UNSPACED = ("zh", "ja", "th")
_CASELESS = (*_UNSPACED, "ar", "bn", "fa", "he", "hi", "ko", "ur")
_SOUNDS = str.maketrans("cqgpvwzjdb", "kkkfffsstf", "aeiouyh'` -")


class Match(NamedTuple):
    start: int
    end: int
    demonym: bool
    regular: bool  # not as the gazetteer writes it
    people: int
    sorts: tuple[str, ...]
    rows: frozenset[int]


def _matches(gazetteer: Gazetteer, texts: Sequence[str], lang: str) -> list[list[Match]]:
    """Those of each text, the longest first."""
    tokens = tokenise(texts)
    own = match_names(gazetteer, tokens, [lang] * len(texts))
    names, name = np.unique(own.name, return_inverse=True)
    entries, best = gazetteer.entries(names), gazetteer.columns(own.row)
    cuts = np.searchsorted(entries.which, np.arange(1, len(names)))
    rows = [frozenset(some.tolist()) for some in np.split(entries.row, cuts)]
    demonym = (own.how == index.HOWS.index("demonym")) | (own.variant == index.DERIVED)
    columns = own.start, own.end, demonym, own.variant != index.WRITTEN, best.population
    columns += gazetteer.sorts[best.type], own.kinds, name, tokens.text[own.first]
    found: list[list[Match]] = [[] for _ in texts]
    for *fields, sort, kinds, number, text in zip(*(c.tolist() for c in columns), strict=True):
        known = fields[-1] >= 20_000 or _SORTS[sort] in ("region", "water", "terrain")
        sorts = (s for n, s in enumerate(_SORTS) if n == sort or (kinds >> n & 1 and n in (1, 3)))
        found[text].append(Match(*fields, tuple(sorts) if known else (), rows[number]))
    return [sorted(some, key=lambda m: (m.start - m.end, m.regular)) for some in found]


def _apart(spans: Sequence[Span]) -> list[Span]:
    """Of those that overlap, the earlier in the list."""
    kept: list[Span] = []
    for span in spans:
        if all(span.end <= other.start or other.end <= span.start for other in kept):
            kept.append(span)
    return kept


def _joined(entities: Sequence[Entity]) -> list[Entity]:
    """The tagger begins anew at each hyphen and full stop inside a name."""
    joined: list[Entity] = []
    for entity in entities:
        if joined and joined[-1].end == entity.start and joined[-1].label == entity.label:
            joined[-1] = joined[-1]._replace(end=entity.end)
        else:
            joined.append(entity)
    return joined


def _entity_spans(text: str, entity: Entity, matches: Sequence[Match]) -> Iterator[Span]:
    start, end, label, probability = entity
    inner = [m for m in matches if start <= m.start and m.end <= end and text[m.start].isupper()]
    whole = next((m for m in inner if m.start == start and m.end >= end - 1), None)
    end += text[end : end + 1] == "." and text[end - 2 : end - 1] == "."  # as in "U.S."
    if _BEARING.fullmatch(text, start, end) and _DISTANCE.match(text, 0, start):
        yield Span(start, end, "o")
    elif whole and whole.demonym and label != "PER":
        yield Span(start, end, "d")
    elif probability < (_SURE if label == "LOC" and not whole else _LIKELY) or not label:
        yield Span(start, end, "?")
    elif label == "LOC" and whole and "site" not in whole.sorts:
        yield Span(start, end, "n", whole.sorts)
    elif label == "LOC" and "-" in text[start:end]:  # it may be a route
        yield Span(start, end, "?")
    elif label == "LOC":  # it may be a facility, or "Leeds Rotary Club"
        yield Span(start, end, "nfg")
    elif label == "PER":
        yield Span(start, end, "o")
    elif whole:  # a team, a newspaper or a brand
        yield Span(start, end, "ne" if whole.people > 100_000 and end - start > 4 else "one")
    else:
        for match in (m for m in inner if not m.regular or m.demonym):
            large = match.people > 50_000 and match.end - match.start > 3 and label == "ORG"
            labels = "odef" if match.demonym else "eg" if large else "oefg"
            yield Span(match.start, match.end, labels, match.sorts if labels == "eg" else ())


def english_spans(
    gazetteer: Gazetteer, texts: Sequence[str], entities: Sequence[Sequence[Entity]]
) -> list[list[Span]]:
    words = Counter(word for text in texts for word in _WORD.findall(text))
    found = []
    for text, own, matches in zip(texts, entities, _matches(gazetteer, texts, "en"), strict=True):
        # Towns are called Central, Date and College, but not in "Central College".
        rare = [m for m in matches if words[text[m.start : m.end].lower()] < 2 or m.people > 5e6]
        spans = (span for entity in _joined(own) for span in _entity_spans(text, entity, rare))
        found.append(_apart(list(spans)))
    return found


def earlier_examples(
    gazetteer: Gazetteer, texts: Sequence[str], lang: str, probabilities: np.ndarray
) -> Iterator[Example]:
    """What the recogniser of 0.2 is unsure of is left open, and so are facilities."""
    tokens = tokenise(texts)
    matches = match_names(gazetteer, tokens, [lang] * len(texts))
    found = decoding.toponyms(
        tokens, matches, probabilities.astype(np.float32), [True] * len(texts)
    )
    doubtful = defaultdict(list)
    for at in np.flatnonzero(probabilities[:, 0] < 0.85):
        doubtful[tokens.text[at]].append(Span(int(tokens.start[at]), int(tokens.end[at]), "?"))
    for number, own in enumerate(_matches(gazetteer, texts, lang)):
        sorts, spans = {(m.start, m.end): m.sorts for m in reversed(own)}, []
        for t in (t for t in found[number] if t.probability > 0.7):
            known = sorts.get((t.start, t.end))
            name = "n" if known and "site" not in known else "nfg"
            labels = {"name": name, "demonym": "d", "embedded": "eg"}[t.mention]
            spans.append(Span(t.start, t.end, labels, () if labels == "d" else known or ()))
        yield segments(texts[number], _apart(spans + doubtful[number]), "of")


def _sounds(word: str) -> str:
    """Its consonants, with those that transliteration confuses made the same."""
    return regex.sub(r"(.)\1+", r"\1", anyascii(word).lower().translate(_SOUNDS))


def _respelt(name: str, line: str) -> Span | None:
    """The words of a translation that sound like an English name."""
    words, wanted, count = list(_WORD.finditer(line)), _sounds(name), len(name.split())
    runs = [(a.start(), b.end()) for a, b in zip(words, words[count - 1 :], strict=False)]
    scores = [
        (fuzz.ratio(wanted, _sounds(line[a:b])), a, b) for a, b in runs if not line[a].islower()
    ]
    score, start, end = max(scores, default=(0, 0, 0))
    return Span(start, end, "nfg") if score >= 85 and len(wanted) > 2 else None


class Projector:
    """A name in a translation is a toponym if its English line names the same place."""

    def __init__(self, gazetteer: Gazetteer, lines: Sequence[str], spans: Sequence[list[Span]]):
        self._gazetteer, self._places = gazetteer, {}
        for line, own, matches in zip(lines, spans, _matches(gazetteer, lines, "en"), strict=True):
            self._places[line] = [
                (span, {row for m in matches if _is_within(m, span) for row in m.rows})
                for span in own
                if span.labels != "o"
            ]

    def project(self, english: Sequence[str], lines: Sequence[str], lang: str) -> Iterator[Example]:
        every = _matches(self._gazetteer, lines, lang)
        for source, line, matches in zip(english, lines, every, strict=True):
            spans, missing = [], False
            for place, rows in self._places[source]:
                own = [
                    Span(m.start, m.end, _carried(place, m), () if m.demonym else m.sorts)
                    for m in matches
                    if not rows.isdisjoint(m.rows)
                    and (m.end - m.start > 2 or not line[m.start].islower())
                ]
                if not own and place.labels[0] == "n":
                    alike = lang not in _UNSPACED and _respelt(
                        source[place.start : place.end], line
                    )
                    own = [alike._replace(labels=place.labels)] if alike else []
                    missing |= not alike
                spans += own
            spans.sort(key=lambda span: (span.start - span.end, span.labels[0] in "o?"))
            # A translator may write "of Spain" for "Spanish", or spell out "it".
            spans += [
                Span(m.start, m.end, "?")
                for m in matches
                if m.people > 2_000_000 and m.end - m.start > 3
            ]
            capitals = [
                Span(*word.span(), "?") for word in _WORD.finditer(line) if word[0][0].isupper()
            ]
            if missing and lang in _CASELESS:
                # Where the name stands is not known, so only the places that were found teach.
                yield segments(line, _apart(spans), "?")
            else:
                yield segments(line, _apart(spans + capitals * missing), "odef")


def _is_within(match: Match, span: Span) -> bool:
    return match.start == span.start and span.end - 1 <= match.end <= span.end


def _carried(place: Span, match: Match) -> str:
    if place.labels[0] in "o?":
        return "?"
    if match.demonym:
        return "d" if place.labels == "d" else "dne"
    return {"d": "nd", "n": "n"}.get(place.labels, "neg")
