"""Term discovery: the words that go with a class of toponym (Garbin and Mani, section 4)."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from topolocate.schemas.records import CLASSES

#: One-sided 95% confidence.
SIGNIFICANT_T = 1.645


@dataclass(frozen=True, slots=True)
class Term:
    term: str
    kind: str
    mi: float  # pointwise mutual information with the class, in bits
    t: float  # how surely it is commoner with this class than with the others
    count: int  # windows of this class that hold it


def average_tfidf(documents: Sequence[Sequence[str]]) -> dict[str, float]:
    """Each word's tf × log2(N / df), averaged over the documents that have it."""
    occurrences: Counter[str] = Counter()
    spread: Counter[str] = Counter()
    for tokens in documents:
        occurrences.update(tokens)
        spread.update(set(tokens))
    return {
        word: count / spread[word] * math.log2(len(documents) / spread[word])
        for word, count in occurrences.items()
        if word.isalpha()
    }


def discover_terms(
    windows: Iterable[tuple[Iterable[str], str]], words: set[str], limit: int
) -> list[Term]:
    """For each class, the `limit` of `words` that tell most about it, best first.

    `windows` holds the tokens around each toponym, with its class.
    """
    together: dict[str, Counter[str]] = {kind: Counter() for kind in CLASSES}
    sizes: Counter[str] = Counter()
    for tokens, kind in windows:
        together[kind].update(words.intersection(tokens))
        sizes[kind] += 1
    anywhere = sum(together.values(), Counter[str]())
    total = sizes.total()

    terms = []
    for kind in CLASSES:
        inside, outside = sizes[kind], total - sizes[kind]
        if not outside:
            continue
        found = []
        for word, count in together[kind].items():
            others = anywhere[word] - count
            mi = math.log2(count * total / (anywhere[word] * inside))
            # Church and Hanks's t for a difference of rates, a count being its own variance.
            spread = math.sqrt(count / inside**2 + others / outside**2)
            t = (count / inside - others / outside) / spread
            if t >= SIGNIFICANT_T:
                found.append(Term(word, kind, round(mi, 3), round(t, 3), count))
        # Pointwise MI alone would put the rarest words first.
        terms += sorted(found, key=lambda term: (-term.count * term.mi, term.term))[:limit]
    return terms
