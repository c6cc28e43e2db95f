"""From an NER model's probabilities for tokens to entities made of whole words."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from topolocate.models.scan import GAP, WORD

#: The probability of each kind of entity, and that a token is the first of one.
COLUMNS = ("place", "person", "organisation", "other", "begins")


@dataclass(frozen=True)
class Tags:
    """A text's tokens in order: where each ends, and its row of `COLUMNS`."""

    ends: NDArray[np.int64]
    probabilities: NDArray[np.float32]

    @staticmethod
    def joined(parts: Sequence[tuple[int, "Tags"]]) -> "Tags":
        """The tags of a text, from those of its passages and their offsets."""
        ends = [np.empty(0, np.int64), *(tags.ends + start for start, tags in parts)]
        rows = [np.empty((0, len(COLUMNS)), np.float32), *(t.probabilities for _, t in parts)]
        return Tags(np.concatenate(ends), np.concatenate(rows))


@dataclass(frozen=True, slots=True)
class Entity:
    """Words that the model reads as one name. `kind` is one of `COLUMNS`."""

    start: int
    end: int
    kind: str
    score: float


class Reading:
    """A text's words, each labelled as its first token is, and the entities that they form."""

    def __init__(self, text: str, tags: Tags) -> None:
        spans = [word.span() for word in WORD.finditer(text) if word[0][0] not in "'’"]
        self._starts = [start for start, _ in spans]
        # A last row of zeros is for words past the last token.
        rows = np.vstack([tags.probabilities, np.zeros((1, len(COLUMNS)), np.float32)])
        self._rows = rows[np.searchsorted(tags.ends, self._starts, side="right")]
        self.entities = list(self._group(text, spans))
        self._entity_ends = [entity.end for entity in self.entities]

    def _group(self, text: str, spans: list[tuple[int, int]]) -> Iterator[Entity]:
        scores, begins = self._rows[:, :-1], self._rows[:, -1] > 0.5
        kinds = scores.argmax(1)
        runs: list[list[int]] = []
        for word in np.flatnonzero(scores.sum(1) > 0.5).tolist():
            if runs and runs[-1][-1] == word - 1:
                gap = GAP.fullmatch(text, spans[word - 1][1], spans[word][0])
                # Inside a name the model may change its mind about the kind: the words then vote.
                if gap and (not begins[word] or (not gap[0] and kinds[word] == kinds[word - 1])):
                    runs[-1].append(word)
                    continue
            runs.append([word])
        for run in runs:
            mean = scores[run].mean(0)
            yield Entity(spans[run[0]][0], spans[run[-1]][1], COLUMNS[mean.argmax()], mean.max())

    def probability(self, kind: str, start: int, end: int) -> float:
        """The mean over the words of a span."""
        rows = self._rows[bisect_left(self._starts, start) : bisect_left(self._starts, end)]
        return float(rows[:, COLUMNS.index(kind)].mean()) if len(rows) else 0.0

    def entity_at(self, start: int, end: int) -> Entity | None:
        """The first entity that overlaps a span."""
        index = bisect_right(self._entity_ends, start)
        overlaps = index < len(self.entities) and self.entities[index].start < end
        return self.entities[index] if overlaps else None
