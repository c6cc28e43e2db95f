"""Time a model's forward passes from inside a longer job."""

from collections.abc import Callable
from typing import Any

import torch


class Stopwatch:
    """Adds up the time spent inside a model's forward passes, and their tokens."""

    def __init__(self, model: torch.nn.Module, clock: Callable[[], float]) -> None:
        self.seconds, self.tokens, self.clock = 0.0, 0, clock
        model.register_forward_pre_hook(self.start, with_kwargs=True)
        model.register_forward_hook(self.stop)

    def start(self, _model: Any, _arguments: Any, inputs: dict[str, torch.Tensor]) -> None:
        mask = inputs.get("attention_mask")
        self.tokens += inputs["input_ids"].numel() if mask is None else int(mask.sum())
        self.seconds -= self.clock()

    def stop(self, *_: Any) -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.seconds += self.clock()
