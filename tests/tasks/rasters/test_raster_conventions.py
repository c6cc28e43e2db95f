"""Rasters that GDAL alone would read wrongly, with no error."""

import gzip
import os
import zipfile

import netCDF4
import numpy as np
import pytest
import rasterio.shutil
from rasterio.transform import from_origin
from scipy.io import netcdf_file
from test_rasters import at, write

from topolocate.schemas.errors import InputError
from topolocate.tasks.rasters.netcdf import _unpacked

UNITS = ({"units": "degrees_north"}, {"units": "degrees_east"})


def netcdf(file, lat, lon, dimensions, names=("z",), axes=UNITS, kind="f", **attributes):
    """Each value is 1000 × latitude + longitude."""
    with netcdf_file(file, "w") as target:
        for name, values, marks in zip(("lat", "lon"), (lat, lon), axes, strict=True):
            target.createDimension(name, len(values))
            axis = target.createVariable(name, "f", (name,))
            axis[:] = values
            axis._attributes.update(marks)
        grid = 1000 * lat[:, None] + lon
        for name in names:
            variable = target.createVariable(name, kind, dimensions)
            variable[:] = grid if dimensions == ("lat", "lon") else grid.T
            variable._attributes.update(attributes)
    return file


@pytest.mark.parametrize("dimensions", [("lat", "lon"), ("lon", "lat")])
@pytest.mark.parametrize("names", [("z",), ("other", "z")])
@pytest.mark.parametrize(
    ("lat", "lon"),
    [
        (np.arange(60), np.arange(50)),
        (np.arange(50), np.arange(50)),
        (np.arange(50)[::-1], np.arange(50)),
        (np.arange(60, 0, -1), np.arange(-10, 50)),
        (np.arange(-89, 90), np.arange(-179, 181)),
    ],
)
def test_netcdf_dimensions_in_either_order(tmp_path, lat, lon, names, dimensions):
    file = netcdf(tmp_path / "x.nc", lat, lon, dimensions, names)
    assert at(file, [(45.2, 10.2), (3, 48)], variable="z") == [45010, 3048]


@pytest.mark.parametrize("dimensions", [("lat", "lon"), ("lon", "lat")])
@pytest.mark.parametrize(
    "axes",
    [
        ({"standard_name": "latitude"}, {"standard_name": "longitude"}),
        ({"axis": "Y"}, {"axis": "X"}),
        ({"units": "degree_N", "standard_name": "latitude"}, {"standard_name": "longitude"}),
    ],
)
def test_netcdf_axes_however_they_are_marked(tmp_path, axes, dimensions):
    file = netcdf(tmp_path / "x.nc", np.arange(6), np.arange(5), dimensions, axes=axes)
    assert at(file, [(2, 4)]) == [2004]


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_64BIT_OFFSET"])
def test_netcdf_with_time_steps_and_in_a_group(tmp_path, format):
    with netCDF4.Dataset(tmp_path / "x.nc", "w", format=format) as root:
        group = root.createGroup("inner") if format == "NETCDF4" else root
        group.createDimension("time", 2)
        for name, marks in zip("ba", UNITS, strict=True):
            group.createDimension(name, 6)
            group.createVariable(name, "f4", name)[:] = np.arange(6)
            group[name].setncatts(marks)
        variable = group.createVariable("z", "f4", ("time", "a", "b"))
        variable[:] = np.arange(6)[:, None] + 1000 * np.arange(6)
        variable.valid_max = 3000.0
    assert at(tmp_path / "x.nc", [(2, 4), (4, 2)], band=2) == [2004, None]


@pytest.mark.parametrize("name", ["x.nc.gz", "x.zip"])
def test_the_header_of_a_packed_netcdf_is_read(tmp_path, name):
    (tmp_path / "x.nc.gz").write_bytes(gzip.compress(b"header"))
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.writestr("in/x.nc", b"header")
    file = tmp_path / name
    address = f"/vsigzip/{file}" if name.endswith("gz") else f"/vsizip/{file}/in/x.nc"
    with _unpacked(file, address) as copy:
        assert copy.read_bytes() == b"header"
    assert not copy.exists()


@pytest.mark.parametrize("kind", ["f", "h"])
@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"valid_max": 2002}, [1001, 2002, None]),
        ({"valid_min": 2002}, [None, 2002, 3003]),
        ({"valid_min": 2002, "valid_max": 2002}, [None, 2002, None]),
        ({"valid_range": [2002, 3003]}, [None, 2002, 3003]),
    ],
)
def test_netcdf_values_outside_the_valid_range(tmp_path, kind, limits, expected):
    limits = {key: np.array(value, kind) for key, value in limits.items()}
    grid, points = (np.arange(6), np.arange(5), ("lat", "lon")), [(1, 1), (2, 2), (3, 3)]
    file = netcdf(tmp_path / "x.nc", *grid, kind=kind, **limits)
    assert at(file, points) == expected
    assert at(file, points, nodata=[]) == [1001, 2002, 3003]
    assert at(file, points, classes=[1001, 3003]) == [1, 0, 1]


@pytest.mark.parametrize("limit", [np.int16(2002), np.float32(1011)], ids=["stored", "real"])
def test_the_valid_range_of_packed_values(tmp_path, limit):
    packing = {"scale_factor": np.float32(0.5), "add_offset": np.float32(10), "valid_max": limit}
    grid = (np.arange(6), np.arange(5), ("lat", "lon"))
    file = netcdf(tmp_path / "x.nc", *grid, kind="h", **packing)
    assert at(file, [(2, 2), (2, 3)]) == [1011, None]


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
