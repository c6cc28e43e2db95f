"""Settings of a raster property."""

from typing import Literal

from topolocate.schemas.settings import Settings


class RasterSettings(Settings):
    """A `[rasters.<name>]` table, less its `file`."""

    classes: tuple[int, ...] | None = None
    measure: Literal["point", "mean", "distance"] | None = None  # "mean" with classes, else "point"
