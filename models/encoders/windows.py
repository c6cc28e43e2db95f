"""The three stretches of text that a network reads for each toponym."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topolocate.schemas.network import WindowSettings
from topolocate.schemas.records import Toponym

#: The start and end, in characters, of each token of a text: (tokens, 2).
Offsets = NDArray[np.int32]

# The cap keeps sentences short in a script that has no spaces.
_WORD = re.compile(r"\S{1,40}")


class Window(NamedTuple):
    start: int
    end: int


def find_offsets(pattern: re.Pattern[str], text: str) -> Offsets:
    return np.array([match.span() for match in pattern.finditer(text)], np.int32).reshape(-1, 2)


def overlap(offsets: Offsets, start: int, end: int) -> tuple[int, int]:
    """The range of the tokens that touch these characters."""
    # A Python integer would make numpy widen the whole column on every call.
    first = int(offsets[:, 1].searchsorted(np.int32(start), "right"))
    return first, max(first, int(offsets[:, 0].searchsorted(np.int32(end), "left")))


def cut_windows(
    kind: str,
    text: str,
    toponyms: Sequence[Toponym],
    tokens: Offsets,
    size: int,
    settings: WindowSettings,
) -> list[Window]:
    """Each toponym's window of this kind. A paragraph holds at most `size` of the `tokens`."""
    if kind == "mention":
        return [Window(t.start, t.end) for t in toponyms]
    if kind == "sentence":
        words = np.asfortranarray(find_offsets(_WORD, text))
        return [_sentence(words, t, settings.sentence_words // 2) for t in toponyms]
    if len(tokens) <= size:
        return [Window(0, len(text))] * len(toponyms)
    return [_paragraph(tokens, t, size, settings.paragraphs == "shared") for t in toponyms]


def _sentence(words: Offsets, toponym: Toponym, each_side: int) -> Window:
    first, last = overlap(words, toponym.start, toponym.end)
    around = words[max(first - each_side, 0) : last + each_side]
    if not len(around):
        return Window(toponym.start, toponym.end)
    return Window(int(around[0, 0]), int(around[-1, 1]))


def _paragraph(tokens: Offsets, toponym: Toponym, size: int, shared: bool) -> Window:
    slack = len(tokens) - size
    first = min(max((sum(overlap(tokens, toponym.start, toponym.end)) - size) // 2, 0), slack)
    if shared:
        # Evenly spaced windows that overlap by half or more; take the one nearest to centred.
        strides = -(-slack // max(size // 2, 1))
        first = round(first * strides / slack) * slack // strides
    last = first + size

    # Cut at spaces where there are some: half a word would be tokenised differently.
    def is_break(index: int) -> bool:
        return index in (0, len(tokens)) or tokens[index, 0] > tokens[index - 1, 1]

    first = next(filter(is_break, range(first, first + size // 8)), first)
    last = next(filter(is_break, range(last, last - size // 8, -1)), last)
    return Window(int(tokens[first, 0]), int(tokens[last - 1, 1]))
