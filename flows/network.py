"""Wire a network: instances -> embed -> pool -> train -> predict."""

from pathlib import Path
from typing import Any

from topolocate.schemas.errors import SettingsError
from topolocate.schemas.network import EncoderSettings, NetworkSettings
from topolocate.tasks.engine.step import Job
from topolocate.tasks.families.trial import Corpus, Part, Trial
from topolocate.tasks.network.embed import embed
from topolocate.tasks.network.encoders import find_encoder
from topolocate.tasks.network.instances import cut_instances
from topolocate.tasks.network.pool import pool
from topolocate.tasks.network.saved import predict_network
from topolocate.tasks.network.targets import find_targets
from topolocate.tasks.network.train import OWN_ENCODER, train_network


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
        from topolocate.flows.rasters import samples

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
