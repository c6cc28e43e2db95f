"""Progress bars on standard error, shown when the `topolocate` logger shows INFO."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

log = logging.getLogger("topolocate")


def progress(
    label: str, items: Iterable[Any] | None = None, *, total: float | None = None, unit: str = "it"
) -> Any:
    """A tqdm bar with the time left. It appears only once the work has taken a few seconds."""
    from tqdm import tqdm

    terminal = sys.stderr.isatty()
    return tqdm(
        items,
        desc=label,
        total=total,
        unit=unit,
        unit_scale=unit in ("B", "token"),
        disable=not log.isEnabledFor(logging.INFO),
        delay=2 if terminal else 15,
        mininterval=0.2 if terminal else 15,
        leave=False,
    )
