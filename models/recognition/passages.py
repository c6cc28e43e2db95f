"""A passage is what the network reads as one: a text, or a part of a long one."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from topolocate.models.text.tokens import BLOCK, LINE, LOWER, NOTHING, Ints, Tokens

LONGEST = 2000  # tokens


def cut_quality(tokens: Tokens) -> Ints:
    """How well a passage may end before each token: 3 after a sentence, 0 perhaps in a name."""
    ends = np.array([form in "。！？!?।" for form in tokens.forms], bool)[tokens.word]
    stops = np.array([form == "." for form in tokens.forms], bool)[tokens.word]
    pauses = np.array([form in ",，、;" for form in tokens.forms], bool)[tokens.word]
    lower = tokens.shape == LOWER
    ends |= stops & np.roll(lower & (tokens.end - tokens.start > 3), 1)
    sentence = (tokens.gap == BLOCK) | (np.roll(ends & ~stops, 1))
    sentence |= np.roll(ends, 1) & (tokens.gap != NOTHING)
    clause = (tokens.gap == LINE) | np.roll(pauses, 1)
    return np.select([sentence, clause, lower & np.roll(lower, 1)], [3, 2, 1])


def passage_bounds(tokens: Tokens, longest: int = LONGEST, costs: NDArray | None = None) -> Ints:
    """The first token of each passage, and then the number of tokens. No passage is empty.

    With `costs`, a token counts as that many.
    """
    bounds = np.unique(tokens.bounds)
    before = np.arange(len(tokens) + 1) if costs is None else np.r_[0, costs.cumsum()]
    if not (np.diff(before[bounds]) > longest).any():
        return bounds
    quality, cuts = cut_quality(tokens), []
    for start, end in pairwise(bounds.tolist()):
        while before[end] - before[start] > longest:
            limit = int(np.searchsorted(before, before[start] + longest, "right")) - 1
            start = limit - int(quality[limit : (start + limit) // 2 : -1].argmax())
            cuts.append(start)
    return np.union1d(bounds, cuts)


def first_alike(tokens: Tokens, bounds: Ints) -> Ints:
    """For each token, how far back in its passage the same word first stands, in any case."""
    numbers: dict[str, int] = {}
    keys = np.array([numbers.setdefault(key, len(numbers)) for key in tokens.keys], np.intp)
    passage = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    pairs = passage << 32 | keys[tokens.word]
    _, first, which = np.unique(pairs, return_index=True, return_inverse=True)
    return np.arange(len(tokens)) - first[which]
