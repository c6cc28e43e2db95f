"""The places that a name may mean, with how each matched. The ranker weighs that, not this."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topolocate.models.arrays import firsts, stacked, taken
from topolocate.models.gazetteer import index as stored
from topolocate.models.gazetteer.affixes import forms_of, generic_words, language_numbers
from topolocate.models.gazetteer.hashing import Hashes, Keys, hashed
from topolocate.models.gazetteer.index import CLITIC, PART, QUALIFIED, REJOINED, SHORTENED, WRITTEN
from topolocate.models.gazetteer.matcher import NAME_SHAPES, every_match
from topolocate.models.gazetteer.spellings import respellings
from topolocate.models.gazetteer.table import Bools, PlaceTable
from topolocate.models.text import tokens as t
from topolocate.models.text.keys import APOSTROPHES, normalise
from topolocate.models.text.tokens import Bytes, Ints, Tokens, tokenise

_LONGEST, _MOST_OF_A_KEY, _MOST_VARIANTS = 80, 12, 40
#: The name of a place with so many names is not taken for a form of another.
_FAMOUS = 60
_LINE_END = re.compile(r"(?<=\w)(?:[-‐=⸗]\s+|\s*¬\s*|[-‐=⸗](?=[^\W\dA-ZÀ-ÞА-Я]))(?=\w)")
CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_CODE = re.compile(r"[A-Z]{2,3}|[A-Z]{2}-[A-Z\d]{1,3}")
#: English writes these beside a name, with capitals, and means the place or much of it.
_QUALIFIERS = frozenset(
    """north south east west northern southern eastern western northeast northwest southeast
    southwest northeastern northwestern southeastern southwestern central mid upper lower greater
    metro metropolitan downtown upstate mainland area of the co counties territory ter court house
    courthouse ch valley""".split()  # noqa: SIM905
)
#: How English lengthens a name, or spells out its short words.
_EXTENSIONS = (*(f"{{}} {word}" for word in ("county", "river", "city", "island", "islands")),)
_EXTENSIONS += ("lake {}", "mount {}")
_SHORT = {"n": "north", "s": "south", "e": "east", "w": "west", "co": "county", "ch": "court house"}
_SHORT |= {"counties": "county", "is": "island", "r": "river", "l": "lake", "mt": "mountain"}


class Candidates(NamedTuple):
    query: Ints
    row: Ints
    how: Bytes
    languages: NDArray[np.uint32]
    variant: Bytes  # in `index.VARIANTS`
    edits: Bytes
    share: NDArray[np.float32]  # of the query's letters that matched
    probability: NDArray[np.float32]  # of the rule for an ending or a spelling
    other_kind: Bools  # a generic word that was taken off is not one for such a place
    in_name: Bools  # it matched as another name, which its main name holds: Lamar, Lamar County

    def take(self, at: Any) -> "Candidates":
        return taken(self, at)


class NameForm(NamedTuple):
    """A name of the gazetteer that a query may stand for."""

    query: int
    name: int  # its hash
    variant: int
    edits: int = 0
    share: float = 1.0
    probability: float = 1.0
    kinds: int = 255  # bits for the `SORTS` that it may be


@cache
def _generic() -> tuple[Hashes, Bytes]:
    """The hashes of generic words in order, and the sorts of place that each is used of."""
    words = generic_words()
    hashes = Keys(list(words)).hashes()
    sorts = (
        {stored.sort_of(kind, feature) for kind in kinds for feature in ("PCL", "ADM1", "")}
        for kinds in words.values()
    )
    bits = np.array([sum(1 << sort for sort in own) for own in sorts], np.uint8)
    return np.sort(hashes), bits[np.argsort(hashes)]


def _generic_sorts(words: list[str], languages: list[str]) -> list[int]:
    """0 for a word that is no form of a generic one."""
    numbers = language_numbers(languages)
    forms = forms_of(Keys(words), np.arange(len(words)), numbers, np.ones(len(words), bool))
    (known, bits), wanted = _generic(), hashed(forms.sum)
    at = known.searchsorted(wanted).clip(max=len(known) - 1)
    fits = (known[at] == wanted) & (forms.variant != stored.DERIVED)
    sorts = np.zeros(len(words), np.uint8)
    np.bitwise_or.at(sorts, forms.which, bits[at] * fits)
    return list(sorts.tolist())


def _within(
    table: PlaceTable, tokens: Tokens, queries: list[int], languages: list[str]
) -> Iterator[NameForm]:
    """The names inside each text, told apart by what is left over around them."""
    matches, _ = every_match(table, tokens, languages, (*NAME_SHAPES, t.LOWER))
    # What is a well-known name as it stands is no form of another.
    span = matches.first << 32 | matches.last
    plain = np.isin(matches.variant, (WRITTEN, CLITIC)) & (matches.how != stored.ABBREVIATION)
    plain &= table.columns(matches.row).prominence >= _FAMOUS
    matches = matches.take(plain | ~np.isin(span, span[plain]))
    words = tokens.word.tolist()
    keys, forms = [tokens.keys[w] for w in words], [tokens.forms[w] for w in words]
    shapes, bounds, gaps = tokens.shape.tolist(), tokens.bounds.tolist(), tokens.gap.tolist()
    columns = tokens.text[matches.first], *matches[:2], *matches[4:7], matches.hows
    name_ends = set(matches.last[matches.last > matches.first].tolist())
    pending, left_over = [], []
    for text, first, last, variant, probability, name, hows in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        sides = range(bounds[text], first), range(last + 1, bounds[text + 1])
        rest = [at for side in sides for at in side if keys[at]]
        reading = NameForm(queries[text], name, variant, probability=probability)
        if not rest:
            yield reading
            continue
        size = sum(map(len, keys[first : last + 1]))
        share = size / (size + sum(len(keys[at]) for at in rest))
        if share < 0.25 and size < 4:
            continue
        # l'Italie, İzmir'de, USA:n, the Sudan
        near = forms[max(first - 1, 0)] + forms[min(last + 1, len(forms) - 1)]
        elided = any(sign in near for sign in APOSTROPHES + ":")
        if len(rest) == 1 and shapes[first] != t.LOWER:
            [at] = rest
            attached = elided and not gaps[at if at > last else first] and size > len(keys[at])
            attached &= shapes[at] == t.LOWER or len(keys[at]) == 1
            if attached or (keys[at] == "the" and at < first):
                yield reading._replace(variant=max(variant, CLITIC))
                continue
        if variant == stored.DERIVED or size < (2 if shapes[first] == t.UNSPACED else 3):
            continue
        if shapes[first] == t.UNSPACED and not sides[1] and first - 1 in name_ends:
            # An address ends in its smallest place: 東京都三鷹市.
            yield reading._replace(variant=QUALIFIED, share=share)
            continue
        if shapes[first] == t.UNSPACED:
            others = ["".join(keys[at] for at in side) for side in sides if side]
        else:
            others = [keys[at] for at in rest]
        small = shapes[first] != t.LOWER and shapes[last] != t.LOWER
        loose = [
            (shapes[at] == t.LOWER and small)
            or keys[at] in _QUALIFIERS
            # "Semmering 5", "Frankfurt a. M."
            or (at > last and (shapes[at] == t.NUMBER or len(keys[at]) == 1 and keys[at].isascii()))
            for at in rest
        ]
        own = keys[first] if first == last else ""
        whole = (
            hows != 1 << stored.DEMONYM and own not in _QUALIFIERS and own not in generic_words()
        )
        pending.append((reading._replace(share=share), len(others), loose, whole, size))
        left_over += [(other, languages[text]) for other in others]
    sorts = iter(_generic_sorts([word for word, _ in left_over], [own for _, own in left_over]))
    for reading, count, loose, whole, size in pending:
        own_sorts = [next(sorts) for _ in range(count)]
        generic = [bits for bits in own_sorts if bits]
        if whole and len(generic) == count:
            yield reading._replace(variant=SHORTENED, kinds=int(np.bitwise_or.reduce(generic)))
        elif whole and all(a or b for a, b in zip(own_sorts, loose, strict=False)):
            yield reading._replace(variant=QUALIFIED, kinds=generic[0] if generic else 255)
        elif whole and (size > 3 or count < len(loose)):
            yield reading._replace(variant=PART)


def _regular(
    table: PlaceTable, names: dict[int, str], languages: Sequence[str]
) -> Iterator[NameForm]:
    texts = [
        (query, text)
        for query, name in names.items()
        for text in dict.fromkeys([name, _LINE_END.sub("", name), CAMEL_CASE.sub(" ", name)])
    ]
    tokens = tokenise([text for _, text in texts])
    own = [languages[query] for query, _ in texts]
    for reading in _within(table, tokens, list(range(len(texts))), own):
        variant = max(reading.variant, REJOINED)
        yield reading._replace(query=texts[reading.query][0], variant=variant)


def _spelt(rows: Sequence[tuple[Any, ...]]) -> list[NameForm]:
    """Forms whose names are given as keys."""
    hashes = Keys([row[1] for row in rows]).hashes().tolist()
    return [NameForm(row[0], hash, *row[2:]) for row, hash in zip(rows, hashes, strict=True)]


def _extended(key: str) -> Iterator[str]:
    words = key.split()
    if len(words) < 3 and key.isascii():
        yield from (pattern.format(key) for pattern in _EXTENSIONS)
    if len(words) > 1 and words[0] in _SHORT:
        yield " ".join([_SHORT[words[0]], *words[1:]])
    if len(words) > 1 and words[-1] in _SHORT:
        yield " ".join([*words[:-1], _SHORT[words[-1]]])


def _candidates(table: PlaceTable, readings: Sequence[NameForm], **options: Any) -> Candidates:
    query, name, variant, edits, share, probability, kinds = (
        np.array([reading[at] for reading in readings], np.dtype(type))
        for at, type in enumerate(("i8", "u8", "u1", "u1", "f4", "f4", "u1"))
    )
    which, row, how, languages = table.entries(name, **options)
    other_kind = np.zeros(len(row), bool)
    if len(told := np.flatnonzero(kinds[which] < 255)):
        sorts = table.sorts[table.columns(row[told]).type]
        other_kind[told] = kinds[which[told]] >> sorts & 1 == 0
    rest = variant[which], edits[which], share[which], probability[which], other_kind
    return Candidates(query[which], row, how, languages, *rest, np.zeros(len(row), bool))


def _best_known(table: PlaceTable, found: Candidates, count: int) -> Ints:
    """For each query, the greatest prominence of a candidate. -1 if there is none."""
    best = np.full(count, -1)
    np.maximum.at(best, found.query, table.columns(found.row).prominence)
    return best


def _closest(table: PlaceTable, found: Candidates) -> Candidates:
    """Each place once for a query: all that have the name as written, and the closest others."""
    # A code, or what is made of a name by guessing, is not changed again.
    guessed = np.isin(found.variant, (stored.DERIVED, stored.RESPELT, stored.TRANSLITERATED, PART))
    found = found.take(~guessed | (found.how != stored.ABBREVIATION))
    prominence = table.columns(found.row).prominence.astype(int)
    known = (prominence + 1) * found.probability
    regular = np.isin(found.variant, (CLITIC, stored.DERIVED))
    closeness = found.other_kind, found.edits, np.where(regular, stored.INFLECTED, found.variant)
    order = np.lexsort((found.row, -known, -found.share, *closeness, found.query))
    _, first = np.unique((found.query << 32 | found.row)[order], return_index=True)
    found = found.take(order[np.sort(first)])
    varied = found.variant != WRITTEN
    before = np.cumsum(varied) - varied
    rank = before - np.maximum.accumulate(before * firsts(found.query))
    return found.take(rank < _MOST_VARIANTS)


def find_candidates(
    table: PlaceTable,
    names: Sequence[str],
    languages: Sequence[str] | None = None,
    *,
    respelt: bool = True,
    parts: bool = False,
) -> Candidates:
    """In order of query, and closest first. The better known a name, the fewer forms are tried.

    With `parts`, a name with no closer match also gets the names inside it, as "Texas" is inside
    "University of Texas". Those are never the place that was named.
    """
    keys, languages = [normalise(name) for name in names], languages or [""] * len(names)
    exact = _candidates(table, _spelt([(at, key, WRITTEN) for at, key in enumerate(keys)]))
    known = _best_known(table, exact, len(names)).tolist()
    short = [at for at, key in enumerate(keys) if key and len(names[at]) <= _LONGEST]
    obscure = [at for at in short if known[at] < stored.PROMINENT]
    readings = [
        reading
        for reading in _regular(
            table, {n: names[n] for n in short if known[n] < _FAMOUS}, languages
        )
        if reading.variant < SHORTENED or known[reading.query] < stored.PROMINENT
        if reading.variant != PART or (parts and known[reading.query] < 0)
    ]
    codes = ((at, names[at].replace(".", "").strip()) for at in short)
    readings += _spelt(
        [(at, key, stored.EXTENDED) for at in obscure for key in _extended(keys[at])]
        + [(n, stored.CODE_MARK + c, stored.CODE) for n, c in codes if _CODE.fullmatch(c)]
    )
    rejoined = _spelt([(at, keys[at], REJOINED) for at in obscure if len(keys[at]) > 4])
    found = stacked(
        exact,
        _candidates(table, readings, most=_MOST_OF_A_KEY),
        _candidates(table, rejoined, any_spacing=True, most=_MOST_OF_A_KEY),
    )
    if respelt:
        close = _best_known(table, found.take(found.variant < QUALIFIED), len(names))
        wanted = [at for at in obscure if close[at] < stored.PROMINENT and not names[at].isdigit()]
        rows = respellings(
            table,
            [
                (at, key, languages[at], close[at] >= 0)
                for at in wanted
                for key in dict.fromkeys([keys[at], normalise(_LINE_END.sub("", names[at]))])
            ],
        )
        found = stacked(
            found, _candidates(table, [NameForm(*row) for row in rows], most=_MOST_OF_A_KEY)
        )
    found = _closest(table, found)
    if parts:
        whole = np.bincount(found.query, found.variant < QUALIFIED, len(names))
        found = found.take((found.variant != PART) | (whole[found.query] == 0))
    at = np.flatnonzero((found.how == stored.ALTERNATE) & (found.variant == WRITTEN))
    pairs = zip(found.query[at].tolist(), table.main_names(found.row[at]), strict=True)
    found.in_name[at] = [keys[query] in normalise(name) for query, name in pairs]
    return found
