"""wikipedia/ -> coordinates -> places -> links, once for all corpora; then a selection for each."""

from pathlib import Path

from topolocate.schemas.wikipedia import WikipediaSettings
from topolocate.tasks.engine.step import Job
from topolocate.tasks.families.family import Corpus, Part
from topolocate.tasks.io.files import is_stray
from topolocate.tasks.wikipedia.coordinates import read_coordinates
from topolocate.tasks.wikipedia.links import find_links, gather_links
from topolocate.tasks.wikipedia.places import index_places
from topolocate.tasks.wikipedia.selection import merge_selections, select_links


def links(files: list[Path]) -> Job:
    """The links to located pages in all the files of wikipedia/."""
    sources = [
        read_coordinates.job(f"wikipedia/{file.name}", file=file)
        for file in sorted(files)
        if not is_stray(file)
    ]
    index = index_places.job("wikipedia", sources=sources)
    parts = [find_links.job(s.label, source=s, places=index / "places.sqlite") for s in sources]
    return gather_links.job("wikipedia", parts=parts, counts=index)


def wikipedia_parts(
    label: str, links: Job, trainings: list[list[Part]], nside: int, settings: WikipediaSettings
) -> list[Part]:
    """The instances for each training set. They share a corpus, which is embedded once."""
    selections = [
        select_links.job(
            label if len(trainings) == 1 else f"{label} {number + 1} of {len(trainings)}",
            links=links,
            training=[part.documents for part in training],
            nside=nside,
            settings=settings,
        )
        for number, training in enumerate(trainings)
    ]
    first = trainings[0][0].corpus
    union = merge_selections.job(label, selections=selections)
    corpus = Corpus(f"wikipedia for {first.name}", union, first.rasters)
    return [Part(corpus, selection) for selection in selections]
