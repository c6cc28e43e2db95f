"""Find the toponyms of unmarked texts: a pretrained NER model, joined with the gazetteer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.casing import Casing
from topolocate.models.recognition.entities import TaggedText
from topolocate.models.recognition.hashtags import in_hashtags
from topolocate.models.recognition.messages import messages
from topolocate.models.recognition.proposals import Proposal, propose
from topolocate.models.recognition.span_classifier import (
    Matrix,
    choose,
    examples,
    fit_trees,
    load_trees,
)
from topolocate.models.recognition.span_features import SpanFeatures
from topolocate.schemas.records import Document, Toponym

if TYPE_CHECKING:
    from topolocate.models.recognition.tagger import Tagger

DEFAULT_NER = "dslim/bert-base-NER"


class Recogniser:
    """`model` is a token classifier on the Hugging Face hub or in a folder."""

    def __init__(self, gazetteer: Gazetteer, model: str = DEFAULT_NER) -> None:
        self._gazetteer, self._model = gazetteer, model

    @cached_property
    def tagger(self) -> "Tagger":
        """Loaded when first needed: it takes seconds, and marked texts can do without it."""
        from topolocate.models.recognition.tagger import Tagger

        return Tagger(self._model)

    @cached_property
    def trees(self) -> Any:
        return load_trees()

    @cached_property
    def _casing(self) -> Casing:
        return Casing(self._gazetteer, self.tagger.rarity)

    @cached_property
    def _clues(self) -> SpanFeatures:
        return SpanFeatures(self._gazetteer, self._casing)

    def recognise(self, documents: Sequence[Document]) -> list[Document]:
        """The documents, all marked. Those that were marked already pass through."""
        marked = [replace(d, toponyms=()) if d.toponyms is None else d for d in documents]
        todo = [i for i, d in enumerate(documents) if d.toponyms is None and d.text.strip()]
        studied = self._study([documents[index] for index in todo]) if todo else ()
        for index, (document, proposals, clues) in zip(todo, studied, strict=True):
            text = document.text
            scores = self.trees.predict(clues, num_threads=1) if proposals else clues[:, 0]
            spans = choose(
                proposals, clues, scores, in_hashtags(text, self._gazetteer, self._casing)
            )
            toponyms = tuple(Toponym(start, end, text[start:end]) for start, end in spans)
            marked[index] = replace(document, toponyms=toponyms)
        return marked

    def learn(self, corpora: Sequence[Sequence[Document]]) -> None:
        """Replace the trees with ones fitted to marked corpora, and to messages made of them."""
        self.trees = fit_trees(
            examples(self._study([*corpus, *(message for _, message in messages(corpus))]))
            for corpus in corpora
        )

    def _study(
        self, documents: Sequence[Document]
    ) -> Iterator[tuple[Document, list[Proposal], Matrix]]:
        texts = [self._casing.restore(document.text) for document in documents]
        for document, text, tags in zip(documents, texts, self.tagger.tag(texts), strict=True):
            reading = TaggedText(document.text, text, tags)
            proposals = propose(reading, self._gazetteer)
            yield document, proposals, self._clues.of(reading, proposals)
