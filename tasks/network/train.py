"""Train a network on embedded corpora, and save it as a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from topolocate.models.network.batches import Rows
from topolocate.schemas.errors import InputError
from topolocate.schemas.network import EncoderSettings, NetworkSettings
from topolocate.schemas.tables import CELLS
from topolocate.tasks.engine.estimate import warn_if_slow
from topolocate.tasks.engine.progress import log, progress
from topolocate.tasks.engine.step import step
from topolocate.tasks.io.store import write_json, write_table
from topolocate.tasks.network.backend import keras_has_gpu, keras_session
from topolocate.tasks.network.encoders import copy_encoder
from topolocate.tasks.network.features import WindowFeatures, open_features
from topolocate.tasks.network.targets import (
    Labelled,
    Property,
    read_targets,
    training_cells,
    training_properties,
)

#: The `encoder` setting of a model that holds its own encoder, and the folder's name.
OWN_ENCODER = "encoder"

Examples = tuple[Rows, dict[str, np.ndarray]]


@step("train", resumable=True, gpu=True, extended_by="epochs")
def train_network(
    out: Path,
    *,
    parts: list[Labelled],
    wikipedia: Labelled | None,
    pretrain: bool,
    encoder: EncoderSettings,
    encoder_folder: Path | None,
    settings: NetworkSettings,
) -> None:
    """Classes and scaling come from `parts` alone. `encoder_folder` is copied into the model."""
    cells = training_cells(parts)
    if not len(cells.ids):
        raise InputError(
            "No training toponym has coordinates, so a network has nothing to learn. "
            "Add `lat` and `lon` to the corpus, or use --train-on."
        )
    properties = training_properties(parts, cells)
    sources = [*parts, wikipedia] if wikipedia else parts
    features = open_features([source["embedding"] for source in sources])
    examples = []
    for source, first in zip(sources, features.firsts, strict=False):
        rows, targets = read_targets(source, cells, properties)
        examples.append((rows + first, targets))
    links = len(examples[-1][0]) if wikipedia else 0
    if wikipedia and not links:
        log.warning("No Wikipedia link falls in a training cell: the corpus is used alone.")
    plan = {"corpus": (_join(examples), settings.epochs)}
    if pretrain and links:
        plan = {
            "wikipedia": (examples[-1], settings.pretrain_epochs),
            "corpus": (_join(examples[:-1]), settings.epochs),
        }

    with keras_session():
        from topolocate.models.network.architecture import Network
        from topolocate.models.network.training import Phase, Trainer
        from topolocate.tasks.network import checkpoint

        columns = np.array([measure.scale(measure.cells) for measure in properties])
        products = product_type(encoder, settings)
        network = Network(features.width, cells, settings, columns, products)
        trainer = Trainer(network, features, settings)
        checkpoint.restore_checkpoint(out, trainer)
        for name, ((rows, targets), epochs) in plan.items():
            done = len(trainer.history.get(name, ()))
            if isinstance(features, WindowFeatures):
                _warn_if_slow(features, rows, epochs - done, settings)
            training = trainer.train(
                Phase(name, rows, targets, epochs),
                lambda label, batches: progress(label, batches, unit="batch"),
            )
            for _ in progress(f"train on {name}", training, total=epochs - done, unit="epoch"):
                checkpoint.save_checkpoint(out, trainer)
        np.savez(out / "weights.npz", *(weight.numpy() for weight in network.trainable_variables))
        history = trainer.history

    write_table(
        out / "cells.parquet", CELLS, {"cell": cells.ids, "lat": cells.lat, "lon": cells.lon}
    )
    if encoder_folder:
        copy_encoder(encoder_folder, out / OWN_ENCODER)
    model = {
        "family": "network",
        "width": features.width,
        "encoder": encoder.model_dump(),
        "settings": settings.model_dump(),
    }
    write_json(out / "model.json", model)
    summary = {
        "history": _curves(history["corpus"], properties),
        "pretrain_history": _curves(history.get("wikipedia", []), properties),
        "instances": sum(len(rows) for rows, _ in examples) - links,
        "cells": len(cells.ids),
        "wikipedia_instances": links,
        "properties": [measure.name for measure in properties],
        "scaling": {
            p.name: {"mean": p.mean, "deviation": p.deviation, "known": p.known} for p in properties
        },
    }
    write_json(out / "summary.json", summary)
    if settings.schedule == "decay":  # with a cyclic rate, more epochs can go on from here
        checkpoint.remove_checkpoint(out)


def product_type(encoder: EncoderSettings, settings: NetworkSettings) -> str:
    """A BiLSTM trains with bfloat16 products on a CPU where they are native."""
    if settings.architecture != "bilstm" or encoder.precision == "float32" or keras_has_gpu():
        return "float32"
    from topolocate.models.encoders.transformer import has_bfloat16

    return "bfloat16" if has_bfloat16("cpu") else "float32"


def _join(examples: Sequence[Examples]) -> Examples:
    rows, targets = zip(*examples, strict=True)
    return np.concatenate(rows), {n: np.concatenate([t[n] for t in targets]) for n in targets[0]}


def _curves(history: list[dict[str, float]], properties: Sequence[Property]) -> dict[str, Any]:
    """Each loss by epoch. All but the total are unweighted."""
    names = {"loss": "total", "cell_loss": "cross-entropy", "point_loss": "distance (km)"}
    names |= {f"property_{n}_loss": f"{p.name} (sd)" for n, p in enumerate(properties)}
    return {name: [epoch[key] for epoch in history] for key, name in names.items() if history}


def _warn_if_slow(
    features: WindowFeatures, rows: Rows, epochs: int, settings: NetworkSettings
) -> None:
    tokens = features.tokens(rows) * epochs
    if settings.max_batches:
        tokens = int(tokens * min(settings.max_batches * settings.batch_size / len(rows), 1))
    # Two directions, four gates, two operations a weight, and three passes with the gradients.
    flops = 48 * settings.units * (features.width + settings.units)
    warn_if_slow(
        f"Training for up to {epochs} epochs",
        tokens * flops,
        "A GPU with KERAS_BACKEND=torch or jax, fewer `units` or fewer `epochs` is faster. "
        "A stopped run keeps its epochs.",
        on_gpu=keras_has_gpu(),
    )
