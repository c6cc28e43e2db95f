"""Train a network an epoch at a time, such that a restored state goes on exactly as before."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from topolocate.models.encoders.encoder import is_out_of_memory
from topolocate.models.network.architecture import Network
from topolocate.models.network.batches import Inputs, Rows
from topolocate.models.network.bilstm import COMPILED
from topolocate.schemas.errors import ModelError
from topolocate.schemas.network import NetworkSettings

log = logging.getLogger("topolocate")

Losses = dict[str, float]


class Features(Protocol):
    """The inputs of numbered instances, read as they are needed."""

    width: int

    def batches(self, rows: Rows, size: int, rng: np.random.Generator) -> list[Rows]:
        """Batches of positions in `rows`, which cover them all."""
        ...

    def inputs(self, rows: Rows) -> Inputs: ...


@dataclass(frozen=True)
class Phase:
    """Some epochs on some instances. `targets` has a row for each, under each output's name."""

    name: str
    rows: Rows
    targets: dict[str, np.ndarray]
    epochs: int


def learning_rate(settings: NetworkSettings, epoch: float, epochs: int) -> float:
    """The rate at a fractional `epoch` of a phase."""
    if settings.schedule == "cyclic":
        height = 1 - abs(2 * (epoch / settings.cycle_epochs % 1) - 1)
        return settings.learning_rate * (0.1 + 0.9 * height)
    done = epoch / epochs
    return settings.learning_rate * min(done / 0.1, (1 - done) / 0.9)


def has_stalled(history: list[Losses], patience: int) -> bool:
    losses = [epoch["loss"] for epoch in history]
    return bool(losses) and len(losses) - 1 - losses.index(min(losses)) >= patience


class Trainer:
    def __init__(self, network: Network, features: Features, settings: NetworkSettings) -> None:
        self.network, self.features, self.settings = network, features, settings
        network.optimizer.build(network.trainable_variables)
        # With dropout's generators and Adam's moments, this is all that training changes.
        self.variables = [
            *network.trainable_variables,
            *network.non_trainable_variables,
            *network.optimizer.variables,
        ]
        self.history: dict[str, list[Losses]] = {}  # by phase, then epoch
        self.batch_limit = settings.batch_size

    def train(
        self,
        phase: Phase,
        watch: Callable[[str, list[Rows]], Iterable[Rows]] = lambda _, batches: batches,
    ) -> Iterator[Losses]:
        """Run what is left of a phase, and yield after each epoch. `watch` wraps its batches."""
        settings = self.settings
        history = self.history.setdefault(phase.name, [])
        while len(history) < phase.epochs and not has_stalled(history, settings.patience):
            epoch = len(history)
            if not COMPILED and (not epoch or settings.architecture == "bilstm"):
                # TensorFlow's graph, and so its rounding, depends on the shapes that it has met.
                # Where those vary, start afresh as a resumed run does.
                self.network.make_train_function(force=True)
            rng = np.random.default_rng([settings.seed, epoch])
            batches = self.features.batches(phase.rows, settings.batch_size, rng)
            batches = batches[: settings.max_batches or None]
            sums: Losses = defaultdict(float)
            for step, batch in enumerate(watch(f"{phase.name} epoch {epoch + 1}", batches)):
                rate = learning_rate(settings, epoch + (step + 0.5) / len(batches), phase.epochs)
                self.network.optimizer.learning_rate.assign(rate)
                for count, losses in self._step(phase, batch):
                    for name, value in losses.items():
                        sums[name] += count * value
            if not math.isfinite(sums["loss"]):
                raise ModelError(
                    f"Training diverged in epoch {epoch + 1}. "
                    f"Set learning_rate below {settings.learning_rate}."
                )
            instances = sum(map(len, batches))
            history.append({name: total / instances for name, total in sorted(sums.items())})
            yield history[-1]

    def _step(self, phase: Phase, batch: Rows) -> Iterator[tuple[int, Mapping[str, float]]]:
        """Learn from a batch, in smaller parts once the GPU has run out of memory."""
        while len(batch):
            part = batch[: self.batch_limit]
            inputs = self.features.inputs(phase.rows[part])
            targets = {name: column[part] for name, column in phase.targets.items()}
            try:
                losses = self.network.train_on_batch(inputs, targets, return_dict=True)
            except Exception as error:
                self.batch_limit = smaller_batch(error, len(part))
                continue
            yield len(part), losses
            batch = batch[len(part) :]


def smaller_batch(error: Exception, size: int) -> int:
    """Half of `size` if the error was for want of GPU memory. Any other is raised again."""
    if not is_out_of_memory(error):
        raise error
    if size == 1:
        raise ModelError(
            "The GPU has no memory for one instance. "
            "Set fewer `units` or `paragraph_tokens`, or free the GPU."
        ) from error
    log.warning("Out of GPU memory: going on with batches of %d.", size // 2)
    return size // 2
