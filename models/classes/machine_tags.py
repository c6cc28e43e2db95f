"""Machine tags: a place for each toponym, from the gazetteer and the text alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from topolocate.models.classes.discriminators import discriminate
from topolocate.models.classes.passage import Passage, read_passage
from topolocate.models.classes.senses import Senses, gather
from topolocate.models.gazetteer.lookup import Gazetteer, normalise
from topolocate.schemas.records import Place, Toponym

Method = Literal["preference", "discriminators", "combined"]


@dataclass(frozen=True, slots=True)
class MachineTags:
    """What the annotator makes of one document. Each list has an item for each toponym."""

    passage: Passage
    names: list[str]  # normalised
    senses: list[Senses]
    preferred: list[Place | None]
    discriminated: dict[int, Place]  # by the toponym's own context
    settled: list[Place | None]  # by that, or by another mention of the name in the document

    def places(self, method: Method) -> list[Place | None]:
        if method == "combined":
            return [a or b for a, b in zip(self.settled, self.preferred, strict=True)]
        return list(self.preferred if method == "preference" else self.settled)


class Annotator:
    def __init__(self, gazetteer: Gazetteer) -> None:
        self.senses = lru_cache(maxsize=2**15)(lambda name: gather(gazetteer.lookup(name)))
        self._normalise = lru_cache(maxsize=2**15)(normalise)

    def tag(self, text: str, toponyms: Sequence[Toponym]) -> MachineTags:
        """Reads the toponyms' spans, and none of their labels."""
        passage = read_passage(text, toponyms)
        names = [self._normalise(toponym.text) for toponym in toponyms]
        senses = [self.senses(toponym.text) for toponym in toponyms]
        preferred = [own.preferred for own in senses]
        discriminated = discriminate(passage, senses)
        settled = _one_sense(names, discriminated)
        return MachineTags(passage, names, senses, preferred, discriminated, settled)


def _one_sense(names: Sequence[str], discriminated: Mapping[int, Place]) -> list[Place | None]:
    """Give bare mentions the place of the discriminated ones, where those agree."""
    agreed: dict[str, Place | None] = {}
    for index, place in discriminated.items():
        name = names[index]
        agreed[name] = place if agreed.get(name, place) == place else None
    return [discriminated.get(index) or agreed.get(name) for index, name in enumerate(names)]
