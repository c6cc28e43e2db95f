"""Settings of a raster property, and the table of gold points at which it is sampled."""

from typing import Any, Literal, Self

import pyarrow as pa
from pydantic import Field, field_validator, model_validator

from topolocate.schemas.settings import Settings
from topolocate.schemas.tables import POINT, table_schema

Measure = Literal["point", "mean", "distance"]

#: The distinct gold points of a corpus, each with its cell.
POINTS = table_schema("points", *POINT, ("cell", pa.int64()))


class RasterSettings(Settings):
    """A `[rasters.<name>]` table, less its `file`."""

    classes: tuple[int, ...] | None = Field(
        None, min_length=1, description="Class codes, as stored. A pixel is 1 in them, else 0"
    )
    measure: Measure | None = Field(
        None, description='"point", "mean" or "distance". By default "mean" with classes'
    )
    band: int | None = Field(None, ge=1, description="The band to read, counted from 1")
    variable: str | None = Field(
        None, min_length=1, description="The variable of a netCDF or HDF5 file, or file of a zip"
    )
    nodata: tuple[float, ...] | None = Field(
        None, description="Stored values that mean no data, in place of the file's own"
    )
    crs: str | None = Field(
        None, min_length=1, description='The projection, in place of the file\'s own: "EPSG:32613"'
    )
    unit: str | None = Field(
        None, min_length=1, description='The unit on its map, in place of the file\'s own: "m"'
    )

    @field_validator("classes", "nodata", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, int | float) else value

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.measure == "distance" and not self.classes:
            raise ValueError(
                'measure "distance" needs classes to measure to, such as classes = [0]'
            )
        if both := sorted(set(self.classes or ()) & set(self.nodata or ())):
            raise ValueError(f"{both[0]:g} is in both classes and nodata: take it out of one")
        return self

    @property
    def chosen_measure(self) -> Measure:
        return self.measure or ("mean" if self.classes else "point")
