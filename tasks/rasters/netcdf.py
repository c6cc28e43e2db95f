"""The CF conventions of netCDF that GDAL leaves unapplied, read from the file's own header."""

import gzip
import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from rasterio.io import DatasetReader

_ADDRESS = re.compile(r'NETCDF:"?(.+?)"?:([^:]+)', re.IGNORECASE)
#: What marks a coordinate as running north: its units, standard name, axis or, last, its name.
_NORTH = re.compile(r"degrees?_?n(orth)?|(grid_)?lat(itude)?|(projection_)?y(_coordinate)?", re.I)
_EAST = re.compile(r"degrees?_?e(ast)?|(grid_)?lon(gitude)?|(projection_)?x(_coordinate)?", re.I)


@dataclass(frozen=True)
class Conventions:
    #: Stored as (lon, lat). GDAL takes a variable's last dimension for x, whatever it is.
    transposed: bool = False
    #: GDAL keeps one marker, and so loses `missing_value` beside a `_FillValue`.
    missing: tuple[float, ...] = ()
    #: The valid range of the stored values. GDAL ignores one that has only one end.
    lowest: float | None = None
    highest: float | None = None


def read_conventions(file: Path, dataset: DatasetReader, band: int) -> Conventions:
    if dataset.driver != "netCDF":
        return Conventions()
    import netCDF4

    match = _ADDRESS.fullmatch(dataset.name)
    address, name = match.groups() if match else (dataset.name, None)
    with _unpacked(file, address) as path, netCDF4.Dataset(path) as root:
        variable = root[name] if name else next(_named(root, dataset.tags(band)["NETCDF_VARNAME"]))
        attributes = variable.__dict__
        missing = (_as_stored(v, dataset, band) for v in np.ravel(attributes.get("missing_value")))
        return Conventions(
            _runs_north(variable.get_dims()[-1]),
            tuple(value for value in missing if value is not None),
            *_valid_range(attributes, dataset, band),
        )


@contextmanager
def _unpacked(file: Path, address: str) -> Iterator[Path]:
    """GDAL reads inside a zip or gzip, and the netCDF library does not."""
    if not address.startswith("/vsi"):
        yield file.absolute()
        return
    member = address.removeprefix(f"/vsizip/{file.absolute()}/")
    packed = gzip.open(file) if member == address else zipfile.Path(file, member).open("rb")  # noqa: SIM115
    with packed, TemporaryDirectory(prefix="topolocate-") as scratch:
        with (path := Path(scratch) / "raster.nc").open("wb") as target:
            shutil.copyfileobj(packed, target)
        yield path


def _named(group: Any, name: str) -> Iterator[Any]:
    if name in group.variables:
        yield group.variables[name]
    for inner in group.groups.values():
        yield from _named(inner, name)


def _runs_north(dimension: Any) -> bool:
    coordinate = dimension.group().variables.get(dimension.name)
    marks = [str(getattr(coordinate, key, "")) for key in ("units", "standard_name", "axis")]
    for mark in [*marks, dimension.name]:
        if _NORTH.fullmatch(mark) or _EAST.fullmatch(mark):
            return bool(_NORTH.fullmatch(mark))
    return False


def _valid_range(
    attributes: dict[str, Any], dataset: DatasetReader, band: int
) -> list[float | None]:
    ends: Any = attributes.get("valid_range")
    if np.size(ends) != 2:
        ends = [attributes.get("valid_min"), attributes.get("valid_max")]
    limits = [_as_stored(end, dataset, band) for end in ends]
    if np.dtype(dataset.dtypes[band - 1]).kind == "f" or float not in map(type, limits):
        return limits
    # Fractional limits on packed integers are in real units, as in NCEP's reanalyses.
    scale, offset = dataset.scales[band - 1], dataset.offsets[band - 1]
    packed = [None if end is None else np.rint((end - offset) / scale) for end in limits]
    return packed if scale > 0 else packed[::-1]


def _as_stored(attribute: Any, dataset: DatasetReader, band: int) -> float | None:
    """A number in the terms of the band's pixels. None if it is no number."""
    value, pixels = np.asarray(attribute), np.dtype(dataset.dtypes[band - 1])
    if value.size != 1 or value.dtype.kind not in "iuf":
        return None
    if pixels.kind == "f" or (value.dtype.kind != "f" and value.itemsize == pixels.itemsize):
        with np.errstate(over="ignore"):  # a signed -6 is the 250 of `_Unsigned` bytes
            return value.astype(pixels).item()
    return value.item()
