"""Train the network on a stream of examples, packed so that no work goes on padding."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from topolocate.models.recognition.examples import Example, retyped, targets
from topolocate.models.recognition.features import NameFinder, piece_inputs, word_features
from topolocate.models.recognition.labels import LABELS
from topolocate.models.recognition.network import TaggerNetwork
from topolocate.models.recognition.words import Splitter

ROW = 128  # pieces
ROWS = 6  # in a step
_OPEN_ROWS = 12
_FORGOTTEN = 0.08  # of matches, so that names which the gazetteer lacks are found too
_SAVE_EVERY = 100  # steps

#: Pieces, features, positions and targets, each with a row for every piece.
Encoded = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class RateSchedule:
    """The rate rises to `rate`, then falls in a line to `final` times that."""

    steps: int
    rate: float = 2e-4
    final: float = 0.0
    seed: int = 0

    def factor(self, step: int) -> float:
        warm = min((step + 1) / min(self.steps / 10, 60), 1)
        return warm * (1 - (1 - self.final) * step / self.steps)


@dataclass(frozen=True)
class ExampleEncoder:
    splitter: Splitter
    finder: NameFinder

    def encode(self, example: Example, rng: random.Random) -> Encoded | None:
        words = list(self.splitter.split("".join(segment.text for segment in example)))
        words = words[: np.searchsorted(np.cumsum([len(w.pieces) for w in words]), ROW - 1)]
        if not words:
            return None
        forgotten = [rng.random() < _FORGOTTEN for _ in words]
        matches = [found for found in self.finder.matches(words) if not forgotten[found.first]]
        pieces, features, firsts = piece_inputs(words, word_features(words, matches))
        allowed = np.ones((len(pieces), len(LABELS)), np.float32)
        allowed[firsts] = targets(example, words)
        return pieces, features, np.arange(len(pieces)), allowed

    def rows(
        self, draw: Callable[[random.Random], Example], rng: random.Random
    ) -> Iterator[Encoded]:
        """Full rows, without end. An example goes to the fullest open row that has room."""
        rows: list[list[Encoded]] = []

        def room(row: list[Encoded]) -> int:
            return ROW - sum(len(encoded[0]) for encoded in row)

        while True:
            if (encoded := self.encode(retyped(draw(rng), rng), rng)) is None:
                continue
            fitting = [row for row in rows if room(row) >= len(encoded[0])]
            if fitting:
                min(fitting, key=room).append(encoded)
            else:
                rows.append([encoded])
            rows.sort(key=room)
            if len(rows) > _OPEN_ROWS:
                row = rows.pop(0)
                row.append(tuple(part[:1].repeat(room(row), axis=0) for part in encoded))
                yield tuple(np.concatenate(parts) for parts in zip(*row, strict=True))


def train(
    network: TaggerNetwork,
    encoder: ExampleEncoder,
    draw: Callable[[random.Random], Example],
    schedule: RateSchedule,
    checkpoint: Path | None = None,
) -> Iterator[tuple[int, float]]:
    """Yield each step and its loss. With a `checkpoint`, a stopped run goes on from there."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network.to(device)
    # Only the head learns faster. The features' vectors would soon drown those of the pieces.
    body = [p for name, p in network.named_parameters() if not name.startswith("head")]
    groups = [{"params": body}, {"params": list(network.head.parameters())}]
    optimiser = torch.optim.AdamW(groups, fused=True)
    done = 0
    if checkpoint and checkpoint.exists():
        state = torch.load(checkpoint, map_location=device)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        done = state["steps"]
    torch.set_flush_denormal(True)  # faster, but it holds for all of the caller's arithmetic
    try:
        for step in range(done, schedule.steps):
            if step == done or step % _SAVE_EVERY == 0:
                rows = encoder.rows(draw, random.Random(f"{schedule.seed} {step}"))
            batch = zip(*(next(rows) for _ in range(ROWS)), strict=True)
            *inputs, allowed = (torch.from_numpy(np.stack(part)).to(device) for part in batch)
            # The likelihood of the annotation, summed over the labels that it allows.
            likelihood = (network(*inputs).log_softmax(-1) + allowed.log()).logsumexp(-1)
            loss = -likelihood.mean()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            for group, times in zip(optimiser.param_groups, (1, 8), strict=True):
                group["lr"] = times * schedule.rate * schedule.factor(step)
            optimiser.step()
            optimiser.zero_grad()
            if checkpoint and ((step + 1) % _SAVE_EVERY == 0 or step + 1 == schedule.steps):
                state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
                torch.save(state | {"steps": step + 1}, checkpoint.with_suffix(".part"))
                checkpoint.with_suffix(".part").replace(checkpoint)
            yield step + 1, loss.item()
    finally:
        torch.set_flush_denormal(False)
    network.cpu()
