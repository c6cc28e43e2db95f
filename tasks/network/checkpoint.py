"""Keep a training's whole state after each epoch."""

import json
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from topolocate.models.network.training import Trainer
from topolocate.tasks.engine.progress import log

#: Hidden, and so no part of the saved model.
NAME = ".checkpoint.npz"
_PARTIAL = ".checkpoint.partial"


def save_checkpoint(folder: Path, trainer: Trainer) -> None:
    state = json.dumps(
        {
            "history": trainer.history,
            "batch_limit": trainer.batch_limit,
            "epochs": trainer.settings.epochs,
        }
    )
    with (folder / _PARTIAL).open("wb") as file:
        np.savez(file, state, *(variable.numpy() for variable in trainer.variables))
    (folder / _PARTIAL).replace(folder / NAME)


def restore_checkpoint(folder: Path, trainer: Trainer) -> None:
    """Take up the state in `folder`, if it is whole and a clean run would pass through it."""
    if not (folder / NAME).exists():
        return
    try:
        with (folder / NAME).open("rb") as file, np.load(file) as archive:
            text, *values = archive.values()
    except (BadZipFile, EOFError, ValueError):
        log.warning("The checkpoint is damaged: training starts again.")
        return
    if [value.shape for value in values] != [tuple(v.shape) for v in trainer.variables]:
        log.warning("The checkpoint is from another Keras backend: training starts again.")
        return
    state, settings = json.loads(text.item()), trainer.settings
    # A rate that decays depends on the number of epochs from the first step on.
    other_rates = settings.schedule == "decay" and state["epochs"] != settings.epochs
    if other_rates or len(state["history"].get("corpus", ())) > settings.epochs:
        return
    for variable, value in zip(trainer.variables, values, strict=True):
        variable.assign(value)
    trainer.history, trainer.batch_limit = state["history"], state["batch_limit"]
    log.info("Training resumes after epoch %d.", sum(map(len, trainer.history.values())))


def remove_checkpoint(folder: Path) -> None:
    for name in (NAME, _PARTIAL):
        (folder / name).unlink(missing_ok=True)
