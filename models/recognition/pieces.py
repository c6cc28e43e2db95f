"""Spell each token in the network's pieces, once for each distinct word."""

from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

from topolocate.models.text.tokens import NOTHING, SIGN, UNSPACED, UPPER, Bytes, Ints, Tokens

#: A word's first and last piece, and then those between. Piece 0 is none, and its vector is zero.
SLOTS = 6
_LONGEST = 40  # characters of a word


class Spelling(NamedTuple):
    pieces: NDArray[np.int32]  # a row for each distinct spelling, and a column for each slot
    row: Ints  # for each token
    #: For an unspaced character: 1, plus 1 if it begins a piece, plus 2 if it ends one.
    edges: Bytes


def spelt(form: str, shape: int) -> str:
    """A word in capitals would fall into single letters. Its shape still tells the network."""
    form = form.title() if shape == UPPER and len(form) > 3 else form
    return form[:_LONGEST] if shape in (SIGN, UNSPACED) else "▁" + form[:_LONGEST]


def _flat(rows: list[list[int]]) -> tuple[Ints, Ints]:
    counts = np.fromiter(map(len, rows), np.intp, len(rows))
    return np.fromiter(chain.from_iterable(rows), np.intp, counts.sum()), counts


class Speller:
    """`path` is a SentencePiece model that normalises nothing, and in which "▁" starts a word."""

    def __init__(self, path: Path) -> None:
        self._model = SentencePieceProcessor(model_proto=path.read_bytes())
        self._space = self._model.piece_to_id("▁")

    def _words(self, tokens: Tokens) -> NDArray[np.int32]:
        words = list(map(spelt, tokens.forms, tokens.shapes.tolist()))
        ids, counts = _flat(self._model.encode(words, num_threads=1))
        word = np.repeat(np.arange(len(words)), counts)[ids != self._space]
        ids = ids[ids != self._space]
        slot = np.arange(len(ids)) - np.searchsorted(word, word)
        last = np.diff(word, append=len(words)) > 0
        pieces = np.zeros((len(words), SLOTS), np.int32)
        pieces[word[last], 1] = ids[last]
        kept = (slot == 0) | (~last & (slot < SLOTS - 1))
        pieces[word[kept], (slot + (slot > 0))[kept]] = ids[kept]
        return pieces

    def _covering(self, tokens: Tokens, at: Ints, known: NDArray[np.bool_]) -> tuple[Ints, Bytes]:
        """For these unspaced tokens: the piece of their run that each begins in, and its edges."""
        # An unknown character stands as a sign, so that each piece is as long as what it covers.
        forms = np.array(tokens.forms, object)
        forms[~known] = "-"
        lengths = np.fromiter(map(len, forms), np.intp, len(forms))[tokens.word[at]]
        joined, starts = "".join(forms[tokens.word[at]]), lengths.cumsum() - lengths
        cuts = starts[(np.diff(at, prepend=-2) > 1) | (tokens.gap[at] != NOTHING)].tolist()
        runs = [joined[a:b] for a, b in zip(cuts, [*cuts[1:], None], strict=True)]
        ids, _ = _flat(self._model.encode(runs, num_threads=1))
        distinct, which = np.unique(ids, return_inverse=True)
        sizes = np.array(list(map(len, self._model.id_to_piece(distinct.tolist()))))[which]
        piece = np.searchsorted(sizes.cumsum(), starts, "right")
        changes = np.diff(piece, prepend=-1, append=-1) != 0
        return ids[piece], (1 + changes[:-1] + 2 * changes[1:]).astype(np.uint8)

    def spell(self, tokens: Tokens) -> Spelling:
        """An unspaced character has its own piece, and then the longer piece that it is in."""
        pieces, row, edges = (
            self._words(tokens),
            tokens.word.copy(),
            np.zeros(len(tokens), np.uint8),
        )
        if len(at := np.flatnonzero(tokens.shape == UNSPACED)):
            known = np.zeros(len(pieces), bool)
            own = np.flatnonzero(tokens.shapes == UNSPACED).tolist()
            known[own] = [all(self._model.piece_to_id(list(tokens.forms[w]))) for w in own]
            covering, edges[at] = self._covering(tokens, at, known)
            pairs, which = np.unique(row[at] << 32 | covering, return_inverse=True)
            row[at] = len(pieces) + which
            more = np.zeros((len(pairs), SLOTS), np.int32)
            more[:, 0], more[:, 1] = pieces[pairs >> 32, 0], pairs & 0xFFFFFFFF
            pieces = np.vstack([pieces, more])
        return Spelling(pieces, row, edges)
