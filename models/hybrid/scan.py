"""Find the place names in the unmarked text. They are context, and get no answer."""

import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from topolocate.models.gazetteer.affixes import without_clitics
from topolocate.models.gazetteer.lookup import Gazetteer, Match
from topolocate.models.hybrid.candidates import sort_of
from topolocate.models.hybrid.context_features import context_of
from topolocate.models.hybrid.language import spoken
from topolocate.models.text.language import language_of
from topolocate.schemas.records import Document

#: Less likely names are dropped.
LEAST_PROBABILITY = 0.2
_MAX_WORDS = 5
_WELL_KNOWN = 20  # names
_TRAINING_CHARACTERS = 2500  # of each document
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # where each character counts as a word
_REST = rf"(?:[^\W\d_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])*"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:\w\.){{2,}}|[^\W\d_]{_REST}")
_CAPITALISED = re.compile(
    rf"[{_UNSPACED}]|(?<![^\W_])(?:(?:[A-Z]\.){{2,}}|[^\W\d_a-zß-ÿа-я]{_REST}+(?!\d))"
)
_NEXT = re.compile(rf"(?:(?:\.? |-)(?:[a-z]{{2,3}}[ -])?)?({_CAPITALISED.pattern})")
_NEXT_LOWER = re.compile(rf"[ -]?({_WORD.pattern})")


class Hit(NamedTuple):
    start: int
    end: int
    features: dict[str, float]


def _rank(match: Match) -> float:
    return match.place.population * (1 + match.prominence) / (1 if match.how == "name" else 3)


def _features(text: str, start: int, end: int, best: Match, language: str) -> dict[str, float]:
    name, place = text[start:end], best.place
    before, after = text[max(start - 24, 0) : start].split(" "), text[end : end + 2]
    follows_capital = len(before) > 1 and before[-2].istitle() and before[-2][-1].isalpha()
    return {
        "constant": 1,
        "population": math.log10(max(place.population, 100)) - 2,
        "prominence": math.log1p(best.prominence),
        f"sort {sort_of(place.kind, place.feature)}": 1,
        f"as {best.how}": 1,
        "in language": language in best.languages,
        "foreign": bool(best.languages) and language not in best.languages,
        "spoken": spoken(language).get(place.country, (0, 0))[0],
        f"letters {min(len(name), 8) if name[0] < _UNSPACED[0] else 6}": 1,
        "words": " " in name,
        "capitals": name.isupper(),
        "uncased": not name[0].isupper(),
        "follows a capital": follows_capital,
        "precedes a capital": after[:1] == " " and after[1:].isupper(),
        **dict.fromkeys(context_of(text, start, end)[1], 1),
    }


def _matches(name: str, gazetteer: Gazetteer) -> Sequence[Match]:
    if name.lower() != name.upper():
        return gazetteer.exact(name)
    # In a script without capitals most words are some village's name, and some take a clitic.
    forms = (name, *without_clitics(name))
    return [m for form in forms for m in gazetteer.exact(form) if m.prominence >= _WELL_KNOWN]


def hits(
    text: str,
    stretch: tuple[int, int],
    language: str,
    gazetteer: Gazetteer,
    common: Container[str],
    cased: bool = True,
) -> Iterator[Hit]:
    """The longest gazetteer names in a stretch of the text, less single words in `common`."""
    first, following = (_CAPITALISED, _NEXT) if cased else (_WORD, _NEXT_LOWER)
    at, limit = stretch
    while word := first.search(text, at, limit):
        start, at = word.span()
        ends = [at]
        while len(ends) < _MAX_WORDS and (more := following.match(text, ends[-1], limit)):
            if not gazetteer.begins(text[start : more.start(1)]):
                break
            ends.append(more.end())
        short = at - start < 2 or (at - start < 3 and not word[0].isupper())
        if short or word[0].lower() in common or (cased and word[0].islower()):
            del ends[0]
        for end in reversed(ends):
            if matches := _matches(text[start:end], gazetteer):
                best = max(matches[:8], key=_rank)
                yield Hit(start, end, _features(text, start, end, best, language))
                at = end
                break


@dataclass(frozen=True)
class Scanner:
    """A logistic regression on whether a gazetteer name in a text is meant as a place."""

    weights: Mapping[str, float]
    common: frozenset[str]  # words that training often met, and hardly ever as a place

    def names(
        self, text: str, stretch: tuple[int, int], language: str, gazetteer: Gazetteer, cased: bool
    ) -> Iterator[tuple[int, int, float]]:
        weight = self.weights.get
        for start, end, found in hits(text, stretch, language, gazetteer, self.common, cased):
            score = sum([weight(name, 0) * value for name, value in found.items()])
            if (probability := 1 / (1 + math.exp(-score))) >= LEAST_PROBABILITY:
                yield start, end, probability


def fit_scanner(documents: Iterable[Document], gazetteer: Gazetteer) -> Scanner | None:
    """From documents in which every toponym is marked. None if they are too few."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    found = []
    for document in documents:
        text, stretch = document.text, (0, _TRAINING_CHARACTERS)
        marked = {at for t in document.toponyms or () for at in range(t.start, t.end)}
        for start, end, features in hits(text, stretch, language_of(document), gazetteer, ()):
            if start in marked or "as demonym" not in features:  # some corpora do not mark those
                found.append((text[start:end].lower(), start in marked, features))
    met, meant = Counter(name for name, *_ in found), Counter(n for n, mark, _ in found if mark)
    common = frozenset(name for name, n in met.items() if n >= 4 and meant[name] < n / 20)
    found = [hit for hit in found if hit[0] not in common]
    if min(sum(mark == label for _, mark, _ in found) for label in (True, False)) < 100:
        return None
    counts = Counter(feature for *_, features in found for feature in features)
    vectoriser = DictVectorizer()
    x = vectoriser.fit_transform(
        {f: v for f, v in hit[2].items() if counts[f] > 7} for hit in found
    )
    regression = LogisticRegression(C=0.5, fit_intercept=False, max_iter=300, tol=1e-3)
    regression.fit(x, [mark for _, mark, _ in found], [met[name] ** -0.4 for name, *_ in found])
    weights = zip(vectoriser.feature_names_, regression.coef_[0].round(2).tolist(), strict=True)
    return Scanner({name: weight for name, weight in weights if abs(weight) > 0.03}, common)
