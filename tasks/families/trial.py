"""What the wiring of a model is given: the workspace's inputs, and a training set."""

from dataclasses import dataclass, field
from pathlib import Path

from topolocate.schemas.rasters import RasterSettings
from topolocate.tasks.engine.step import Job, Output


@dataclass(frozen=True)
class Raster:
    file: Path
    settings: RasterSettings


@dataclass(frozen=True)
class Corpus:
    name: str
    job: Job  # writes a corpus folder with every document, whatever its split
    rasters: dict[str, Raster] = field(default_factory=dict)  # by property


@dataclass(frozen=True)
class Part:
    """Some documents of a corpus. Labels come from `documents` alone; a test part has none."""

    corpus: Corpus
    documents: Job | Output  # a corpus folder


@dataclass(frozen=True)
class Trial:
    """One model to train."""

    label: str
    train: list[Part]
    gazetteer: Job | None = None  # the index of gazetteers/; None for the embedded one alone
    wikipedia: Part | None = None  # link instances in the training cells, for +wiki and +pretrain
