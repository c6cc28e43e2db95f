"""Find every name of the gazetteer among a batch's tokens, as written or in a regular form."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topolocate.models.arrays import firsts, ranges, stacked, taken
from topolocate.models.gazetteer import index as stored
from topolocate.models.gazetteer.affixes import Forms, forms_of, language_numbers
from topolocate.models.gazetteer.hashing import SPACING, Hashes, Keys, hashed, joined
from topolocate.models.gazetteer.index import REJOINED, WRITTEN
from topolocate.models.gazetteer.table import Bools, NameSummaries, PlaceTable
from topolocate.models.text import tokens as t
from topolocate.models.text.keys import AFTER, APOSTROPHES, BEFORE
from topolocate.models.text.tokens import Bytes, Ints, Tokens

NAME_SHAPES = t.TITLE, t.UPPER, t.MIXED, t.CASELESS
_MOST_WORDS = 40  # each unspaced character is one
_SPELT_OUT = BEFORE | AFTER
#: Other signs stand only in a user's names, and in countries' ("Korea, Republic of").
_INSIDE_NAMES = frozenset(APOSTROPHES + "-‐‑–.・·")
#: After any other word of over two letters, a dot and a space end the sentence.
_DOTTED = frozenset(("ste", "sta", "sto"))
#: A hashtag in small letters may end in the name of a place as large as this.
_TAGGED_LETTERS, _TAGGED_PEOPLE = 5, 30_000


class NameMatches(NamedTuple):
    first: Ints  # tokens of the batch, with the last inclusive
    last: Ints
    start: Ints  # characters of the text, less any clitic
    end: Ints
    variant: Bytes  # in `index.VARIANTS`
    probability: NDArray[np.float32]  # of the ending's rule
    name: Hashes  # for `PlaceTable.entries`
    # Of the best known place with the name.
    row: Ints
    how: Bytes
    languages: NDArray[np.uint32]
    # Of all places with the name. `kinds` and `hows` are bits for `index.SORTS` and `HOWS`.
    count: Ints  # type: ignore[assignment]
    kinds: Bytes
    hows: Bytes
    own: Bools

    def take(self, at: Any) -> "NameMatches":
        return taken(self, at)


class _Words(NamedTuple):
    """The tokens that have a key, and what joins each to the one before."""

    token: Ints
    joins: Bools
    spaced: Bools  # a key has a space there
    odd: Bools  # by a sign that few names have
    unspaced: Bools
    tagged: Bools


def _words(tokens: Tokens, lengths: Ints) -> _Words:
    token = np.flatnonzero(lengths[tokens.word] > 0)
    shape, before = tokens.shape[token], np.concatenate([[0], token])[:-1]

    def between(flags: Bools, shift: int = 0) -> Bools:
        """Whether any token after the word before has the flag. `shift` counts the word too."""
        counts = np.concatenate([[0], np.cumsum(flags)])
        return np.asarray(counts[token + shift] > counts[before + 1])

    def among(signs: Any) -> Bools:
        flags = np.zeros(len(tokens.forms), bool)
        flags[keyless] = [tokens.forms[at] in signs for at in keyless.tolist()]
        return flags[tokens.word]

    keyless, size = np.flatnonzero(lengths == 0), lengths[tokens.word[token]]
    parted = between((tokens.gap == t.BLOCK), 1) | between(tokens.shape == t.LINK)
    joins = ~parted & (token - before <= 3) & (token > before)
    gapped = between(tokens.gap != t.NOTHING, 1)
    initial = (size == 1) & (shape != t.NUMBER) & (shape != t.UNSPACED)
    spaced = (gapped | between(~among(APOSTROPHES))) & ~(initial & np.roll(initial, 1))
    sentence = gapped & between(among(".")) & (np.roll(size, 1) > 2)
    short = np.flatnonzero(sentence & (np.roll(size, 1) == 3))
    sentence[short] = [tokens.keys[w] not in _DOTTED for w in tokens.word[before[short]].tolist()]
    odd = between(~among(_INSIDE_NAMES)) | sentence
    return _Words(token, joins, spaced, odd, shape == t.UNSPACED, tokens.gap[token] == t.HASHTAG)


def _forms(tokens: Tokens, keys: Keys, word: Ints, language: Ints, regular: Bools) -> Forms:
    """`keys` has the batch's keys, then those that `_SPELT_OUT` gives."""
    forms = forms_of(keys, word, language, regular)
    numbers = {key: len(tokens.keys) + at for at, key in enumerate(_SPELT_OUT)}
    short = np.flatnonzero((keys.end - keys.start)[word] <= 3)
    spelt = np.array([numbers.get(tokens.keys[at], -1) for at in word[short].tolist()], np.intp)
    short, spelt = short[spelt >= 0], spelt[spelt >= 0]
    # "St" is "saint" only beside another word. A probability of 0 marks that until it is.
    sums, zeros = keys.sums(keys.start[spelt], keys.end[spelt]), np.zeros(len(short), np.intp)
    long = Forms(short, sums, (keys.end - keys.start)[spelt], zeros, zeros * 0.0, zeros, zeros)
    forms = stacked(forms, long)
    return forms.take(np.argsort(forms.which, kind="stable"))


class _Runs(NamedTuple):
    """Runs of words, each in one reading. Those of one word are read as `Forms` are."""

    first: Ints
    last: Ints
    sum: Hashes
    length: Ints
    variant: Ints
    probability: NDArray[np.floating]
    before: Ints
    after: Ints
    spaces: Ints
    odd: Bools

    def take(self, at: Any) -> "_Runs":
        return taken(self, at)


def _alone(word: Ints, forms: Forms) -> _Runs:
    return _Runs(word, word, *forms[1:], np.zeros_like(word), np.zeros(len(word), bool))


def _walk(
    table: PlaceTable, words: _Words, forms: Forms, bounds: Ints, reading: Ints
) -> list[_Runs]:
    """The runs that may be names. Each step makes all of them one word longer."""
    starts, counts = bounds[reading], np.diff(bounds)[reading]
    joins = np.append(words.joins, False)
    # A form is looked up once, however often its word occurs.
    hashes = hashed(forms.sum)
    known = np.zeros(len(hashes), bool)
    known[table.namesakes(hashes).which] = True
    known &= forms.probability > 0
    begins = table.may_begin(hashes)
    word, form = ranges(starts, counts)
    unchecked = np.append(~(words.spaced | words.unspaced) | words.tagged, False)
    found = [_alone(word[known[form]], forms.take(form[known[form]]))]
    going = joins[word + 1] & (begins[form] | (unchecked[word + 1] & (form == starts[word])))
    runs = _alone(word[going], forms.take(form[going]))
    runs = runs._replace(probability=np.where(runs.probability > 0, runs.probability, 1))
    for _ in range(_MOST_WORDS - 1):
        if not len(runs.first):
            break
        which, form = ranges(starts[runs.last + 1], counts[runs.last + 1])
        kept = (forms.before[form] == 0) & (runs.after[which] == 0)
        old, new = runs.take(which[kept]), forms.take(form[kept])
        last = old.last + 1
        runs = _Runs(
            *(old.first, last, joined(old.sum, old.length, new.sum), old.length + new.length),
            np.maximum(old.variant, new.variant),
            old.probability * np.where(new.probability > 0, new.probability, 1),
            *(old.before, new.after, old.spaces + old.length * words.spaced[last]),
            old.odd | words.odd[last],
        )
        found.append(runs)
        # With no space to check at, "U.S.A." and "O'Fallon" go on unchecked for a few words.
        blind = unchecked[last + 1] & (runs.variant == WRITTEN) & (last - runs.first < 5)
        runs = runs.take(joins[last + 1] & (blind | table.may_begin(hashed(runs.sum))))
    return found


def _tag_ends(tokens: Tokens, words: _Words, keys: Keys) -> _Runs:
    """The large places that end a hashtag with no capitals: "#prayforparis"."""
    word = np.flatnonzero(words.tagged & (tokens.shape[words.token] == t.LOWER))
    start, end = (edge[tokens.word[words.token[word]]] for edge in (keys.start, keys.end))
    which, cut = ranges(start, (end - start - _TAGGED_LETTERS + 1).clip(0))
    sums, zeros = keys.sums(cut, end[which]), np.zeros_like(which)
    rest: tuple[Any, ...] = zeros + REJOINED, zeros + 1.0, cut - start[which], zeros
    return _alone(word[which], Forms(which, sums, end[which] - cut, *rest))


def every_match(
    table: PlaceTable, tokens: Tokens, languages: Sequence[str] | None, inflected: Sequence[int]
) -> tuple[NameMatches, NameSummaries]:
    """Each reading of each span that is a name, in no order. `inflected` are shapes of words."""
    keys = Keys([*tokens.keys, *_SPELT_OUT.values()])
    words = _words(tokens, (keys.end - keys.start)[: len(tokens.keys)])
    language = language_numbers(languages or [""] * len(tokens.texts))[tokens.text[words.token]]
    # A name that starts with a capital may go on in small letters: "Ростовской области".
    named = np.isin(tokens.shape[words.token], inflected)
    regular = named | (np.roll(named, 1) & words.joins)
    readings = tokens.word[words.token] << 8 | language << 1 | regular
    pairs, reading = np.unique(readings, return_inverse=True)
    forms = _forms(tokens, keys, pairs >> 8, pairs >> 1 & 127, pairs & 1 > 0)
    bounds = np.searchsorted(forms.which, np.arange(len(pairs) + 1))
    found = [*_walk(table, words, forms, bounds, reading), _tag_ends(tokens, words, keys)]
    runs = stacked(*found)
    runs = runs.take(named[runs.first] | (runs.variant <= REJOINED))

    # A hashtag does not show where its name has spaces, so each spacing is tried.
    tagged = words.tagged[runs.first] & words.tagged[runs.last]
    tagged &= (runs.variant == REJOINED) | ((runs.variant == WRITTEN) & (runs.last > runs.first))
    run, spacing = ranges(np.zeros_like(runs.first), np.where(tagged, int(SPACING) + 1, 1))
    names = hashed(runs.sum, runs.spaces)[run] ^ spacing.astype(np.uint64)
    known = table.namesakes(names)
    runs, names = runs.take(run[known.which]), names[known.which]
    variant = np.where(spacing[known.which] > 0, REJOINED, runs.variant).astype(np.uint8)

    own, kinds = known.summary >> 12 > 0, known.summary.astype(np.uint8)
    first, last = words.token[runs.first], words.token[runs.last]
    letters = np.concatenate([[0], np.cumsum(~np.isin(tokens.shape, (t.NUMBER, t.SIGN)))])
    kept = (letters[last + 1] > letters[first]) & (~runs.odd | own | (kinds & 1 > 0))
    rejoined = np.flatnonzero(variant == REJOINED)
    kept[rejoined] &= table.columns(known.row[rejoined]).population >= _TAGGED_PEOPLE
    # Most strings of two letters name some place, and few obscure places have adjectives.
    kept &= (variant != stored.INFLECTED) | (runs.length > 2)
    derived = np.flatnonzero(variant == stored.DERIVED)
    kept[derived] &= table.columns(known.row[derived]).prominence >= stored.PROMINENT
    start, end = tokens.start[first] + runs.before, tokens.end[last] - runs.after
    matches = NameMatches(
        *(first, last, start, end, variant, runs.probability.astype(np.float32), names),
        *(known.row, known.how, known.languages, known.count),
        *(kinds, (known.summary >> 8 & 15).astype(np.uint8), own),
    )
    kept &= start < end
    return matches.take(kept), taken(known, kept)


def match_names(
    table: PlaceTable,
    tokens: Tokens,
    languages: Sequence[str] | None = None,
    *,
    regular: bool = True,
) -> NameMatches:
    """They overlap, and are in order. A span has at most one as written, and one in another form.

    Words in small letters match only as written, as all do without `regular`. A text's language
    chooses the endings to try.
    """
    matches, known = every_match(table, tokens, languages, NAME_SHAPES if regular else ())
    varied = matches.variant != WRITTEN
    likelihood = known.weight * matches.probability
    order = np.lexsort((matches.name, -likelihood, varied, matches.last, matches.first))
    return matches.take(order[firsts(matches.first[order], matches.last[order], varied[order])])


def longest(matches: NameMatches) -> NameMatches:
    """Those left when longer ones, then those as written, then earlier ones push others out."""
    size = matches.last - matches.first + 1
    order = np.lexsort((matches.first, matches.variant != WRITTEN, -size))
    long, single = np.split(order, [np.count_nonzero(size > 1)])
    kept: list[int] = []
    used = bytearray(int(matches.last.max(initial=0)) + 1)
    for at, first, count in zip(
        *(a.tolist() for a in (long, matches.first[long], size[long])), strict=True
    ):
        if not any(used[first : first + count]):
            used[first : first + count] = b"\1" * count
            kept.append(at)
    single = single[np.unique(matches.first[single], return_index=True)[1]]
    free = np.frombuffer(used, np.uint8)[matches.first[single]] == 0
    return matches.take(np.sort(np.concatenate([np.array(kept, np.intp), single[free]])))
