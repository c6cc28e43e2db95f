"""Find the place names in text where few are marked. They are context, and get no answer."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from topolocate.models.gazetteer.index import HOWS, LANGUAGES
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.matcher import NameMatches, longest, match_names
from topolocate.models.hybrid.language import language_features
from topolocate.models.hybrid.lexicon import Words, lower_forms, words_of
from topolocate.models.hybrid.places import SORTS, entry_columns
from topolocate.models.hybrid.rows import Array, Arrays
from topolocate.models.text import tokens as shapes
from topolocate.models.text.language import language_of
from topolocate.models.text.tokens import Tokens, tokenise
from topolocate.schemas.records import Document

#: A logistic regression on whether a gazetteer name in a text is meant as a place.
Scanner = Mapping[str, float]

_LEAST_PROBABILITY = 0.2
_WELL_KNOWN = 20  # in a script without capitals, most words are some village's name
_TRAINING_CHARACTERS = 2500  # of each document


class Hits(NamedTuple):
    matches: NameMatches
    features: Arrays
    words: list[Words]


def _hits(gazetteer: Gazetteer, tokens: Tokens, languages: Sequence[str], cased: Array) -> Hits:
    found, shape = match_names(gazetteer, tokens, languages), tokens.shape
    first, last = shape[found.first], shape[found.last]
    capital = np.isin(first, (shapes.TITLE, shapes.UPPER, shapes.MIXED)) & (last != shapes.LOWER)
    caseless = np.isin(first, (shapes.CASELESS, shapes.UNSPACED))
    caseless |= (first == shapes.LOWER) & ~cased[tokens.text[found.first]]
    known = gazetteer.columns(found.row).prominence >= _WELL_KNOWN
    found = longest(found.take((capital | (caseless & known)) & (found.end - found.start > 1)))
    text, places = tokens.text[found.first], entry_columns(gazetteer, found.row)
    bits = {language: 1 << bit for bit, language in enumerate(LANGUAGES)}
    own = np.array([bits.get(language, 0) for language in languages], np.int64)[text]
    in_language = found.languages.astype(np.int64) & own > 0
    beside = np.append((shape == shapes.TITLE) & (tokens.gap == shapes.SPACE), False)
    features = Arrays(
        **{name: places[name] for name in ("population", "prominence", "added")},
        **{f"sort {name}": places["sort"] == number for number, name in enumerate(SORTS)},
        **{f"as {name}": found.how == number for number, name in enumerate(HOWS)},
        **{f"letters {n}": found.end - found.start == n for n in (2, 3, 4, 5)},
        **language_features(places, languages, text),
        variant=found.variant > 0,
        in_language=in_language,
        foreign=(found.languages > 0) & ~in_language,
        entries=np.log(found.count),
        words=found.last > found.first,
        capitals=shape[found.first] == shapes.UPPER,
        uncased=~np.isin(shape[found.first], (shapes.TITLE, shapes.UPPER)),
        follows_capital=beside[found.first - 1] & (tokens.gap[found.first] == shapes.SPACE),
        precedes_capital=beside[found.last + 1],
    )
    words = words_of(tokens, lower_forms(tokens), text, found.first, found.last)
    spans = zip(words, text.tolist(), found.start.tolist(), found.end.tolist(), strict=True)
    named = [(*own[:6], "=" + tokens.texts[at][a:b].lower()) for own, at, a, b in spans]
    return Hits(found, features, named)


def unmarked_names(
    scanner: Scanner, gazetteer: Gazetteer, tokens: Tokens, languages: Sequence[str], cased: Array
) -> list[tuple[int, int, int, float]]:
    """The text, start, end and probability of each. A text that is not `cased` has no capitals."""
    found, features, words = _hits(gazetteer, tokens, languages, cased)
    score = np.array([sum([scanner.get(word, 0) for word in own]) for own in words], float)
    for name, values in features.items():
        score += scanner.get(name, 0) * values
    probability = 1 / (1 + np.exp(-score))
    columns = tokens.text[found.first], found.start, found.end, probability
    likely = probability >= _LEAST_PROBABILITY
    return list(zip(*(column[likely].tolist() for column in columns), strict=True))


def fit_scanner(documents: Sequence[Document], gazetteer: Gazetteer) -> Scanner:
    """From documents in which every toponym is marked."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    tokens = tokenise([document.text[:_TRAINING_CHARACTERS] for document in documents])
    languages, cased = list(map(language_of, documents)), np.ones(len(documents), bool)
    found, features, words = _hits(gazetteer, tokens, languages, cased)
    spans = [{at for t in d.toponyms or () for at in range(t.start, t.end)} for d in documents]
    starts = zip(tokens.text[found.first].tolist(), found.start.tolist(), strict=True)
    marked = np.array([start in spans[text] for text, start in starts], bool)
    rows = np.flatnonzero(marked | ~features["as demonym"])  # some corpora do not mark those
    counts = Counter(word for row in rows for word in words[row])
    dense = np.array(list(features.values()), float).T[rows].tolist()
    vectoriser = DictVectorizer()
    x = vectoriser.fit_transform(
        dict(zip(features, values, strict=True)) | {w: 1 for w in words[row] if counts[w] > 3}
        for row, values in zip(rows, dense, strict=True)
    )
    regression = LogisticRegression(C=1, fit_intercept=False, max_iter=300, tol=1e-3)
    regression.fit(x, marked[rows], [counts[words[row][-1]] ** -0.3 for row in rows])
    weights = zip(vectoriser.feature_names_, regression.coef_[0].round(2).tolist(), strict=True)
    return {name: weight for name, weight in weights if abs(weight) > 0.03}
