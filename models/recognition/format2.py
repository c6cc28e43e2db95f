"""Run a recogniser that was fine-tuned with 0.2: a transformer over pieces, with fewer labels."""

from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from topolocate.models.gazetteer import index
from topolocate.models.recognition.features import COLUMN
from topolocate.models.recognition.labels import FORMAT_2_GRAPH, LABELS, SORTS
from topolocate.models.recognition.passages import passage_bounds
from topolocate.models.recognition.pieces import spelt
from topolocate.models.recognition.tagger import open_session
from topolocate.models.text.tokens import NUMBER, SHAPES, UNSPACED, Bytes, Tokens

_PASSAGE, _MOST_PIECES = 110, 8
_LABELS = 7  # the first of `LABELS`
_UNKNOWN = 4  # divides the odds of a name that the gazetteer lacks, as 0.2 did
_START, _END = 0, 2  # pieces
#: Of its features: shape, gap, length, position, size, kind, own_size and nested.
_FIRST_VALUES = np.cumsum([0, 10, 5, 8, 9, 16, 21, 16])
#: Its numbers for each value of the features "sort" and "how".
_SORTS, _HOWS = np.array([0, 0, 1, 2, 3, 4, 4, 4, 4]), np.array([0, 0, 3, 2, 1])


def _as_in_0_2(features: Bytes) -> Bytes:
    """Its gazetteer had no airports' codes, and few of the villages whose size is not known."""
    column = {name: features[:, at] for name, at in COLUMN.items()}
    site, code = 1 + index.SORTS.index("site"), 1 + index.HOWS.index("abbreviation")
    new = ((column["sort"] == site) & (column["how"] == code)) | (column["size"] == 1)
    features = features.copy()
    features[new, COLUMN["position"] :] = 0
    return features


def _features(features: Bytes) -> NDArray[np.int64]:
    own = {name: features[:, column].astype(np.int64) for name, column in COLUMN.items()}
    own["position"] += 4 * (own["variant"] > 1)
    own["kind"] = (1 + 4 * _SORTS[own["sort"]] + _HOWS[own["how"]]) * (own["sort"] > 0)
    names = "shape", "gap", "length", "position", "size", "kind", "own_size", "nested"
    return np.stack([own[name] for name in names], 1) + _FIRST_VALUES


class Format2Tagger:
    def __init__(self, folder: Path) -> None:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._model, self._space = tokenizer.model, tokenizer.token_to_id("▁")
        self._session = open_session(folder / FORMAT_2_GRAPH)

    def _pieces(self, form: str, shape: int) -> list[int]:
        ids = [p.id for p in self._model.tokenize(spelt(form, shape)) if p.id != self._space]
        return ids[: 1 if shape == NUMBER else _MOST_PIECES] or [self._space]

    def _spelt(self, tokens: Tokens) -> list[list[int]]:
        """Each token's pieces. In unspaced text, only a character that begins a piece has one."""
        words = list(map(self._pieces, tokens.forms, tokens.shapes.tolist()))
        pieces, at = [words[word] for word in tokens.word], np.flatnonzero(tokens.shape == UNSPACED)
        for run in np.split(at, np.flatnonzero((np.diff(at) > 1) | (tokens.gap[at[1:]] > 0)) + 1):
            text, done = "".join(tokens.forms[word][0] for word in tokens.word[run]), 0
            for piece in self._model.tokenize(text):
                first, done = run[done], done + len(piece.value)
                pieces[first : run[done - 1] + 1] = [[piece.id], *[[]] * (len(piece.value) - 1)]
        return pieces

    def probabilities(self, tokens: Tokens, features: Bytes) -> NDArray[np.float32]:
        """As `Tagger` gives them, with none for facilities or sorts."""
        features = _as_in_0_2(features)
        pieces, values = self._spelt(tokens), _features(features)
        counts = np.array(list(map(len, pieces)), np.intp)
        output = np.zeros((len(tokens), len(LABELS) + len(SORTS)), np.float32)
        for a, b in pairwise(passage_bounds(tokens, _PASSAGE, counts).tolist()):
            ids = np.array([_START, *chain(*pieces[a:b]), _END])
            firsts = counts[a:b].cumsum() - counts[a:b].clip(min=1) + 1
            rows = np.vstack([_FIRST_VALUES, values[a:b].repeat(counts[a:b], 0), _FIRST_VALUES])
            rows[:, 0] = len(SHAPES)  # stands for the later pieces of a word
            rows[firsts, 0] = values[a:b, 0]
            [own] = self._session.run(None, {"ids": ids[None], "feature_ids": rows[None]})
            output[a:b, :_LABELS] = own[0, firsts]
        output[counts == 0, 2:_LABELS:2] += output[counts == 0, 1:_LABELS:2]
        output[counts == 0, 1:_LABELS:2] = 0
        output[features[:, COLUMN["position"]] == 0, 0] *= _UNKNOWN
        return output / output.sum(1, keepdims=True)
