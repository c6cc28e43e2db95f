"""From the probabilities of each token's labels to the spans of each text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from topolocate.models.arrays import ranges
from topolocate.models.gazetteer.index import HOWS, WRITTEN
from topolocate.models.gazetteer.matcher import NameMatches
from topolocate.models.recognition.labels import FACILITIES, KINDS, LABELS, SORTS, columns
from topolocate.models.text.tokens import (
    BLOCK,
    LINE,
    LINK,
    LOWER,
    NOTHING,
    SIGN,
    SPACE,
    TITLE,
    Ints,
    Tokens,
)
from topolocate.schemas.records import Toponym

Floats = NDArray[np.float32]

#: The least probability of a toponym.
THRESHOLD = 0.55
#: Training allows labels that a corpus leaves open, so the network's odds are too high. They are
#: divided by these, for a span that the gazetteer lacks, for a facility, and outside English.
#: All were chosen on held-out parts of the marked corpora, and on three tenths of the English news.
_UNKNOWN_ODDS, _FACILITY_ODDS, _OTHER_LANGUAGE_ODDS = 2.0, 2.0, 1.4
#: No corpus but the news marks the place inside a facility's name, so its odds are too low.
_INNER_ODDS = 0.4
#: Of spans that overlap, one that the gazetteer has counts this many times.
_KNOWN = 2
_JOINED = 0.85
_LEAST, _LEAST_EXACT = 0.05, 0.3
_LONGEST = 32  # tokens
_PARTING = regex.compile(r"\s*\p{Extended_Pictographic}|(?<=(?:^|\n).{0,25}) ?\r?\n")
#: These ranks beat any probability: the place in a facility's name, a facility that the gazetteer
#: has, and a user's own name.
_INNER, _KNOWN_FACILITY, _OWN = 10, 20, 100

_BEGINS = columns("B-name", "B-demonym", "B-facility") + np.equal(LABELS, "B-embedded")
_CONTINUES = 1 - _BEGINS - np.equal(LABELS, "O")
#: Those two, and the same for the place inside a facility's name.
_LAYERS = _BEGINS, _CONTINUES, columns(" B-embedded"), columns(" I-embedded")
#: A column for each of `KINDS`, and one for facilities.
_BY_KIND = np.stack([*map(columns, KINDS), columns("facility")], 1)
_BY_KIND[:, 2] *= 1 - _BY_KIND[:, 3]
_NAME, _DEMONYM, _EMBEDDED, _FACILITY = range(4)
_FACILITY_SORTS = np.isin(SORTS, FACILITIES)


class Spans(NamedTuple):
    first: Ints
    last: Ints
    probability: Floats  # that its tokens are part of a toponym
    exact: Floats  # and that it has just these ends

    def take(self, at: NDArray) -> "Spans":
        return Spans(*(column[at] for column in self))


def _is(tokens: Tokens, forms: str) -> NDArray[np.bool_]:
    return np.array([form in forms for form in tokens.forms], bool)[tokens.word]


def _spans(tokens: Tokens, begins: Floats, continues: Floats, closing: NDArray) -> Spans:
    """Every span that may be a toponym. They overlap, and none crosses a paragraph or a cell."""
    inside, shape = np.minimum(begins + continues, 1), tokens.shape
    goes_on = np.r_[np.where(tokens.gap == BLOCK, 0, continues), 0]
    first = np.flatnonzero((inside > _LEAST) & (shape != SIGN) & (shape != LINK))
    # A token that goes on from nothing, or from a sign that is itself the start, begins a span.
    before = np.where(shape[first - 1] == SIGN, continues[first - 1], inside[first - 1])
    share = (1 - goes_on[first] * before / inside[first]).clip(0)
    total, found = inside[first], []
    for length in range(1, _LONGEST + 1):
        last = first + length - 1
        onward = np.minimum(goes_on[last + 1] / inside[last], 1)
        ends = (shape[last] != SIGN) | closing[last]
        mean = total / length
        found.append(Spans(first, last, mean, mean * share * (1 - onward).clip(_LEAST)).take(ends))
        more = (share * onward > _LEAST / 5) & (goes_on[last + 1] > _LEAST)
        if not more.any():
            break
        first, share, total = (
            first[more],
            (share * onward)[more],
            total[more] + inside[last[more] + 1],
        )
    return Spans(*map(np.concatenate, zip(*found, strict=True)))


def _parted(tokens: Tokens, at: Ints) -> list[int]:
    """Those of these tokens that come after an emoji, or after a short line, as in a list."""
    columns = at, tokens.text[at], tokens.end[at - 1], tokens.start[at]
    return [
        token
        for token, text, end, start in zip(*(column.tolist() for column in columns), strict=True)
        if _PARTING.match(tokens.texts[text], end, start)
    ]


def _own_names(tokens: Tokens, matches: NameMatches, outside: Floats) -> Spans:
    """A user's own name counts, unless it is one word that reads as a noun or a person's name."""
    own = matches.take(matches.own & (matches.variant == WRITTEN))
    title, text = np.r_[tokens.shape == TITLE, False], np.r_[tokens.text, -1]
    beside = [title[at] & (text[at] == text[own.first]) for at in (own.first - 1, own.first + 1)]
    alone = (tokens.shape[own.first] != LOWER) & ~(title[own.first] & (beside[0] | beside[1]))
    kept = (own.first < own.last) | alone | (outside[own.first] < 0.98)
    ones = np.ones(len(kept), np.float32)
    return Spans(own.first, own.last, ones, _OWN + ones * (own.last - own.first)).take(kept)


def _matched(matches: NameMatches, first: Ints, last: Ints) -> Ints:
    """For each span, its first match in the gazetteer, or -1."""
    keys, wanted = np.r_[matches.first << 32 | matches.last, 1 << 62], first << 32 | last
    at = np.searchsorted(keys, wanted)
    return np.where(keys[at] == wanted, at, -1)


def _apart(spans: Spans, ranks: Floats, count: int) -> Ints:
    """The spans left, in order, when each pushes out those of lower rank that it overlaps."""
    taken, kept = bytearray(count), []
    order = np.argsort(-ranks, kind="stable")
    own = order.tolist(), spans.first[order].tolist(), (spans.last[order] + 1).tolist()
    for number, first, end in zip(*own, strict=True):
        if taken.find(1, first, end) < 0:
            taken[first:end] = b"\1" * (end - first)
            kept.append(number)
    chosen = np.array(kept, np.intp)
    return chosen[spans.first[chosen].argsort()]


def _span_sums(values: Floats, first: Ints, last: Ints) -> Floats:
    """The sum of each span's rows."""
    counts = last - first + 1
    rows = values[ranges(first, counts)[1]]
    return np.add.reduceat(rows, counts.cumsum() - counts) if len(rows) else rows


def _sorts(sums: Floats, kinds: Ints) -> list[str | None]:
    """From each span's summed probabilities. A demonym has none."""
    sorts = sums[:, len(LABELS) :] * (_FACILITY_SORTS | (kinds != _FACILITY)[:, None])
    known = (sorts.any(1) & (kinds != _DEMONYM)).tolist()
    return [SORTS[s] if k else None for s, k in zip(sorts.argmax(1).tolist(), known, strict=True)]


def _kinds(sums: Floats) -> Ints:
    return (sums[:, : len(LABELS)] @ _BY_KIND).argmax(1)


def _summed(probabilities: Floats, weights: NDArray) -> Floats:
    """Not a matrix product, whose rounding may depend on the number of rows."""
    return np.add.reduce([probabilities[:, column] for column in np.flatnonzero(weights)])


def _divided(probability: Floats, odds: NDArray | float) -> Floats:
    """With its odds divided by these."""
    return probability / (probability + (1 - probability) * odds)


def toponyms(
    tokens: Tokens, matches: NameMatches, probabilities: Floats, english: Sequence[bool]
) -> list[list[Toponym]]:
    """Those of each text. They do not overlap."""
    closing, stop = _is(tokens, ".)）"), np.r_[_is(tokens, ".") & (tokens.gap == NOTHING), False]
    begins, continues, inner_begins, inner_continues = (
        _summed(probabilities, own) for own in _LAYERS
    )
    cut = _parted(tokens, np.flatnonzero((continues > _LEAST) & np.isin(tokens.gap, (SPACE, LINE))))
    begins[cut], continues[cut] = begins[cut] + continues[cut], 0
    # A name that the gazetteer has whole is seldom two, as "Mexico" and "City" would be.
    long = matches.take((matches.last > matches.first) & (matches.variant == WRITTEN))
    _, later = ranges(long.first + 1, long.last - long.first)
    moved = begins[later] * _JOINED * (1 - probabilities[later - 1, 0])
    begins[later], continues[later] = begins[later] - moved, continues[later] + moved
    whole = _spans(tokens, begins, continues, closing)
    inner = _spans(tokens, inner_begins, inner_continues, closing)
    inner = inner._replace(probability=_divided(inner.probability, _INNER_ODDS))
    inner = inner.take(inner.probability > THRESHOLD)
    parts = whole, inner, _own_names(tokens, matches, probabilities[:, 0])
    spans = Spans._make(np.concatenate([own[n] for own in parts]) for n in range(len(whole)))
    part = np.repeat(range(3), [len(own.first) for own in parts])
    sums = _span_sums(probabilities, spans.first, spans.last)
    kinds = np.choose(part, [_kinds(sums), _EMBEDDED, _NAME])
    core = spans.last - stop[spans.last]
    match = _matched(matches, spans.first, core)
    known = match >= 0
    doubt = np.where(known, 1, _UNKNOWN_ODDS) * np.where(kinds == _FACILITY, _FACILITY_ODDS, 1)
    doubt *= np.where(english, 1, _OTHER_LANGUAGE_ODDS)[tokens.text[spans.first]]
    spans = spans._replace(probability=_divided(spans.probability, doubt))
    whole_facility = known & (kinds == _FACILITY) & (core > spans.first) & (spans.exact > 0.3)
    ranks = spans.exact * np.where(known, _KNOWN, 1) + _KNOWN_FACILITY * whole_facility
    # A facility that cannot be located gives way to the place that it is named after.
    ranks += _INNER * ((part == 1) & known)
    chosen = _apart(spans, np.where((part == 1) & ~known, 0, ranks), len(tokens))
    chosen = chosen[(spans.probability[chosen] > THRESHOLD) & (spans.exact[chosen] > _LEAST_EXACT)]
    chosen = chosen[(part[chosen] != 1) | known[chosen]]
    (first, last, probability, _), match, kinds = spans.take(chosen), match[chosen], kinds[chosen]

    # The gazetteer knows best where a particle begins, and when a full stop is a name's.
    start, end = tokens.start[first], tokens.end[last]
    at = np.flatnonzero((match >= 0) & ~stop[last])
    start[at], end[at] = matches.start[match[at]], matches.end[match[at]]
    short = (matches.how[match[at]] == HOWS.index("abbreviation")) & (
        tokens.shape[last[at]] == TITLE
    )
    dotted = stop[last[at] - 1] & (last[at] > first[at]) & (end - tokens.start[last] < 3)[at]
    end[at] += stop[last[at] + 1] & (short | dotted)

    found: list[list[Toponym]] = [[] for _ in tokens.texts]
    mentions = (*KINDS, "name")
    own = tokens.text[first], start, end, kinds, probability.astype(float).round(4)
    for text, a, b, kind, chance, sort in zip(
        *(column.tolist() for column in own), _sorts(sums[chosen], kinds), strict=True
    ):
        source = tokens.texts[text]
        b += source.startswith(")", b) and source.count("(", a, b) > source.count(")", a, b)
        name = source[a:b]
        found[text].append(
            Toponym(a, b, name, mention=mentions[kind], probability=chance, sort=sort)
        )
    return found
