"""The loss for annotation that leaves labels open, and a training loop that can be resumed."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from topolocate.models.recognition.labels import LABELS, SORTS

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_SORT_WEIGHT = 0.3
_HIDDEN = re.compile(r"(input|layers\.\d+)\.weight")


def half_precision() -> torch.autocast:
    """Where the processor has it: elsewhere it is far slower."""
    native = DEVICE == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(DEVICE, torch.bfloat16, enabled=native)


@dataclass(frozen=True)
class RateSchedule:
    """The rate rises to `rate`, then falls in a line to nothing."""

    steps: int
    rate: float
    seed: int = 0
    save_every: int = 200
    #: Muon for the hidden layers, which learns faster than AdamW from a random start.
    muon: bool = False

    def at(self, step: int) -> float:
        return self.rate * min((step + 1) / (self.steps * 0.05), 1) * (1 - step / self.steps)


def marked_loss(logits: Tensor, allowed: Tensor, distilled: Tensor | None = None) -> Tensor:
    """By the likelihood of each token's annotation, summed over the labels that it allows.

    `allowed` is as `examples.targets` gives it. Where it allows nothing, there is no loss. The rows
    that are `distilled` hold a teacher's probabilities, and their loss is the cross-entropy.
    """
    sizes, losses = [len(LABELS), len(SORTS)], []
    for own, weights in zip(logits.split(sizes, -1), allowed.split(sizes, -1), strict=True):
        own = own.log_softmax(-1)
        likelihood = (own + weights.clamp(min=1e-30).log()).logsumexp(-1)
        if distilled is not None:
            likelihood = torch.where(distilled, (own * weights).sum(-1), likelihood)
        losses.append(-likelihood * weights.any(-1))
    return (losses[0] + _SORT_WEIGHT * losses[1]).mean()


def train(
    network: torch.nn.Module,
    loss: Callable[[int], Tensor],
    schedule: RateSchedule,
    checkpoint: Path,
) -> Iterator[Tensor]:
    """Yield the loss of each step. A stopped run goes on from its checkpoint."""
    learned = {name: p for name, p in network.named_parameters() if p.requires_grad}
    hidden = {n: p for n, p in learned.items() if schedule.muon and _HIDDEN.fullmatch(n)}
    rest = [parameter for name, parameter in learned.items() if name not in hidden]
    optimisers: list[torch.optim.Optimizer] = [
        torch.optim.AdamW(rest, betas=(0.9, 0.98), fused=True)
    ]
    if hidden:
        optimisers.append(
            torch.optim.Muon(hidden.values(), adjust_lr_fn="match_rms_adamw", weight_decay=0.03)
        )
    done = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=DEVICE)
        network.load_state_dict(state["network"], strict=False)
        for optimiser, own in zip(optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(own)
        done = state["steps"]
    network.train()
    for step in range(done, schedule.steps):
        # So that on a CPU a run that goes on ends as one that never stopped.
        torch.default_generator.manual_seed(schedule.seed * schedule.steps + step)
        value = loss(step)
        value.backward()
        torch.nn.utils.clip_grad_norm_(learned.values(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = schedule.at(step)
            optimiser.step()
            optimiser.zero_grad()
        if (step + 1) % schedule.save_every == 0 or step + 1 == schedule.steps:
            states = [optimiser.state_dict() for optimiser in optimisers]
            state = {"network": learned, "optimisers": states, "steps": step + 1}
            torch.save(state, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
        yield value.detach()
    network.eval()
