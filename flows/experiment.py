"""Wire one experiment on one corpus: split, train, predict, evaluate."""

from dataclasses import dataclass, replace

from topolocate.flows import network
from topolocate.flows.wikipedia import wikipedia_parts
from topolocate.schemas.errors import InputError
from topolocate.schemas.experiments import Experiment, NetworkRecipe
from topolocate.tasks.engine.step import Job
from topolocate.tasks.evaluation.evaluate import evaluate
from topolocate.tasks.evaluation.split import split_corpus, whole_test, without_copies
from topolocate.tasks.families.classifier import train_classifier
from topolocate.tasks.families.hybrid import predict_hybrid, train_hybrid
from topolocate.tasks.families.lookup import train_lookup
from topolocate.tasks.families.population import train_population
from topolocate.tasks.families.saved import EMBEDDED, predict
from topolocate.tasks.families.trial import Corpus, Part, Trial

#: A ranker must learn from the answers of networks that did not see those documents.
CROSS_FOLDS = 5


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
    model: dict[str, Job]  # the pieces of the saved model, by their folder in the result

    def __str__(self) -> str:
        return f"{self.corpus.name}/{self.experiment.name}"

    @property
    def jobs(self) -> list[Job]:
        return [self.evaluation, *self.model.values()]


def wire(setup: Setup, experiment: Experiment) -> Result:
    corpus = setup.corpus
    label = f"{corpus.name}/{experiment.name}"
    others = _other_corpora(setup)
    if setup.transfer:
        test = Part(corpus, whole_test.job(corpus.name, corpus=corpus.job))
        trials, tests = [Trial(label, others)], [test]
    else:
        whole = Part(corpus, corpus.job)
        splits = [_split(corpus.name, whole, fold, setup.folds) for fold in range(setup.folds)]
        tests = [test for _, test in splits]
        trials = [
            Trial(f"{label} fold {fold}" if setup.folds > 1 else label, [train, *others])
            for fold, (train, _) in enumerate(splits)
        ]
        if setup.folds > 1:
            trials.append(Trial(f"{label} on all documents", [whole, *others]))
    trials = [replace(trial, gazetteer=setup.gazetteer) for trial in trials]
    if experiment.network:
        trials = _with_extras(label, trials, experiment.network, setup)
    models = [_fit(trial, experiment, setup, saved=trial is trials[-1]) for trial in trials]
    evaluation = evaluate.job(
        label,
        corpus=corpus.job,
        folds=[
            {
                "train": [part.documents for part in trial.train],
                "test": test.documents,
                "answers": _predict(trial, experiment, model, test) / "answers.parquet",
            }
            for trial, model, test in zip(trials, models, tests, strict=False)
        ],
        summary=models[-1]["model"] / "summary.json",
        names={"corpus": corpus.name, "experiment": experiment.name},
        train_on=[other.name for other in setup.train_on],
        settings=experiment.settings(),
        classes=experiment.family == "classifier",
    )
    return Result(corpus, experiment, evaluation, models[-1])


def _other_corpora(setup: Setup) -> list[Part]:
    tested = setup.corpus
    return [
        Part(
            other,
            without_copies.job(
                f"{other.name} less {tested.name}",
                corpus=other.job,
                name=other.name,
                other=tested.job,
            ),
        )
        for other in setup.train_on
        if other.name != tested.name
    ]


def _split(label: str, part: Part, fold: int, folds: int, salt: str = "") -> tuple[Part, Part]:
    job = split_corpus.job(
        f"{label} fold {fold}" if folds > 1 else label,
        corpus=part.documents,
        name=part.corpus.name,
        fold=fold,
        folds=folds,
        salt=salt,
    )
    return Part(part.corpus, job / "train"), Part(part.corpus, job / "test")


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


def _fit_network(trial: Trial, net: NetworkRecipe, *, saved: bool) -> Job:
    return network.fit(
        trial, net.encoder, net.training, geo=net.geo, pretrain=net.pretrain, portable=saved
    )


def _cross_fitted(trial: Trial, net: NetworkRecipe) -> list[list[Job]]:
    """For each training corpus, the network's answers on documents that it was not trained on."""
    answers: list[list[Job]] = [[] for _ in trial.train]
    for fold in range(CROSS_FOLDS):
        label = f"{trial.label} cross-fit {fold}"
        splits = [
            _split(f"{trial.label} {part.corpus.name} cross-fit", part, fold, CROSS_FOLDS, "inner")
            for part in trial.train
        ]
        inner = replace(trial, label=label, train=[train for train, _ in splits])
        model = _fit_network(inner, net, saved=False)
        for jobs, (_, test) in zip(answers, splits, strict=True):
            name = f"{label} {test.corpus.name}"
            jobs.append(network.predict(name, model, test, net.encoder, net.training))
    return answers


def _fit(trial: Trial, experiment: Experiment, setup: Setup, *, saved: bool) -> dict[str, Job]:
    label, net = trial.label, experiment.network
    corpora = [part.documents for part in trial.train]
    pieces = {"model/gazetteer": trial.gazetteer} if trial.gazetteer else {}
    match experiment.family:
        case "network":
            assert net
            return {"model": _fit_network(trial, net, saved=saved)}
        case "lookup":
            return {"model": train_lookup.job(label, corpora=corpora)}
        case "population":
            model = train_population.job(experiment.name)
        case "classifier":
            model = train_classifier.job(
                label, corpora=corpora, gazetteer=trial.gazetteer, settings=experiment.classifier
            )
        case "hybrid":
            regions = None
            if net:
                regions = [[j / "regions.parquet" for j in c] for c in _cross_fitted(trial, net)]
                own = replace(trial, label=f"{label} network")
                pieces["model/network"] = _fit_network(own, net, saved=saved)
            model = train_hybrid.job(
                label,
                corpora=corpora,
                gazetteer=trial.gazetteer,
                regions=regions,
                transfer=setup.transfer,
                settings=experiment.hybrid,
            )
    return {"model": model.reading(EMBEDDED), **pieces}


def _predict(trial: Trial, experiment: Experiment, pieces: dict[str, Job], test: Part) -> Job:
    label, model, net = trial.label, pieces["model"], experiment.network
    if net is None:
        gazetteer = pieces.get("model/gazetteer")
        job = predict.job(label, model=model, documents=test.documents, gazetteer=gazetteer)
        return job.reading(*model.implicit)
    if experiment.family == "network":
        return network.predict(label, model, test, net.encoder, net.training)
    cells = network.predict(
        f"{label} network", pieces["model/network"], test, net.encoder, net.training
    )
    return predict_hybrid.job(
        label,
        model=model,
        documents=test.documents,
        gazetteer=trial.gazetteer,
        regions=cells / "regions.parquet",
    ).reading(EMBEDDED)
