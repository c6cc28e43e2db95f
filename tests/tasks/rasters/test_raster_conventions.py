"""Rasters that GDAL alone would read wrongly, with no error."""

import os

import numpy as np
import pytest
import rasterio.shutil
from rasterio.transform import from_origin
from scipy.io import netcdf_file
from test_rasters import at, write

from topolocate.schemas.errors import InputError


def netcdf(file, lat, lon, dimensions, names=("z",), **attributes):
    """Each value is 1000 × latitude + longitude."""
    with netcdf_file(file, "w") as target:
        for name, values, units in (("lat", lat, "degrees_north"), ("lon", lon, "degrees_east")):
            target.createDimension(name, len(values))
            axis = target.createVariable(name, "f", (name,))
            axis[:], axis.units = values, units
        grid = 1000 * lat[:, None] + lon
        for name in names:
            variable = target.createVariable(name, "f", dimensions)
            variable[:] = grid if dimensions == ("lat", "lon") else grid.T
            for key, value in attributes.items():
                setattr(variable, key, value)
    return file


@pytest.mark.parametrize("dimensions", [("lat", "lon"), ("lon", "lat")])
@pytest.mark.parametrize("names", [("z",), ("other", "z")])
@pytest.mark.parametrize(
    ("lat", "lon"),
    [
        (np.arange(60), np.arange(50)),
        (np.arange(60, 0, -1), np.arange(-10, 50)),
        (np.arange(-89, 90), np.arange(-179, 181)),
    ],
)
def test_netcdf_dimensions_in_either_order(tmp_path, lat, lon, names, dimensions):
    file = netcdf(tmp_path / "x.nc", lat, lon, dimensions, names)
    assert at(file, [(45.2, 10.2), (3, 48)], variable="z") == [45010, 3048]


def test_netcdf_missing_value_beside_a_fill_value(tmp_path):
    markers = {"_FillValue": np.float32(1001), "missing_value": np.float32([2002, 3003])}
    file = netcdf(tmp_path / "x.nc", np.arange(6), np.arange(5), ("lat", "lon"), **markers)
    assert at(file, [(1, 1), (2, 2), (3, 3), (4, 4)]) == [None, None, None, 4004]


def test_an_undeclared_marker_is_nodata(tmp_path):
    values = np.array([[-3.4028235e38, 9.96921e36, -9000, 4]] * 2, "float32")
    assert at(write(tmp_path / "x.tif", values)) == [None, None, -9000, 4]


@pytest.mark.parametrize(
    ("driver", "name", "pixels"),
    [("EHdr", "x.bil", "x.bil"), ("RRASTER", "x.grd", "x.gri"), ("PNG", "x.png", "x.png")],
)
def test_a_missing_end_is_not_read_as_zeros(tmp_path, driver, name, pixels):
    values = np.random.default_rng(0).integers(1, 200, (60, 60), "uint8")
    source = write(tmp_path / "source.tif", values, from_origin(0, 60, 1, 1))
    rasterio.shutil.copy(source, tmp_path / name, driver=driver)
    corners = [(59.5, 0.5), (0.5, 59.5)]
    assert at(tmp_path / name, corners) == [values[0, 0], values[-1, -1]]
    os.truncate(tmp_path / pixels, (tmp_path / pixels).stat().st_size - 40)
    with pytest.raises(InputError, match=f"{name}: .*cut short"):
        at(tmp_path / name, corners)
