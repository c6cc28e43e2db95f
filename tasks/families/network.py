"""Wire a network: instances -> embed -> pool -> train -> predict."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from topolocate.schemas.errors import SettingsError
from topolocate.schemas.network import PRESETS, EncoderSettings, NetworkSettings
from topolocate.tasks.engine.step import Job, Output
from topolocate.tasks.families.cells import samples
from topolocate.tasks.families.family import Corpus, Experiment, Family, Part, Pieces, Trial
from topolocate.tasks.network.embed import embed
from topolocate.tasks.network.encoders import find_encoder
from topolocate.tasks.network.instances import cut_instances
from topolocate.tasks.network.pool import pool
from topolocate.tasks.network.saved import load, predict_network
from topolocate.tasks.network.targets import find_targets
from topolocate.tasks.network.train import OWN_ENCODER, train_network

#: A ranker must learn from the answers of networks that did not see those documents.
CROSS_FOLDS = 5


def embedding(
    corpus: Corpus, encoder: EncoderSettings, settings: NetworkSettings
) -> dict[str, Any]:
    """The whole corpus is embedded, so that every split and experiment shares its shards."""
    source = find_encoder(encoder.encoder)
    lists = cut_instances.job(
        corpus.name,
        corpus=corpus.job,
        encoder=source,
        kinds=list(settings.kinds),
        settings=encoder.windows,
    )
    how = {"encoder": source, "layer": encoder.encoder_layer, "precision": encoder.precision}
    shards = {k: embed.each("windows", lists, f"{k}-*.parquet", **how) for k in settings.kinds}
    instances = lists / "instances.parquet"
    if settings.architecture == "bilstm":
        return {"instances": instances, "shards": shards}
    return {"instances": instances, "pooled": pool.job(corpus.name, instances=instances, **shards)}


def fit(
    trial: Trial,
    encoder: EncoderSettings,
    settings: NetworkSettings,
    *,
    geo: bool,
    pretrain: bool,
    portable: bool = True,
) -> Job:
    """A `portable` model takes a copy of an encoder that is a folder. A fold's needs none."""
    if geo and not any(part.corpus.rasters for part in trial.train):
        raise SettingsError(
            f"{trial.label}: +geo needs a raster. Put one in rasters/, or see `topolocate fetch`."
        )

    def labelled(part: Part) -> dict[str, Any]:
        label = f"{trial.label} {part.corpus.name}"
        targets = find_targets.job(label, documents=part.documents, nside=settings.nside)
        return {
            "embedding": embedding(part.corpus, encoder, settings),
            "targets": targets / "targets.parquet",
            "properties": samples(part.corpus, settings.nside) if geo else {},
        }

    source = find_encoder(encoder.encoder)
    local = isinstance(source, Path)
    return train_network.job(
        trial.label,
        parts=[labelled(part) for part in trial.train],
        wikipedia=labelled(trial.wikipedia) if trial.wikipedia else None,
        pretrain=pretrain,
        # A path of this machine has no place in a saved model.
        encoder=encoder.model_copy(update={"encoder": OWN_ENCODER if local else source}),
        encoder_folder=source if local and portable else None,
        settings=settings,
    )


def predict(
    label: str, model: Job, test: Part, encoder: EncoderSettings, settings: NetworkSettings
) -> Job:
    return predict_network.job(
        label,
        model=model,
        documents=test.documents,
        embedding=embedding(test.corpus, encoder, settings),
    )


def _fit(trial: Trial, experiment: Experiment) -> Pieces:
    net = experiment.network
    assert net
    options = {"geo": net.geo, "pretrain": net.pretrain, "portable": trial.saved}
    return {"model": fit(trial, net.encoder, net.training, **options)}


def _predict(trial: Trial, experiment: Experiment, pieces: Pieces, test: Part) -> Job:
    net = experiment.network
    assert net
    return predict(trial.label, pieces["model"], test, net.encoder, net.training)


def regions(trial: Trial, experiment: Experiment, model: Job, test: Part) -> Output:
    """The likeliest cells of a test part's toponyms, for another model to choose among."""
    return _predict(trial, experiment, {"model": model}, test) / "regions.parquet"


def cross_fitted(trial: Trial, experiment: Experiment) -> list[list[Output]]:
    """For each training corpus, the regions of networks that did not see those documents."""
    answers: list[list[Output]] = [[] for _ in trial.train]
    for fold in range(CROSS_FOLDS):
        splits = [
            part.split(f"{trial.label} {part.corpus.name} cross-fit", fold, CROSS_FOLDS, "inner")
            for part in trial.train
        ]
        label, train = f"{trial.label} cross-fit {fold}", [train for train, _ in splits]
        model = _fit(replace(trial, label=label, train=train, saved=False), experiment)["model"]
        for found, (_, test) in zip(answers, splits, strict=True):
            named = replace(trial, label=f"{label} {test.corpus.name}")
            found.append(regions(named, experiment, model, test))
    return answers


FAMILY = Family(PRESETS, _fit, lambda folder, _: load(folder), _predict)
