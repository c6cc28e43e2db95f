"""Run our own network over a text of any length, with onnxruntime."""

import logging
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import regex
from numpy.typing import NDArray
from tokenizers import Tokenizer

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition import words as w
from topolocate.models.recognition.decoding import Reading, choose, readings
from topolocate.models.recognition.features import Found, NameFinder, piece_inputs, word_features
from topolocate.models.recognition.labels import GRAPH, TOKENIZER
from topolocate.models.recognition.words import Splitter, Word
from topolocate.schemas.errors import ModelError
from topolocate.schemas.records import Toponym

log = logging.getLogger("topolocate")

#: The most pieces that the network reads at once.
PASSAGE = 110
_UNREADABLE = regex.compile(
    rf"[\p{{L}}--[{w.SCRIPTS}]][[\p{{L}}\p{{M}}]--[{w.SCRIPTS}]]{{2,}}", regex.VERSION1
)


def _cut_quality(words: Sequence[Word], at: int) -> int:
    """How well a passage may end before this word: never inside a name, if it can be helped."""
    before, word = words[at - 1], words[at]
    long_word = words[at - 2].end - words[at - 2].start > 3 and words[at - 2].shape != w.TITLE
    if (
        word.gap == w.BLOCK
        or before.form in "。！？!?"
        or (before.form == "." and long_word and word.gap)
    ):
        return 3
    if word.gap == w.LINE or before.form in ",，、;":
        return 2
    return before.shape == word.shape == w.LOWER


def passages(words: Iterable[Word]) -> Iterator[list[Word]]:
    passage: list[Word] = []
    pieces = 0
    for word in words:
        passage.append(word)
        pieces += len(word.pieces)
        if pieces > PASSAGE:
            places = range(len(passage) - 1, len(passage) // 3, -1)
            cut = max(places, key=lambda at: _cut_quality(passage, at))
            yield passage[:cut]
            passage = passage[cut:]
            pieces = sum(len(word.pieces) for word in passage)
    if passage:
        yield passage


class Tagger:
    def __init__(self, folder: Path, gazetteer: Gazetteer) -> None:
        self._finder = NameFinder(gazetteer)
        options = onnxruntime.SessionOptions()
        # Passages are too short to share among threads. More cores take more processes.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False  # it would keep a plan for each length
        options.log_severity_level = 4
        try:
            tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
            self._session = onnxruntime.InferenceSession(
                folder / GRAPH, options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # neither library has a class of its own for all of them
            raise ModelError(
                f"{folder}: the recogniser is incomplete or damaged ({error}). "
                "Copy the whole folder, or train it again."
            ) from error
        self._splitter = Splitter(tokenizer, self._finder.is_large)
        self._warned: set[str] = set()

    def probabilities(self, words: Sequence[Word], matches: Sequence[Found]) -> NDArray[np.float32]:
        """A row for each word of a passage, and a column for each label."""
        pieces, features, firsts = piece_inputs(words, word_features(words, matches))
        [output] = self._session.run(None, {"ids": pieces[None], "feature_ids": features[None]})
        return output[0, firsts]

    def readings(self, text: str) -> Iterator[Reading]:
        for words in passages(self._splitter.split(text)):
            matches = self._finder.matches(words)
            yield from readings(words, matches, self.probabilities(words, matches))

    def toponyms(self, text: str) -> list[Toponym]:
        self._warn_of_script(text)
        return [
            Toponym(m.start, m.end, text[m.start : m.end], mention=m.kind)
            for m in choose(text, list(self.readings(text)))
        ]

    def _warn_of_script(self, text: str) -> None:
        """Once for each script. A Greek letter or a quoted word is not text in that script."""
        runs = [] if text.isascii() else _UNREADABLE.findall(text)
        if sum(map(len, runs)) < min(len(text) / 8, 100) or not runs:
            return
        script = unicodedata.name(max(runs, key=len)[0], "this").split()[0].title()
        if script not in self._warned:
            self._warned.add(script)
            log.warning(
                "The recogniser cannot read the %s script, and will miss place names in it. "
                "Mark their spans, or give --ner a model for that language.",
                script,
            )
