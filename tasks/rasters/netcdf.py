"""The CF conventions of netCDF that GDAL leaves unapplied."""

import re
from contextlib import suppress

import numpy as np
from affine import Affine
from rasterio.errors import RasterioIOError
from rasterio.io import DatasetReader

from topolocate.tasks.rasters.dataset import open_address

_LATITUDE = re.compile(r"degrees?_?n(orth)?", re.IGNORECASE)
_VARIABLE = re.compile(r'NETCDF:"?(.+?)"?:[^:]+', re.IGNORECASE)


def true_transform(dataset: DatasetReader) -> Affine:
    """GDAL takes a variable's last dimension for x, even when it is stored as (lon, lat)."""
    t = dataset.transform
    if dataset.driver != "netCDF":
        return t
    x = t.c + t.a * (np.arange(dataset.width) + 0.5)
    y = t.f + t.e * (np.arange(dataset.height) + 0.5)
    file = match[1] if (match := _VARIABLE.fullmatch(dataset.name)) else dataset.name
    for key, units in dataset.tags().items():
        if key.endswith("#units") and _LATITUDE.fullmatch(units):
            with (
                suppress(RasterioIOError),
                open_address(f'NETCDF:"{file}":{key.removesuffix("#units")}') as axis,
            ):
                if axis.height == 1 and _runs_along(lat := axis.read(1)[0], x, t.a):
                    return t if _runs_along(lat, y, t.e) else Affine(t.d, t.e, t.f, t.a, t.b, t.c)
    return t


def _runs_along(values: np.ndarray, centres: np.ndarray, step: float) -> bool:
    return len(values) == len(centres) and np.allclose(
        np.sort(values), np.sort(centres), rtol=0, atol=abs(step) / 4
    )


def missing_values(dataset: DatasetReader, band: int) -> list[float]:
    """GDAL keeps one marker, and so loses `missing_value` beside a `_FillValue`."""
    if dataset.driver == "netCDF" and (text := dataset.tags(band).get("missing_value")):
        with suppress(ValueError):
            return [float(part) for part in text.strip("{}").split(",")]
    return []
