"""Wire a corpus's cells, and the raster properties sampled at them."""

from topolocate.tasks.engine.step import Job
from topolocate.tasks.families.family import Corpus
from topolocate.tasks.rasters.cells import find_cells, join_properties
from topolocate.tasks.rasters.files import sidecars
from topolocate.tasks.rasters.sample import sample_raster


def _cells(corpus: Corpus, nside: int) -> Job:
    return find_cells.job(corpus.name, toponyms=corpus.job / "toponyms.parquet", nside=nside)


def samples(corpus: Corpus, nside: int) -> dict[str, Job]:
    """For each property, a job that writes its values at the corpus's cells and gold points."""
    return {
        name: sample_raster.job(
            f"{corpus.name} {name}",
            cells=_cells(corpus, nside),
            nside=nside,
            file=raster.file,
            sidecars=sidecars(raster.file),
            settings=raster.settings,
        )
        for name, raster in sorted(corpus.rasters.items())
    }


def cells_table(corpus: Corpus, nside: int, properties: dict[str, Job]) -> Job:
    """The job that writes the published cells.parquet."""
    cells = _cells(corpus, nside)
    if not properties:
        return cells
    return join_properties.job(f"{corpus.name} table", cells=cells, properties=properties)
