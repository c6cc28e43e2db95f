"""From an NER model's probabilities for tokens to those for words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from topolocate.models.gazetteer.scan import WORD, joins

#: The probability of each kind of entity, and that a token is the first of one.
COLUMNS = ("place", "person", "organisation", "other", "begins")
PLACE, PERSON, ORGANISATION, OTHER, BEGINS = range(len(COLUMNS))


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


class TaggedText:
    """A text's words, each labelled as its first token is. `text` has its case restored."""

    def __init__(self, original: str, text: str, tags: Tags) -> None:
        self.original, self.text = original, text
        spans = [word.span() for word in WORD.finditer(text) if word[0][0] not in "'’"]
        self.starts = [start for start, _ in spans]
        self.ends = [end for _, end in spans]
        # A row of zeros is for words past the last token, and stands on either side of the text.
        rows = np.vstack([tags.probabilities, np.zeros((1, len(COLUMNS)), np.float32)])
        self.rows = rows[[*np.searchsorted(tags.ends, self.starts, side="right").tolist(), -1]]

    def word(self, index: int) -> str:
        return self.text[self.starts[index] : self.ends[index]]

    def gap(self, index: int) -> str:
        """What stands before a word, or after the last one."""
        start = self.ends[index - 1] if index else 0
        return self.text[start : self.starts[index] if index < len(self.starts) else None]

    def is_joined(self, index: int) -> bool:
        """Whether a word could be in one name with the word before it."""
        return 0 < index < len(self.starts) and joins(self.word(index - 1), self.gap(index))
