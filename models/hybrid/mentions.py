"""The names of a batch: its toponyms, and those that stand unmarked beside or around them."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from topolocate.models.gazetteer.hashing import Keys
from topolocate.models.gazetteer.index import CODE_MARK
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.hybrid.places import COUNTRY, STATE, entry_columns, inside
from topolocate.models.hybrid.rows import Arrays, Ints, Runs, spans
from topolocate.models.hybrid.unmarked import Scanner, unmarked_names
from topolocate.models.text.keys import normalise
from topolocate.models.text.tokens import (
    CASELESS,
    LINE,
    LOWER,
    NUMBER,
    SIGN,
    UPPER,
    Tokens,
)
from topolocate.schemas.records import Document

#: Unmarked names are sought this many characters to each side of a toponym, unless more than
#: ENOUGH names are marked in such a stretch: then probably all are.
REACH, ENOUGH = 1500, 2
#: The `toponym` of a name that is only context.
CONTEXT = -1
_BREAK = re.compile(r",\s*|\s+\(?")
_FOLLOWING = 12  # tokens, which are enough for a postcode and a name of three words


class Mention(NamedTuple):
    document: int
    start: int
    end: int
    toponym: int  # its place among the document's toponyms, or CONTEXT
    weight: float = 1.0  # the probability that it names a place at all


class _Written:
    """The entries that some texts name as they stand."""

    def __init__(self, gazetteer: Gazetteer, texts: Sequence[str]) -> None:
        texts = list(dict.fromkeys(texts))
        # Codes are kept as names of their own, and count only in capitals.
        keys = zip(map(normalise, texts), map(str.isupper, texts), strict=True)
        wanted = [own for key, upper in keys for own in (key, CODE_MARK + key.upper() * upper)]
        found = gazetteer.entries(Keys(wanted).hashes())
        which, coded = np.divmod(found.which, 2)
        self.columns: Arrays = entry_columns(gazetteer, found.row)
        known, owner = np.unique(which, return_inverse=True)
        rows, major = Runs(self.columns, owner), np.isin(self.columns["sort"], (COUNTRY, STATE))
        best = rows.best(self.columns["population"] + 10 * coded)
        ranges = zip(known.tolist(), rows.starts, rows.sizes, strict=True)
        self.rows: dict[str, Ints] = {texts[at]: np.arange(a, a + n) for at, a, n in ranges}
        #: The texts whose most populous entry is a country or a state, or that are a code of one.
        self.divisions = {texts[at] for at in known[major[best]].tolist()}

    def holds(self, outer: str, inner: str) -> bool:
        i, j = self.rows.get(inner, np.zeros(0, np.intp)), self.rows[outer]
        return bool(inside(self.columns, i[:, None], self.columns, j[None]).any())


def _followers(tokens: Tokens, last: int, limit: int, final: bool) -> Iterator[tuple[int, int]]:
    """The spans after a toponym that may be its state or country, longest first."""
    own = slice(last + 1, min(limit, last + 1 + _FOLLOWING))
    words, gaps = tokens.word[own].tolist(), [*tokens.gap[own].tolist(), LINE]
    forms, shapes = [*(tokens.forms[w] for w in words), ""], [*tokens.shapes[words].tolist(), SIGN]
    at = int(forms[0] == "." and forms[1] == ",")
    at += forms[at] == "," and shapes[at + 1] == NUMBER
    at += shapes[at] == NUMBER
    comma = forms[at] in (",", "(", "،")
    first = at = at + (comma or forms[at] in ("-", "/"))
    if not comma and not (shapes[at] == UPPER and 1 < len(forms[at]) < 4):
        return
    ends: list[int] = []
    while shapes[at] <= UPPER or shapes[at] == CASELESS:
        if gaps[at] >= LINE or len(ends) == (3 if comma else 1):
            break
        ends.append(at + (forms[at + 1] == "." and len(forms[at]) < 6))
        at = ends[-1] + 1
    # "in", "or" and "me" are postal codes only in capitals, and "La" and "Co." may begin a name.
    short = len(forms[first]) < 4 and shapes[first] != UPPER
    begins = len(ends) > 1 and shapes[ends[0] + 1] != LOWER
    ends_text = final and at == len(words) and own.stop == limit
    if shapes[first] == LOWER and len(forms[first]) < 5 and not ends_text:
        return
    for end in reversed(ends[1:] if short and begins else ends):
        yield int(tokens.start[own.start + first]), int(tokens.end[own.start + end])


def _possible_followers(tokens: Tokens, marked: list[Mention]) -> list[list[Mention]]:
    document, start, end = np.array([mention[:3] for mention in marked]).T
    first, last = tokens.covering(document, start, end)
    final = np.append(document[1:] != document[:-1], True)
    limit = np.where(final, tokens.bounds[document + 1], np.roll(first, -1))
    after = np.append(tokens.shape, LOWER)[last + 1]
    hopeful = np.flatnonzero((last + 1 < limit) & np.isin(after, (SIGN, NUMBER, UPPER)))
    columns = (column[hopeful].tolist() for column in (document, last, limit, final))
    return [
        [Mention(number, *span, CONTEXT) for span in _followers(tokens, *where)]
        for number, *where in zip(*columns, strict=True)
    ]


def _breaks(name: str) -> list[re.Match[str]]:
    """Where one span may hold two names: "Paris, Texas", "paris tx"."""
    found = list(_BREAK.finditer(name)) if len(name) < 80 else []
    return [gap for gap in found if "," in gap[0]] + [
        gap for gap in found[-2:] if "," not in gap[0]
    ]


def with_holders(
    marked: list[Mention], unknown: set[Mention], tokens: Tokens, gazetteer: Gazetteer
) -> list[Mention]:
    """Add the states and countries that follow a toponym, or that end an `unknown` one."""

    def text(mention: Mention) -> str:
        return tokens.texts[mention.document][mention.start : mention.end]

    followers = _possible_followers(tokens, marked)
    parts = {
        name: [(name[: gap.start()], name[gap.end() :].rstrip(")"), gap) for gap in _breaks(name)]
        for name in sorted(set(map(text, unknown)))
    }
    asked = [part for options in parts.values() for option in options for part in option[:2]]
    written = _Written(gazetteer, asked + [text(m) for options in followers for m in options])
    splits = {
        name: gap
        for name, options in parts.items()
        for head, tail, gap in options[::-1]
        if head and tail in written.divisions and ("," in gap[0] or written.holds(tail, head))
    }
    found = []
    for options in followers:
        found += [mention for mention in options if text(mention) in written.divisions][:1]
    for mention in marked:
        if mention in unknown and (gap := splits.get(text(mention))):
            found.append(mention._replace(start=mention.start + gap.end(), toponym=CONTEXT))
            mention = mention._replace(end=mention.start + gap.start())
        found.append(mention)
    return found


def _stretches(document: Document) -> list[tuple[int, int]]:
    """Those of the text around toponyms that have few other names marked near them."""
    toponyms = document.toponyms or ()
    # Toponyms that say how they are mentioned come from the recogniser, which read it all.
    if all(toponym.mention for toponym in toponyms):
        return []
    starts, names, found = [t.start for t in toponyms], [t.text.lower() for t in toponyms], []
    for toponym in toponyms:
        reach = toponym.start - REACH, toponym.end + REACH
        if len(set(names[bisect_left(starts, reach[0]) : bisect_left(starts, reach[1])])) <= ENOUGH:
            found.append(reach)
    return found


def _only(tokens: Tokens, texts: list[int]) -> Tokens:
    sizes = np.diff(tokens.bounds)[texts]
    text, at = spans(tokens.bounds[texts], sizes)
    words, word = np.unique(tokens.word[at], return_inverse=True)
    own = [tokens.texts[number] for number in texts], np.append(0, sizes.cumsum()), text
    forms, keys = ([every[w] for w in words.tolist()] for every in (tokens.forms, tokens.keys))
    where = tokens.start[at], tokens.end[at], tokens.gap[at]
    return Tokens(*own, *where, word, forms, keys, tokens.shapes[words])


def with_unmarked(
    mentions: list[Mention],
    documents: Sequence[Document],
    tokens: Tokens,
    languages: Sequence[str],
    gazetteer: Gazetteer,
    scanner: Scanner,
) -> list[Mention]:
    stretches = {n: own for n, document in enumerate(documents) if (own := _stretches(document))}
    if not (scanner and stretches):
        return mentions
    numbers = list(stretches)
    names = [{toponym.text for toponym in documents[n].toponyms or ()} for n in numbers]
    cased = np.array([not all(map(str.islower, own)) for own in names])
    taken: dict[int, set[int]] = defaultdict(set)
    for mention in mentions:
        if mention.document in stretches:
            taken[mention.document].update(range(mention.start, mention.end))
    tokens, found = _only(tokens, numbers), list(mentions)
    hits = unmarked_names(scanner, gazetteer, tokens, [languages[n] for n in numbers], cased)
    for text, start, end, probability in hits:
        number, own = numbers[text], stretches[numbers[text]]
        before = bisect_left(own, (start, start))
        if before and start < own[before - 1][1] and taken[number].isdisjoint(range(start, end)):
            # Whoever marked two names has probably marked them all.
            weight = probability ** min(len(names[text]), 2)
            found.append(Mention(number, start, end, CONTEXT, weight))
    return found
