"""Training examples: a text in segments, each with the labels that its corpus allows there."""

import random
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.labels import LABELS
from topolocate.models.recognition.words import SIGN, Word
from topolocate.schemas.records import Document, Toponym


class Segment(NamedTuple):
    """`labels` has a letter for each that may be right: outside, name, demonym, embedded.

    So "n" is a name, "ne" a name that may be part of a longer one, and "ode" is text that a
    corpus leaves unmarked, when it marks neither demonyms nor embedded names. "?" is not known.
    """

    text: str
    labels: str


Example = tuple[Segment, ...]
Span = tuple[int, int, str]

#: How likely a corpus is to have left a mention unmarked, if it does so at all. Under 1, so that
#: "outside" wins where nothing else is known.
_UNMARKED = {"n": 0.5, "d": 0.85, "e": 0.6}
_SENTENCE_END = regex.compile(
    r"(?<=\p{Ll}{3}[.!?][\"”’]?)\s*(?=[\"“]?\p{Lu})|[。！？]|\n|\. (?=\p{Lo})"
)
_CAPITAL_AFTER = regex.compile(r"(?:['’]s)? \p{Lu}\p{Ll}")
_CAPITAL_BEFORE = regex.compile(r"(?r)\p{Ll} \p{Lu}\p{Ll}+ (?:of (?:the )?)?")
_INNER_CAPITAL = regex.compile(r"\w \p{Lu}|\p{Lo}")
_LONGEST = 420  # characters


def segments(text: str, spans: Sequence[Span], outside: str) -> Example:
    """Of spans that overlap, the first is kept."""
    parts, at = [], 0
    for start, end, labels in sorted(spans, key=lambda span: (span[0], -span[1])):
        if at <= start < end:
            parts += [Segment(text[at:start], outside), Segment(text[start:end], labels)]
            at = end
    return tuple(part for part in (*parts, Segment(text[at:], outside)) if part.text)


def sentences(text: str, spans: Sequence[Span], outside: str) -> Iterator[Example]:
    """An example for each sentence. No span is cut."""
    inside = np.zeros(len(text) + 1, bool)
    for start, end, _ in spans:
        inside[start + 1 : end] = True
    start, spans = 0, sorted(spans)
    for end in [*(cut.end() for cut in _SENTENCE_END.finditer(text)), len(text)]:
        while start < end and not inside[end]:
            stop = end
            if end - start > _LONGEST:
                stop = max(text.rfind(" ", start, start + _LONGEST), start + _LONGEST // 2)
                stop += int(inside[stop:].argmin())
            within = spans[bisect_left(spans, (start,)) : bisect_left(spans, (stop,))]
            own = [(a - start, b - start, labels) for a, b, labels in within]
            if text[start:stop].strip():
                yield segments(text[start:stop], own, outside)
            start = stop


def is_mention(segment: Segment) -> bool:
    return segment.labels[0] not in "o?"


def targets(example: Example, words: Sequence[Word]) -> NDArray[np.float32]:
    """For each word and label, how likely the annotation is if that label is the true one."""
    rows = np.zeros((len(words), len(LABELS)), np.float32)
    ends = np.cumsum([len(segment.text) for segment in example])
    # By its middle, since a corpus may mark a word without its clitic or its "#".
    owners = np.searchsorted(ends, [(word.start + word.end) // 2 for word in words], "right")
    previous = -1
    for row, word, owner in zip(rows, words, owners.tolist(), strict=True):
        labels = example[owner].labels
        if labels == "?":
            row[:] = 1
        elif labels[0] == "o":
            row[0] = 1
            for letter in labels[1:] if word.shape != SIGN else labels[1:].replace("d", ""):
                row[2 * "nde".index(letter) + 1 :][:2] = _UNMARKED[letter]
        elif word.form == "#" and owner != previous:
            row[0] = 1
        else:
            for letter in labels:
                row[2 * "nde".index(letter) + 1 + (owner == previous)] = 1
            previous = owner
    return rows


_OCR = {"m": "rn", "l": "i", "i": "l", "e": "c", "h": "b", "n": "u", "u": "n", "s": "f", "c": "e"}


def misspelt(word: str, rng: random.Random) -> str:
    """With one slip of the hand or of OCR."""
    at = rng.randrange(1, len(word) - 1)
    a, b = word[at], word[at + 1]
    slip = rng.choice([b + a, b, a + a + b, rng.choice("aeiouh") + b, *[_OCR.get(a, a) + b] * 2])
    return word[:at] + slip + word[at + 2 :]


def retyped(example: Example, rng: random.Random) -> Example:
    """Now and then in another case, with slips, or broken into lines."""
    draw = rng.random()
    parts = [segment.text for segment in example]
    if draw < 0.13:
        parts = [part.lower() for part in parts]
    elif draw < 0.16:
        parts = [part.upper() for part in parts]
    elif draw < 0.19:
        parts = [regex.sub(r"\b\p{Ll}(?=\w{3})", lambda m: m[0].upper(), part) for part in parts]
    elif draw < 0.24:
        parts = [
            regex.sub(
                r"\p{Latin}{6,}",
                lambda m: misspelt(m[0], rng) if rng.random() < 0.3 else m[0],
                part,
            )
            for part in parts
        ]
    elif draw < 0.28:
        parts = [regex.sub(" ", lambda _: "\n" if rng.random() < 0.12 else " ", p) for p in parts]
    return tuple(Segment(part, old.labels) for part, old in zip(parts, example, strict=True))


def from_documents(documents: Sequence[Document], gazetteer: Gazetteer) -> list[Example]:
    """The sentences of a marked corpus.

    Where a toponym does not say what kind of mention it is, the gazetteer tells demonyms, and a
    name with a capitalised word beside it may be embedded. A corpus with next to no demonyms is
    taken not to mark them, nor embedded names.
    """

    def labels(text: str, toponym: Toponym) -> str:
        if toponym.mention:
            return toponym.mention[0]
        matches = gazetteer.exact(toponym.text) or gazetteer.exact(toponym.text.removesuffix("s"))
        touches = _CAPITAL_AFTER.match(text, toponym.end) or _CAPITAL_BEFORE.match(
            text, 0, toponym.start
        )
        return ("d" if matches and matches[0].how == "demonym" else "n") + "e" * bool(touches)

    spans = [[(t.start, t.end, labels(d.text, t)) for t in d.toponyms or ()] for d in documents]
    kinds = [span[2][0] for own in spans for span in own]
    outside = "o" if kinds.count("d") > len(kinds) / 100 else "ode"
    return [
        example
        for document, own in zip(documents, spans, strict=True)
        for example in sentences(document.text, own, outside)
    ]


class Sampler:
    """Draws sentences in short runs, favouring those with a place or at least some other name."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        self._weights = list(accumulate(map(self._weight, examples)))

    @staticmethod
    def _weight(example: Example) -> float:
        if any(map(is_mention, example)):
            return 1
        return 0.25 if any(_INNER_CAPITAL.search(segment.text) for segment in example) else 0.06

    def __call__(self, rng: random.Random) -> Example:
        (index,) = rng.choices(range(len(self._examples)), cum_weights=self._weights)
        example = self._examples[index]
        if rng.random() < 0.25:
            for after in self._examples[index + 1 : index + 3]:
                example += (Segment(" ", "o"),) * (not example[-1].text[-1].isspace()) + after
        return example
