"""What a model family declares, and what it is given: an experiment and a training set."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.model import Model
from topolocate.schemas.network import EncoderSettings, NetworkSettings
from topolocate.schemas.rasters import RasterSettings
from topolocate.schemas.settings import S, Settings
from topolocate.schemas.wikipedia import WikipediaSettings
from topolocate.tasks.engine.step import Job, Output

Values = Mapping[str, Any]
#: The jobs that write a saved model, by their folder in a result: "model", "model/gazetteer".
Pieces = dict[str, Job]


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

    def split(
        self, label: str, fold: int, folds: int, salt: str = "", spans: bool = False
    ) -> tuple["Part", "Part"]:
        """The training part and the test part of one fold. With `spans`, they need no points."""
        from topolocate.tasks.corpora.split import split_corpus

        job = split_corpus.job(
            f"{label} fold {fold}" if folds > 1 else label,
            corpus=self.documents,
            name=self.corpus.name,
            fold=fold,
            folds=folds,
            salt=salt,
            spans=spans,
        )
        return Part(self.corpus, job / "train"), Part(self.corpus, job / "test")


@dataclass(frozen=True)
class Trial:
    """One model to train."""

    label: str
    train: list[Part]
    gazetteer: Job | None = None  # the index of gazetteers/; None for the embedded one alone
    wikipedia: Part | None = None  # link instances in the training cells, for +wiki and +pretrain
    transfer: bool = False  # it is to be tested on another corpus
    saved: bool = True  # not if it only answers one fold

    @property
    def corpora(self) -> list[Job | Output]:
        return [part.documents for part in self.train]

    def with_gazetteer(self, model: Job) -> Pieces:
        return {"model": model} | ({"model/gazetteer": self.gazetteer} if self.gazetteer else {})


@dataclass(frozen=True)
class NetworkRecipe:
    encoder: EncoderSettings
    training: NetworkSettings
    geo: bool
    pretrain: bool
    wikipedia: WikipediaSettings | None  # with +wiki or +pretrain


@dataclass(frozen=True)
class Experiment:
    name: str
    family: "Family"
    base: str  # the preset, with its suffixes
    own: Settings | None = None  # of the family's class
    network: NetworkRecipe | None = None  # of a network, or of a model that uses one

    def of(self, group: type[S]) -> S:
        assert isinstance(self.own, group)
        return self.own

    def settings(self) -> dict[str, Any]:
        """Every setting that it reads, as `--set` names them."""
        groups = [self.own]
        if self.network:
            groups += [self.network.encoder, self.network.training, self.network.wikipedia]
        values = {k: v for g in groups if g for k, v in g.model_dump(mode="json").items()}
        return {"base": self.base, **values}


@dataclass(frozen=True)
class Family:
    """A kind of model. Its module names one `FAMILY`, and has a line in `table.NAMES`."""

    presets: Mapping[str, Values]  # its experiments, and the settings of each
    fit: Callable[[Trial, Experiment], Pieces]
    load: Callable[[Path, Gazetteer], Model]
    #: The job that writes answers.parquet for a test part. By default, of what `load` gives.
    predict: Callable[[Trial, Experiment, Pieces, Part], Job] | None = None
    settings: type[Settings] | None = None  # one named `network` may name a network's experiment
    classes: bool = False  # it is scored on Garbin and Mani's classes too
    recognises: bool = False  # it finds its own spans, and is scored on them too
