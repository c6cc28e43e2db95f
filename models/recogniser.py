"""Find the toponyms of unmarked texts: a pretrained NER model, joined with the gazetteer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from topolocate.models.casing import Casing
from topolocate.models.entities import Reading, Tags
from topolocate.models.gazetteer import Gazetteer
from topolocate.models.hashtags import in_hashtags
from topolocate.models.joining import Joiner
from topolocate.schemas.records import Document, Toponym

if TYPE_CHECKING:
    from topolocate.models.tagger import Tagger

DEFAULT_NER = "dslim/distilbert-NER"


class Recogniser:
    """`model` is a token classifier on the Hugging Face hub or in a folder."""

    def __init__(self, gazetteer: Gazetteer, model: str = DEFAULT_NER) -> None:
        self._gazetteer, self._model = gazetteer, model

    @cached_property
    def tagger(self) -> "Tagger":
        """Loaded when first needed: it takes seconds, and marked texts can do without it."""
        from topolocate.models.tagger import Tagger

        return Tagger(self._model)

    @cached_property
    def _casing(self) -> Casing:
        return Casing(self._gazetteer, self.tagger.rarity)

    def recognise(self, documents: Sequence[Document]) -> list[Document]:
        """The documents, all marked. Those that were marked already pass through."""
        marked = [replace(d, toponyms=()) if d.toponyms is None else d for d in documents]
        todo = [i for i, d in enumerate(documents) if d.toponyms is None and d.text.strip()]
        if todo:
            texts = [self._casing.restore(documents[index].text) for index in todo]
            for index, text, tags in zip(todo, texts, self.tagger.tag(texts), strict=True):
                toponyms = self._join(documents[index].text, text, tags)
                marked[index] = replace(documents[index], toponyms=toponyms)
        return marked

    def _join(self, original: str, text: str, tags: Tags) -> tuple[Toponym, ...]:
        joiner = Joiner(original, text, Reading(text, tags), self._gazetteer, self._casing)
        spans = joiner.spans(in_hashtags(original, self._gazetteer, self._casing))
        return tuple(Toponym(start, end, original[start:end]) for start, end in spans)
