"""Plain text with the teacher's probabilities, varied, as the student's examples."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from topolocate.models.recognition.examples import retyped
from topolocate.models.recognition.labels import LABELS, SORTS, columns
from topolocate.models.text.tokens import Tokens, tokenise

_SURE, _SURE_OUTSIDE = 0.85, 0.98
_B_NAME, _I_NAME = LABELS.index("B-name"), LABELS.index("I-name")
_TOWN = len(LABELS) + SORTS.index("town")
_IDENTITY = np.eye(len(LABELS) + len(SORTS), dtype=np.float32)
_OUTSIDE = _IDENTITY[0]
#: Takes the probabilities of a piece to those of a token that starts inside it.
_GOING_ON = _IDENTITY.copy()
_GOING_ON[: len(LABELS)] = _IDENTITY[[LABELS.index(label.replace("B-", "I-")) for label in LABELS]]


class Labelled(NamedTuple):
    """A text in parts. Every second one may be a toponym, or part of one, and has a row."""

    parts: list[str]
    rows: np.ndarray  # a column for each of `LABELS`, then for each of `SORTS`

    @classmethod
    def of(cls, text: str, starts: np.ndarray, ends: np.ndarray, rows: np.ndarray) -> "Labelled":
        """From each piece's offsets and row. Those of one word or one sure name are joined."""
        rows = rows.astype(np.float32)
        has_sort = rows[:, : len(LABELS)] @ (1 - columns("O", "demonym"))
        rows[:, len(LABELS) :] *= has_sort[:, None]
        in_name = np.roll(rows[:, _B_NAME] + rows[:, _I_NAME], 1) > _SURE
        joins = in_name & (rows[:, _I_NAME] > _SURE)
        parts: list[str] = []
        kept, at = [], 0
        for row in np.flatnonzero(rows[:, 0] < _SURE_OUTSIDE).tolist():
            start, end = max(int(starts[row]), at), int(ends[row])
            in_word = start == at and text[at - 1].isalpha() and text[at : at + 1].islower()
            if parts and (in_word or (joins[row] and start - at < 2)):
                parts[-1] += text[at:end]
            elif start < end:
                parts += [text[at:start], text[start:end]]
                kept.append(row)
            at = max(at, end) if start < end else at
        return cls([*parts, text[at:]], rows[kept])

    def names(self) -> np.ndarray:
        """The rows of the parts that are surely a whole name."""
        after = np.r_[self.rows[1:, _I_NAME], 0][: len(self.rows)]
        return np.flatnonzero((self.rows[:, _B_NAME] > _SURE) & (after < 1 - _SURE))


class NameSwapper:
    """Swaps names for others that end alike, and towns for the gazetteer's, in one language."""

    def __init__(self, texts: Iterable[Labelled], towns: Sequence[str]) -> None:
        names = {text.parts[2 * row + 1] for text in texts for row in text.names()}
        self._towns, self._by_ending = towns, defaultdict(list)
        for name in sorted(names):
            self._by_ending[name[-1]].append(name)

    def varied(self, text: Labelled, share: float, rng: random.Random) -> Labelled:
        """Retyped, with that share of its names swapped, each in the same way all through."""
        parts, rows, others = list(text.parts), text.rows.copy(), {}
        for row in text.names():
            if (name := parts[2 * row + 1]) not in others:
                town = self._towns and rng.random() < (0.7 if rows[row, _TOWN] > 0.5 else 0.2)
                other = rng.choice(self._towns if town else self._by_ending[name[-1]])
                others[name] = other if rng.random() < share else name
            if others[name] != name:
                parts[2 * row + 1], rows[row, len(LABELS) :] = others[name], 0
        return Labelled(retyped(parts, rng), rows)


def token_targets(texts: Sequence[Labelled]) -> tuple[Tokens, np.ndarray]:
    """A token takes the row of the first part that it touches, or of a much likelier second.

    The second is for a name that follows a prefix in the same word, as in Arabic and Hebrew.
    """
    tokens = tokenise(["".join(text.parts) for text in texts])
    limits = [(n << 32) + np.cumsum(list(map(len, t.parts)))[:-1] for n, t in enumerate(texts)]
    starts, ends = np.concatenate([*limits, [1 << 62] * 4]).reshape(-1, 2).T
    rows = np.vstack([*(text.rows for text in texts), _OUTSIDE, _OUTSIDE])
    start, end = (tokens.text << 32) + tokens.start, (tokens.text << 32) + tokens.end
    part = np.searchsorted(ends, start, "right")
    part += (starts[part + 1] < end) & (rows[part + 1, 0] < rows[part, 0] - 0.5)
    wanted = np.where((starts[part] < end)[:, None], rows[part], _OUTSIDE)
    inside = (starts[part] < start) & (np.roll(part, 1) == part)
    wanted[inside] = wanted[inside] @ _GOING_ON
    return tokens, wanted
