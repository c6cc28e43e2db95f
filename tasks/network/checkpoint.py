"""Keep a training's whole state after each epoch."""

import json
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import keras
import numpy as np

from topolocate.models.network.training import Trainer
from topolocate.tasks.engine.cache import series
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
            "backend": keras.backend.backend(),
        }
    )
    with (folder / _PARTIAL).open("wb") as file:
        np.savez(file, state, *(variable.numpy() for variable in trainer.variables))
    (folder / _PARTIAL).replace(folder / NAME)


def _usable(folder: Path, trainer: Trainer) -> tuple[dict[str, Any], list[np.ndarray]] | None:
    """The state in `folder`, if it is whole and a clean run would pass through it."""
    try:
        with (folder / NAME).open("rb") as file, np.load(file) as archive:
            text, *values = archive.values()
    except FileNotFoundError:
        return None
    except (BadZipFile, EOFError, ValueError):
        log.warning("The checkpoint is damaged, and is not used.")
        return None
    state, settings = json.loads(text.item()), trainer.settings
    if state["backend"] != keras.backend.backend():
        log.warning("A checkpoint is from another Keras backend, and is not used.")
        return None
    # A rate that decays depends on the number of epochs from the first step on.
    other_rates = settings.schedule == "decay" and state["epochs"] != settings.epochs
    too_far = len(state["history"].get("corpus", ())) > settings.epochs
    return None if other_rates or too_far else (state, values)


def _epochs_done(history: dict[str, list]) -> int:
    return sum(map(len, history.values()))


def restore_checkpoint(folder: Path, trainer: Trainer) -> None:
    """Take up the furthest state of this training, or of one with another number of epochs."""
    usable = filter(None, (_usable(other, trainer) for other in series(folder)))
    if not (best := max(usable, key=lambda own: _epochs_done(own[0]["history"]), default=None)):
        return
    state, values = best
    for variable, value in zip(trainer.variables, values, strict=True):
        variable.assign(value)
    trainer.history, trainer.batch_limit = state["history"], state["batch_limit"]
    log.info("Training resumes after epoch %d.", _epochs_done(trainer.history))


def remove_checkpoint(folder: Path) -> None:
    for name in (NAME, _PARTIAL):
        (folder / name).unlink(missing_ok=True)
