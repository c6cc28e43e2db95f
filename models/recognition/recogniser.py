"""Find the toponyms of unmarked texts."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.labels import GRAPH
from topolocate.schemas.errors import ModelError, needs
from topolocate.schemas.records import Document

if TYPE_CHECKING:
    from topolocate.models.recognition.hub_tagger import HubTagger
    from topolocate.models.recognition.tagger import Tagger

SHIPPED = Path(__file__).parents[1] / "data" / "recogniser"
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(@.+)?")


class Recogniser:
    """`model` is a fine-tuned recogniser's folder, or a Hugging Face tagger's name or folder."""

    def __init__(self, gazetteer: Gazetteer, model: str | Path | None = None) -> None:
        self._gazetteer, self._model = gazetteer, model or SHIPPED

    @cached_property
    def tagger(self) -> "Tagger | HubTagger":
        """Loaded when first needed, since marked texts can do without it."""
        path = Path(self._model)
        for folder in (path, path / "model"):
            if folder == SHIPPED or (folder / GRAPH).is_file():
                from topolocate.models.recognition.tagger import Tagger

                return Tagger(folder, self._gazetteer)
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

    def recognise(self, documents: Sequence[Document]) -> list[Document]:
        """The documents, all marked. Those that were marked already pass through."""
        return [
            replace(d, toponyms=tuple(self.tagger.toponyms(d.text)) if d.text.strip() else ())
            if d.toponyms is None
            else d
            for d in documents
        ]
