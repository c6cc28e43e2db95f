"""The geometry of sampling, against answers that are worked out another way."""

import healpy
import numpy as np
import pytest
import rasterio
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import CRS, Transformer

from topolocate.models.geo import nearest, sampling
from topolocate.models.geo.grid import cells_of
from topolocate.models.geo.nearest import distances_km
from topolocate.models.geo.sampling import cell_means, point_values
from topolocate.models.geo.surface import TILE, Surface
from topolocate.schemas.rasters import RasterSettings
from topolocate.tasks.rasters.read import open_surface


def surface_of(values, transform, crs="EPSG:4326"):
    return Surface(*values.shape, transform, CRS(crs), lambda r, c: values[r, c].astype(float))


def world(values, west=-180):
    height, width = values.shape
    return surface_of(values, Affine(360 / width, 0, west, 0, -180 / height, 90))


def haversine_km(lat, lon, lats, lons):
    a, b, across = np.radians(lat), np.radians(lats), np.radians(lons - lon)
    h = np.sin((b - a) / 2) ** 2 + np.cos(a) * np.cos(b) * np.sin(across / 2) ** 2
    return 2 * 6371.0088 * np.arcsin(np.sqrt(h))


def centres(surface, rows, columns):
    x, y = rasterio.transform.xy(surface.transform, rows, columns)
    lon, lat = Transformer.from_crs(surface.crs, 4326, always_xy=True).transform(x, y)
    return np.asarray(lat), np.asarray(lon)


@given(st.integers(-89, 89), st.integers(-180, 179), st.sampled_from([0, 20, -360, 180]))
def test_a_grid_may_start_at_any_longitude(lat, lon, west):
    values = np.arange(180 * 360).reshape(180, 360)
    rolled = world(np.roll(values, -(west + 180), axis=1), west)
    for inward in (0, 0.5, 0.999):  # a pixel owns its northern and western edges
        found = point_values(rolled, np.array([lat - inward]), np.array([lon + inward]))
        assert found == values[90 - lat, lon + 180]


def test_the_poles_and_the_antimeridian_are_on_a_global_grid():
    values = np.arange(8).reshape(2, 4)
    lat, lon = np.array([90, -90, 1, 1, 1.0]), np.array([0, 0, 180, -180, 179.9999])
    assert point_values(world(values), lat, lon).tolist() == [2, 6, 0, 0, 3]
    rounded = surface_of(values, Affine(89.999, 0, -180, 0, -90, 90))
    assert point_values(rounded, lat, lon)[-1] == 3


def test_a_regional_grid_may_cross_the_antimeridian():
    fiji = surface_of(np.array([[1, 2]]), Affine(5, 0, 175, 0, -5, -15))
    found = point_values(fiji, np.full(4, -17.0), np.array([174, 178, -178, -174.0]))
    np.testing.assert_array_equal(found, [np.nan, 1, 2, np.nan])


def test_a_grid_in_grads_from_paris():
    surface = surface_of(np.arange(400)[None], Affine(1, 0, 0, 0, -200, 100), "EPSG:4807")
    # Paris is 2.337 degrees east, and a grad is 0.9 degrees.
    assert point_values(surface, np.array([48, 48.0]), np.array([3.5, 2])).tolist() == [1, 399]


@pytest.mark.parametrize("pixel", [0.01, 0.05, 1])
def test_a_share_is_of_the_cells_true_area(pixel):
    """Pixels far smaller and far larger than a cell, against random points of even density."""
    random = np.random.default_rng(0)
    side = round(4 / pixel)
    for lat, lon in [(1, 1), (41.9, -74), (78, 179.99), (-88, 30)]:
        rows, columns = np.indices((side, side))
        values = (rows < side / 2) ^ (columns < side / 2) ^ (random.random(rows.shape) < 0.2)
        wide = 1 / np.cos(np.radians(lat))  # so that the grid holds the whole cell
        west = lon - 2 * wide
        surface = surface_of(values, Affine(pixel * wide, 0, west, 0, -pixel, lat + 2))
        cell = cells_of([lat], [lon], 64)

        low, high = np.sin(np.radians([lat - 2, lat + 2]))
        lats = np.degrees(np.arcsin(random.uniform(low, high, 300_000)))
        lons = random.uniform(west, west + 4 * wide, len(lats))
        inside = healpy.ang2pix(64, lons, lats, nest=True, lonlat=True) == cell
        r, c = (lat + 2 - lats[inside]) // pixel, (lons[inside] - west) // (pixel * wide)
        expected = values[r.astype(int), c.astype(int)].mean()
        assert cell_means(surface, cell, 64) == pytest.approx(expected, abs=0.02)


def test_the_means_of_all_cells_weigh_pixels_by_area():
    values = np.zeros((6, 12))
    values[:2] = 1  # north of 30 degrees: a third of the pixels, and a quarter of the Earth
    assert cell_means(world(values), np.arange(48), 2).mean() == pytest.approx(0.25, abs=0.002)


GRIDS = {
    "degrees": (Affine(3, 0, -180, 0, -3, 90), "EPSG:4326"),
    "from 20, south up": (Affine(3, 0, 20, 0, 3, -90), "EPSG:4326"),
    "polar": (Affine(5e4, 0, -3e6, 0, -5e4, 1.5e6), "EPSG:3413"),
    "mollweide": (Affine(3e5, 0, -18e6, 0, -3e5, 9e6), "ESRI:54009"),
    "rotated": (Affine(1e3, 0, 5e5, 0, -1e3, 4e6) @ Affine.rotation(30), "EPSG:32613"),
}


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("share", [0.001, 0.02, 0.7])
def test_distance_is_that_of_a_search_of_every_pixel(grid, share, monkeypatch):
    monkeypatch.setattr(nearest, "TILE", 16)
    monkeypatch.setattr(sampling, "TILE", 16)
    random = np.random.default_rng(1)
    values = random.random((60, 120)) < share
    values[20:30, 40:70] = True
    surface = surface_of(values, *GRIDS[grid])
    targets = np.array(centres(surface, *np.nonzero(values)))
    targets = targets[:, np.isfinite(targets[0])]

    rows, columns = random.uniform(-0.49, [[59.49], [119.49]], (2, 200))
    lat, lon = centres(surface, rows, columns)
    on = np.isfinite(lat)
    inside = values[np.rint(rows[on]).astype(int), np.rint(columns[on]).astype(int)]
    expected = [
        haversine_km(*point, *targets).min() for point in zip(lat[on], lon[on], strict=True)
    ]
    found = distances_km(surface, lat[on], lon[on])
    np.testing.assert_allclose(found, np.where(inside, 0, expected), atol=1e-3)


def test_distance_crosses_the_antimeridian_and_the_pole_and_is_null_on_nodata():
    values = np.zeros((180, 360))
    values[89, 0] = values[1, 180] = 1  # at 0.5 N, 179.5 W and at 88.5 N, 0.5 E
    values[100, 100] = np.nan
    found = distances_km(
        world(values), np.array([0.5, 88.5, 0.9, -10.5]), np.array([179.5, -179.5, -179.1, -79.5])
    )
    np.testing.assert_allclose(found, [111.19, 3 * 111.195, 0, np.nan], atol=0.01)


def test_only_windows_near_the_points_are_read():
    windows = []

    def read(rows, columns):
        windows.append((rows.stop - rows.start, columns.stop - columns.start))
        return np.add.outer(np.r_[rows] % 100, np.r_[columns] % 100) == 0

    billion = Surface(21600, 43200, Affine(1 / 120, 0, -180, 0, -1 / 120, 90), CRS(4326), read)
    assert (distances_km(billion, np.array([40.1, -33.3]), np.array([-100.2, 151.2])) < 70).all()
    assert len(windows) < 20 and np.max(windows) == TILE


def test_real_distance_to_water_is_that_of_a_search_of_every_pixel_nearby(data):
    file = data / "rasters/water_mask_modis_2019.tif"
    points = [
        *[(67.93, 179.98), (67.93, -179.98), (66.3, 179.9), (71.2, -179.99), (-16.45, 179.6)],
        *[(78, -42), (81.5, -45), (-78.464, 106.837), (-86, 179.99), (-87, -179)],
        *[(39.739, -104.99), (23.42, 12.57), (43.62, -87.07)],
    ]
    with open_surface(file, RasterSettings(classes=[1])) as surface:
        found = distances_km(surface, *np.array(points).T)
    with rasterio.open(file) as source:
        water = source.read(1) == 1
    for (lat, lon), km in zip(points, found, strict=True):
        # Nothing further north or south than the answer can be nearer than it.
        reach = km / 111 + 0.2
        top = max(0, int((90 - lat - reach) * 20))
        rows, columns = np.nonzero(water[top : int((90 - lat + reach) * 20)])
        searched = haversine_km(lat, lon, 89.975 - (rows + top) / 20, columns / 20 - 179.975).min()
        assert km == pytest.approx(searched, abs=1e-6) or (km == 0 and searched < 4)
    assert found[-1] == 0 and found[7] > 500
