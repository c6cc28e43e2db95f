"""Wire one experiment on one corpus: split, train, predict, evaluate."""

from dataclasses import dataclass, replace

from topolocate.flows.wikipedia import wikipedia_parts
from topolocate.schemas.errors import InputError
from topolocate.tasks.corpora.split import whole_test, without_copies
from topolocate.tasks.engine.step import Job
from topolocate.tasks.evaluation.evaluate import evaluate
from topolocate.tasks.families.family import Corpus, Experiment, NetworkRecipe, Part, Pieces, Trial
from topolocate.tasks.families.table import predict


@dataclass(frozen=True)
class Setup:
    """What the experiments on one corpus share."""

    corpus: Corpus
    folds: int
    train_on: list[Corpus]
    gazetteer: Job | None
    links: Job | None

    @property
    def transfer(self) -> bool:
        return bool(self.train_on) and all(c.name != self.corpus.name for c in self.train_on)


@dataclass(frozen=True)
class Result:
    corpus: Corpus
    experiment: Experiment
    evaluation: Job
    model: Pieces

    def __str__(self) -> str:
        return f"{self.corpus.name}/{self.experiment.name}"

    @property
    def jobs(self) -> list[Job]:
        return [self.evaluation, *self.model.values()]


def wire(setup: Setup, experiment: Experiment) -> Result:
    corpus = setup.corpus
    label = f"{corpus.name}/{experiment.name}"
    spans = experiment.family.recognises
    others = _other_corpora(setup, spans)
    if setup.transfer:
        test = Part(
            corpus, whole_test.job(corpus.name, corpus=corpus.job, name=corpus.name, spans=spans)
        )
        trials, tests = [Trial(label, others)], [test]
    else:
        whole = Part(corpus, corpus.job)
        splits = [
            whole.split(corpus.name, fold, setup.folds, spans=spans) for fold in range(setup.folds)
        ]
        tests = [test for _, test in splits]
        trials = [
            Trial(f"{label} fold {fold}" if setup.folds > 1 else label, [train, *others])
            for fold, (train, _) in enumerate(splits)
        ]
        if setup.folds > 1:
            trials.append(Trial(f"{label} on all documents", [whole, *others]))
    trials = [
        replace(
            trial, gazetteer=setup.gazetteer, transfer=setup.transfer, saved=trial is trials[-1]
        )
        for trial in trials
    ]
    if experiment.network:
        trials = _with_extras(label, trials, experiment.network, setup)
    models = [experiment.family.fit(trial, experiment) for trial in trials]
    evaluation = evaluate.job(
        label,
        corpus=corpus.job,
        folds=[
            {
                "train": trial.corpora,
                "test": test.documents,
                "answers": _predict(trial, experiment, model, test) / "answers.parquet",
            }
            for trial, model, test in zip(trials, models, tests, strict=False)
        ],
        summary=models[-1]["model"] / "summary.json",
        names={"corpus": corpus.name, "experiment": experiment.name},
        train_on=[other.name for other in setup.train_on],
        settings=experiment.settings(),
        classes=experiment.family.classes,
        recognises=experiment.family.recognises,
        gazetteer=setup.gazetteer,
    )
    return Result(corpus, experiment, evaluation, models[-1])


def _other_corpora(setup: Setup, spans: bool) -> list[Part]:
    tested = setup.corpus
    return [
        Part(
            other,
            without_copies.job(
                f"{other.name} less {tested.name}",
                corpus=other.job,
                name=other.name,
                other=tested.job,
                spans=spans,
            ),
        )
        for other in setup.train_on
        if other.name != tested.name
    ]


def _with_extras(label: str, trials: list[Trial], net: NetworkRecipe, setup: Setup) -> list[Trial]:
    """Check that the workspace has what the suffixes need, and add Wikipedia's instances."""
    if net.geo and not any(part.corpus.rasters for part in trials[0].train):
        raise InputError(f"{label}: +geo needs a raster. Drop one into rasters/, or fetch one.")
    if net.wikipedia is None:
        return trials
    if setup.links is None:
        raise InputError(
            f"{label}: needs a Wikipedia dump. Drop one into wikipedia/, or fetch one."
        )
    trainings = [trial.train for trial in trials]
    parts = wikipedia_parts(label, setup.links, trainings, net.training.nside, net.wikipedia)
    return [replace(trial, wikipedia=part) for trial, part in zip(trials, parts, strict=True)]


def _predict(trial: Trial, experiment: Experiment, pieces: Pieces, test: Part) -> Job:
    if experiment.family.predict:
        return experiment.family.predict(trial, experiment, pieces, test)
    gazetteer = pieces.get("model/gazetteer")
    return predict.job(
        trial.label, model=pieces["model"], documents=test.documents, gazetteer=gazetteer
    )
