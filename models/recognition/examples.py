"""Training examples: a text in segments, each with the labels that its corpus allows there."""

import random
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from topolocate.models.recognition.labels import LABELS, SORTS


class Segment(NamedTuple):
    """`labels` has a letter for each that may be right.

    They are "o" outside, "n" name, "d" demonym, "e" embedded in an organisation's name, "f"
    facility and "g" embedded in a facility's name. So "nf" is a name or a facility, and "ode" is
    text that a corpus leaves unmarked, when it marks neither demonyms nor embedded names. "?" is
    not known. Segments of "f" and "g" that touch are one facility.
    """

    text: str
    labels: str
    sorts: tuple[str, ...] = ()  # those that may be right, if that is known


class Span(NamedTuple):
    start: int
    end: int
    labels: str
    sorts: tuple[str, ...] = ()


Example = tuple[Segment, ...]

#: How likely a corpus is to have left a mention unmarked, if it does so at all. Under 1, so that
#: "outside" wins where nothing else is known.
_UNMARKED = {"o": 1.0, "n": 0.5, "d": 0.9, "e": 0.85, "f": 0.7, "g": 0.7}
#: Each letter's label for a first token, for the first of a segment inside a facility, and later.
_FIRST, _JOINED, _LATER = range(3)
_LABELS = {
    "o": ("O", "O", "O"),
    "n": ("B-name", "B-name", "I-name"),
    "d": ("B-demonym", "B-demonym", "I-demonym"),
    "e": ("B-embedded", "B-embedded", "I-embedded"),
    "f": ("B-facility", "I-facility", "I-facility"),
    "g": LABELS[-3:],
}
_SENTENCE_END = regex.compile(
    r"(?<=\p{Ll}{3}[.!?][\"”’]?)\s*(?=[\"“]?\p{Lu})|[。！？।]|\n|\. (?=\p{Lo})"
)
_LONGEST = 420  # characters


def text_of(example: Example) -> str:
    return "".join(segment.text for segment in example)


def segments(text: str, spans: Sequence[Span], outside: str) -> Example:
    """Of spans that overlap, the first is kept."""
    parts, at = [], 0
    for start, end, labels, sorts in sorted(spans, key=lambda span: (span.start, -span.end)):
        if at <= start < end:
            parts += [Segment(text[at:start], outside), Segment(text[start:end], labels, sorts)]
            at = end
    return tuple(part for part in (*parts, Segment(text[at:], outside)) if part.text)


def sentences(text: str, spans: Sequence[Span], outside: str) -> Iterator[Example]:
    """An example for each sentence. No span is cut."""
    inside = np.zeros(len(text) + 1, bool)
    for span in spans:
        inside[span.start + 1 : span.end] = True
    start, spans = 0, sorted(spans)
    for end in [*(cut.end() for cut in _SENTENCE_END.finditer(text)), len(text)]:
        while start < end and not inside[end]:
            stop = end
            if end - start > _LONGEST:
                stop = max(text.rfind(" ", start, start + _LONGEST), start + _LONGEST // 2)
                stop += int(inside[stop:].argmin())
            within = spans[bisect_left(spans, (start,)) : bisect_left(spans, (stop,))]
            own = [s._replace(start=s.start - start, end=s.end - start) for s in within]
            if text[start:stop].strip():
                yield segments(text[start:stop], own, outside)
            start = stop


def is_mention(segment: Segment) -> bool:
    return segment.labels[0] not in "o?"


@cache
def _allowed(labels: str) -> NDArray[np.float32]:
    """A row for each of `_FIRST`, `_JOINED` and `_LATER`."""
    rows = np.full((3, len(LABELS)), labels == "?", np.float32)
    for letter in labels.strip("?"):
        own = [LABELS.index(label) for label in _LABELS[letter]]
        if labels[0] == "o":
            rows[:, own] = _UNMARKED[letter]
            continue
        rows[range(3), own] = 1
        if letter == "g" and "f" in labels:  # the place may begin at any word of the facility
            rows[_LATER, own[_JOINED]] = 1
        elif letter == "g" and labels != "g":  # the facility may have begun before the place
            rows[_FIRST, own[_JOINED]] = 1
    return rows


@cache
def _sorts(sorts: tuple[str, ...]) -> NDArray[np.float32]:
    return np.array([sort in sorts for sort in SORTS], np.float32)


def targets(example: Example, starts: NDArray, ends: NDArray) -> NDArray[np.float32]:
    """For each token: how likely the annotation is under each label, then the sorts it allows."""
    limits = np.cumsum([len(segment.text) for segment in example])
    # By its middle, since a corpus may mark a word without its clitic.
    owners = np.searchsorted(limits, (starts + ends - 1) // 2, "right").clip(max=len(example) - 1)
    facility = np.array([segment.labels in ("f", "g") for segment in example])
    before = np.r_[-1, owners[:-1]][: len(owners)]
    joined = facility[owners] & facility[before] & (before >= 0)
    position = np.where(owners == before, _LATER, np.where(joined, _JOINED, _FIRST))
    allowed = np.stack([_allowed(segment.labels) for segment in example])
    sorts = np.stack([_sorts(segment.sorts) for segment in example])
    return np.hstack([allowed[owners, position], sorts[owners]])


_OCR = {"m": "rn", "l": "i", "i": "l", "e": "c", "h": "b", "n": "u", "u": "n", "s": "f", "c": "e"}


def misspelt(word: str, rng: random.Random) -> str:
    """With one slip of the hand or of OCR."""
    at = rng.randrange(1, len(word) - 1)
    a, b = word[at], word[at + 1]
    slip = rng.choice([b + a, b, a + a + b, rng.choice("aeiouh") + b, *[_OCR.get(a, a) + b] * 2])
    return word[:at] + slip + word[at + 2 :]


def retyped(parts: Sequence[str], rng: random.Random) -> list[str]:
    """The parts of a text, now and then in another case, with slips, or broken into lines."""
    draw = rng.random()
    if draw < 0.10:
        return [part.lower() for part in parts]
    if draw < 0.125:
        return [part.upper() for part in parts]
    if draw < 0.15:
        return [regex.sub(r"\b\p{Ll}(?=\w{3})", lambda m: m[0].upper(), part) for part in parts]
    if draw < 0.19:

        def slip(word: regex.Match[str]) -> str:
            return misspelt(word[0], rng) if rng.random() < 0.2 else word[0]

        return [regex.sub(r"\p{Latin}{6,}", slip, part) for part in parts]
    if draw < 0.22:
        return [regex.sub(" ", lambda _: "\n" if rng.random() < 0.1 else " ", p) for p in parts]
    return list(parts)


def retyped_example(example: Example, rng: random.Random) -> Example:
    parts = retyped([segment.text for segment in example], rng)
    return tuple(old._replace(text=part) for part, old in zip(parts, example, strict=True))
