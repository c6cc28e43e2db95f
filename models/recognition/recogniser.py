"""Find the toponyms of unmarked texts."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.gazetteer.matcher import NameMatches, match_names
from topolocate.models.recognition import decoding
from topolocate.models.recognition.features import token_features
from topolocate.models.recognition.labels import FORMAT_2_GRAPH, GRAPH, LANGUAGES
from topolocate.models.text.language import guess, language_name, language_of
from topolocate.models.text.tokens import Tokens, tokenise
from topolocate.schemas.errors import ModelError, needs
from topolocate.schemas.records import Document, Toponym

if TYPE_CHECKING:
    from topolocate.models.recognition.format2 import Format2Tagger
    from topolocate.models.recognition.hub_tagger import HubTagger
    from topolocate.models.recognition.tagger import Tagger

log = logging.getLogger("topolocate")

SHIPPED = Path(__file__).parents[1] / "data" / "recogniser"
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(@.+)?")
_IN_NAMES = frozenset("-‐‑–.'’・·")
_BATCH = 300_000  # characters
#: The most probability that a toponym has in a language that the network was not trained for.
UNTRAINED = 0.5
#: In fewer characters, the detector takes Hindi for Marathi and Danish for Norwegian.
_TELLS_LANGUAGE = 45
_TRAINED = {*LANGUAGES, "ms"}  # Indonesian is taken for Malay
_PROSE = 8  # words in small letters


def _batches(documents: Sequence[Document]) -> Iterator[Sequence[Document]]:
    start = size = 0
    for end, document in enumerate(documents, 1):
        size += len(document.text)
        if size >= _BATCH or end == len(documents):
            yield documents[start:end]
            start, size = end, 0


def _is_untrained(document: Document, lang: str) -> bool:
    if not lang:
        # A list of names has no language, but prose has. The detector lacks many, such as Hausa.
        words = document.text[:240].split()
        prose = sum(w.isalpha() and w.islower() for w in words) >= max(_PROSE, len(words) / 2)
        return prose and guess(document.text) not in _TRAINED
    known = document.lang or len(document.text) >= _TELLS_LANGUAGE
    return bool(known) and lang not in _TRAINED


def _own_tagger(folder: Path) -> "Tagger | Format2Tagger":
    if folder == SHIPPED or (folder / GRAPH).is_file():
        from topolocate.models.recognition.tagger import Tagger

        return Tagger(folder)
    from topolocate.models.recognition.format2 import Format2Tagger

    return Format2Tagger(folder)


class Recogniser:
    """`model` is a fine-tuned recogniser's folder, or a Hugging Face tagger's name or folder."""

    def __init__(self, gazetteer: Gazetteer, model: str | Path | None = None) -> None:
        self._gazetteer, self._model = gazetteer, model or SHIPPED
        self._warned: set[str] = set()

    @cached_property
    def tagger(self) -> "Tagger | Format2Tagger | HubTagger":
        """Loaded when first needed, since marked texts can do without it."""
        path = Path(self._model)
        for folder in (path, path / "model"):
            if folder == SHIPPED or any((folder / n).is_file() for n in (GRAPH, FORMAT_2_GRAPH)):
                try:
                    return _own_tagger(folder)
                except Exception as error:  # no library has a class of its own for all of them
                    raise ModelError(
                        f"{folder}: the recogniser is incomplete or damaged ({error}). "
                        "Copy the whole folder, or train it again."
                    ) from error
        hub_name = not path.exists() and _HUB_NAME.fullmatch(str(self._model))
        if not (hub_name or (path / "config.json").is_file()):
            cause = (
                f"it holds neither {GRAPH} nor config.json" if path.is_dir() else "no such folder"
            )
            raise ModelError(
                f"{self._model}: {cause}. Give the folder of a fine-tuned recogniser, or a "
                "Hugging Face tagger's folder or name."
            )
        with needs(f'The Hugging Face tagger "{self._model}"'):
            from topolocate.models.recognition.hub_tagger import HubTagger

        return HubTagger(str(self._model))

    def _with_own_signs(self, tokens: Tokens, matches: NameMatches) -> NameMatches:
        """A user's "Plot B/12" may match with its sign, but "Wet Field" is not "wet, field"."""
        kept = np.ones(len(matches.first), bool)
        for at in np.flatnonzero(matches.own & (matches.last - matches.first > 1)).tolist():
            words = tokens.word[matches.first[at] : matches.last[at]].tolist()
            signs = {tokens.forms[word] for word in words if not tokens.keys[word]} - _IN_NAMES
            if signs:
                places = self._gazetteer.places(self._gazetteer.entries(matches.name[[at]]).row)
                kept[at] = any(all(sign in place.name for sign in signs) for place in places)
        return matches.take(kept)

    def _toponyms(
        self, documents: Sequence[Document], given: Tokens | None
    ) -> Iterator[list[Toponym]]:
        if not hasattr(self.tagger, "probabilities"):
            yield from (self.tagger.toponyms(document.text) for document in documents)
            return
        for batch in _batches(documents):
            languages = list(map(language_of, batch))
            english = [lang in ("en", "") for lang in languages]
            texts = [document.text for document in batch]
            tokens = given if given and given.texts == texts else tokenise(texts)
            matches = self._with_own_signs(tokens, match_names(self._gazetteer, tokens, languages))
            features = token_features(self._gazetteer, tokens, matches)
            probabilities = self.tagger.probabilities(tokens, features)
            found = decoding.toponyms(tokens, matches, probabilities, english)
            for document, toponyms, lang in zip(batch, found, languages, strict=True):
                untrained = self._model == SHIPPED and _is_untrained(document, lang)
                yield self._doubted(toponyms, lang) if untrained else toponyms

    def _doubted(self, toponyms: list[Toponym], lang: str) -> list[Toponym]:
        if lang not in self._warned:
            self._warned.add(lang)
            log.warning(
                "The recogniser was not trained for %s. It will miss and mistake place names "
                "there, and gives none a confidence above %s. Mark their spans, or give --ner a "
                "model for that language.",
                language_name(lang) if lang else "the language of a text, which was not identified",
                UNTRAINED,
            )
        return [replace(t, probability=(t.probability or 0) * UNTRAINED) for t in toponyms]

    def recognise(
        self, documents: Sequence[Document], tokens: Tokens | None = None
    ) -> list[Document]:
        """The documents, all marked. Those that were marked already pass through.

        `tokens` are those of the documents' texts, if the caller has them.
        """
        raw = [d for d in documents if d.toponyms is None and d.text.strip()]
        found = self._toponyms(raw, tokens)
        return [
            replace(d, toponyms=tuple(next(found)) if d.text.strip() else ())
            if d.toponyms is None
            else d
            for d in documents
        ]
