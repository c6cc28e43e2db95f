"""A document as a row of tokens in which each toponym is one token.

These are the paper's tokens and not those of `models.text`: saved learners have them as features.
"""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from topolocate.schemas.records import Toponym

#: Stands for every toponym, so that no name reaches a learner as context.
PLACE = "<place>"

_TOKEN = re.compile(r"\w+(?:[.,]\d+)*|['’]s\b|[^\w\s]")


@dataclass(frozen=True, slots=True)
class Passage:
    tokens: list[str]  # lower-cased words, numbers and punctuation marks
    positions: list[int]  # each toponym's index in `tokens`

    def left(self, toponym: int, window: int) -> list[str]:
        """The tokens before a toponym, nearest first."""
        at = self.positions[toponym]
        return self.tokens[max(at - window, 0) : at][::-1]

    def right(self, toponym: int, window: int) -> list[str]:
        at = self.positions[toponym] + 1
        return self.tokens[at : at + window]

    def between(self, toponym: int) -> list[str]:
        """The tokens between a toponym and the next one."""
        return self.tokens[self.positions[toponym] + 1 : self.positions[toponym + 1]]


def read_passage(text: str, toponyms: Sequence[Toponym]) -> Passage:
    tokens: list[str] = []
    positions = []
    done = 0
    for toponym in toponyms:
        tokens += _tokens(text[done : toponym.start])
        positions.append(len(tokens))
        tokens.append(PLACE)
        done = max(done, toponym.end)
    return Passage(tokens + _tokens(text[done:]), positions)


def _tokens(text: str) -> list[str]:
    # Interned, a training corpus costs a pointer a token.
    return list(map(sys.intern, _TOKEN.findall(text.lower().replace("’", "'"))))
