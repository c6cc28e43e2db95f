"""Say so before work that will take hours on a CPU."""

import os

from topolocate.tasks.engine.progress import log

#: What one AVX2 core sustains in an encoder or an LSTM, roughly.
CORE_FLOPS = 3e10
SLOW_HOURS = 0.5


def warn_if_slow(work: str, flops: float, advice: str, *, on_gpu: bool | None = None) -> None:
    """`on_gpu` is by default whether torch has one."""
    # Small batches keep no more than a few cores busy.
    hours = flops / (CORE_FLOPS * min(os.cpu_count() or 1, 8)) / 3600
    if hours < SLOW_HOURS:
        return
    if on_gpu is None:
        import torch

        on_gpu = torch.cuda.is_available()
    if not on_gpu:
        log.warning("%s will take roughly %.1f hours on this CPU. %s", work, hours, advice)
