"""Reading raster files as people have them, through the steps that a run applies."""

import csv
import gzip
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from pydantic import ValidationError
from rasterio.transform import from_origin
from scipy.io import netcdf_file

from topolocate.models.geo.grid import cells_of
from topolocate.models.geo.sampling import point_values
from topolocate.schemas.errors import InputError, SettingsError
from topolocate.schemas.rasters import RasterSettings
from topolocate.schemas.records import Document, Toponym
from topolocate.tasks.families.cells import cells_table, samples
from topolocate.tasks.families.family import Corpus, Raster
from topolocate.tasks.io.store import read_table, write_documents
from topolocate.tasks.rasters import dataset, read
from topolocate.tasks.rasters.cells import find_cells, join_properties
from topolocate.tasks.rasters.files import raster_files, sidecars
from topolocate.tasks.rasters.read import open_surface
from topolocate.tasks.rasters.sample import sample_raster

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

ROOT = Path(__file__).parents[3]
#: Two rows of four pixels, each 90 degrees square, and a point in each of the northern ones.
GRID = np.array([[1, 2, 3, 4], [5, 6, 7, 8]], "int16")
NORTH = [(45, -135), (45, -45), (45, 45), (45, 135)]
WORLD = from_origin(-180, 90, 90, 90)


def write(file, values=GRID, transform=WORLD, crs="EPSG:4326", driver="GTiff", **profile):
    bands = values.reshape(-1, *values.shape[-2:])
    count, height, width = bands.shape
    with rasterio.open(
        file, "w", driver, width, height, count, crs, transform, values.dtype, **profile
    ) as target:
        target.write(bands)
    return file


def at(file, points=NORTH, **settings):
    with open_surface(file, RasterSettings(**settings)) as surface:
        values = point_values(surface, *np.array(points, float).T)
    return [None if np.isnan(value) else value for value in values.tolist()]


def cells_for(folder, points, nside=256):
    toponyms = tuple(Toponym(i, i + 1, "x", *point) for i, point in enumerate(points))
    write_documents(folder / "corpus", [Document("d", "x" * len(points), toponyms)])
    (folder / "cells").mkdir()
    find_cells(folder / "cells", toponyms=folder / "corpus/toponyms.parquet", nside=nside)
    return folder / "cells"


def sample(cells, name, file, nside=256, **settings):
    out = cells.parent / name
    out.mkdir()
    settings = RasterSettings(**settings)
    sample_raster(out, cells=cells, nside=nside, file=file, sidecars=[], settings=settings)
    return out


def column(file, name="value"):
    return read_table(file)[name].to_pylist()


def test_real_point_samples_agree_with_the_recorded_readings(data):
    with (data / "rasters/checks.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    points = [(row["lat"], row["lon"]) for row in rows]
    files = raster_files(data / "rasters")
    assert [file.name for file in files] == list(rows[0])[3:]
    for file in files:
        with rasterio.open(file) as source:
            readings = [float(row[file.name]) for row in rows]
            expected = [None if value == source.nodata else value for value in readings]
        assert at(file, points) == expected, file.name


def test_every_awkward_file_reads(data):
    denver, michigan, tibet, tahiti = (39.74, -104.99), (43.62, -87.07), (33, 88), (-17.6, -149.4)
    points = [denver, michigan, tibet, tahiti, (-30, -130)]
    found = {file.name: at(file, points) for file in raster_files(data / "rasters/awkward")}
    for name in ("etopo60_lon20_380.nc", "etopo_30min_lon0_360.tif"):
        values = found.pop(name)
        assert 1500 < values[0] < 2000 and values[2] > 4500 and values[4] < -3000
    assert found.pop("etopo_colorado_utm13n.tif") == [pytest.approx(1658, abs=50), *[None] * 4]
    assert found.pop("landcover_great_lakes_no_nodata.tif") == [None, 0, None, None, None]
    *outside, island, sea = found.pop("gm_ve_v2_2_1.zip")
    assert outside == [None] * 3 and 0 < island <= 100 and sea == 254
    assert not found


def test_the_starter_rasters_are_real():
    folder = ROOT / "topolocate/starter/rasters"
    assert [file.stem for file in raster_files(folder)] == ["elevation", "landcover", "vegetation"]
    points = [(33, 88), (-4.1, -63.9), (23.4, 12.6), (-30, -130), (35.68, 139.65)]
    tibet, _, _, pacific, _ = at(folder / "elevation.tif", points)
    assert tibet > 4500 and pacific < -3000
    _, amazon, sahara, pacific, _ = at(folder / "vegetation.tif", points)
    assert 0.8 < amazon <= 1 and sahara < 0.2 and pacific is None
    assert at(folder / "landcover.tif", points)[1:] == [2, 16, 0, 13]


def test_steps_keep_nodata_null_and_give_a_point_the_mean_of_its_cell(tmp_path):
    file = write(tmp_path / "x.tif", nodata=2)
    # The last two share the cell whose centre is on Greenwich, between the classes 6 and 7.
    points = [
        (45.0, -45.0),
        (45.0, 45.0),
        (45.0, 45.0),
        (None, None),
        (-0.15, 0.01),
        (-0.15, -0.01),
    ]
    cells = cells_for(tmp_path, points)
    value = sample(cells, "value", file)
    share = sample(cells, "share", file, classes=[7])
    assert column(value / "points.parquet", "lon") == [-0.01, 0.01, -45, 45]
    assert column(value / "points.parquet") == [6, 7, None, 3]
    half = pytest.approx(0.5, abs=0.01)
    assert column(share / "points.parquet") == [half, half, None, 0]

    join_properties(tmp_path, cells=cells, properties={"value": value, "share": share})
    table = read_table(tmp_path / "cells.parquet")
    assert table.column_names == ["cell", "lat", "lon", "share", "value"]
    by_cell = dict(zip(table["cell"].to_pylist(), table["share"].to_pylist(), strict=True))
    ids = cells_of([45, 45, -0.15], [-45, 45, 0], 256).tolist()
    assert by_cell == dict(zip(ids, [None, 0, half], strict=True))

    with pytest.raises(SettingsError, match='cannot be called "lat"'):
        join_properties(tmp_path, cells=cells, properties={"lat": value})


@pytest.mark.parametrize("measure", ["point", "mean", "distance"])
@pytest.mark.parametrize("points", [[(None, None)], [(-40.0, 100.0)]])
def test_a_corpus_with_no_point_on_the_raster_gives_nulls(tmp_path, measure, points):
    file = write(tmp_path / "x.tif", transform=from_origin(0, 10, 1, 1))
    out = sample(cells_for(tmp_path, points), "x", file, classes=[1], measure=measure)
    expected = [None for lat, _ in points if lat is not None]
    assert column(out / "cells.parquet") == column(out / "points.parquet") == expected


def test_a_distance_to_a_class_that_is_absent_is_refused(tmp_path):
    cells, file = cells_for(tmp_path, [(1.0, 1.0)]), write(tmp_path / "x.tif")
    with pytest.raises(InputError, match=r"x.tif: no pixel is of classes \[99\]"):
        sample(cells, "x", file, classes=[99], measure="distance")


def test_scale_and_offset_apply_to_values_but_not_to_codes(tmp_path):
    file = write(tmp_path / "x.tif", nodata=4)
    with rasterio.open(file, "r+") as target:
        target.scales, target.offsets = (0.5,), (10,)
    assert at(file) == [10.5, 11, 11.5, None]
    assert at(file, classes=2) == [0, 1, 0, None]
    assert at(file, nodata=[1, 2]) == [None, None, 11.5, 12]
    assert at(file, nodata=[]) == [10.5, 11, 11.5, 12]
    assert at(file, classes=[4]) == [0, 0, 0, 1]


def test_masks_and_floats_that_are_not_numbers_are_nodata(tmp_path):
    lowest = np.finfo("float32").min
    file = write(tmp_path / "x.tif", np.array([[np.nan, np.inf, lowest, 0.1]] * 2, "float32"))
    assert at(file, nodata=-3.40282e38) == [None, None, None, pytest.approx(0.1)]
    assert at(file, nodata=0.1)[3] is None

    for internal in (True, False):
        file = write(tmp_path / f"{internal}.tif")
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=internal), rasterio.open(file, "r+") as target:
            target.write_mask(GRID != 3)
        assert at(file) == [1, 2, None, 4]
    assert sidecars(file) == [tmp_path / "False.tif.msk"]


def test_bands(tmp_path, caplog):
    file = write(tmp_path / "x.tif", np.stack([GRID, GRID * 10]))
    assert at(file, band=2) == [10, 20, 30, 40] and not caplog.text
    assert at(file) == [1, 2, 3, 4] and "first of 2 bands" in caplog.text
    with pytest.raises(InputError, match="no band 3. Set `band` from 1 to 2"):
        at(file, band=3)


def test_netcdf_variables_packed_and_south_up_from_0_to_360(tmp_path):
    file = tmp_path / "x.nc"
    with netcdf_file(file, "w") as target:
        for name, values, units in (
            ("lat", [-45, 45], "degrees_north"),
            ("lon", [45, 135, 225, 315], "degrees_east"),
        ):
            target.createDimension(name, len(values))
            axis = target.createVariable(name, "d", (name,))
            axis[:], axis.units = values, units
        target.createVariable("rain", "h", ("lat", "lon"))[:] = GRID
        heat = target.createVariable("heat", "h", ("lat", "lon"))
        heat[:], heat.scale_factor, heat.add_offset, heat._FillValue = GRID, 2.0, 1.0, np.int16(5)
    assert at(file, variable="rain") == [7, 8, 5, 6]
    assert at(file, variable="heat") == [15, 17, None, 13]
    with pytest.raises(InputError, match="holds 2 rasters. Choose one of (rain, heat|heat, rain)"):
        at(file)
    with pytest.raises(InputError, match='no raster called "snow"'):
        at(file, variable="snow")

    with zipfile.ZipFile(tmp_path / "x.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(file, "x.nc")
    assert at(tmp_path / "x.zip", variable="rain") == [7, 8, 5, 6]


def test_zip_and_gzip_are_read_in_place(tmp_path, monkeypatch):
    plain = write(tmp_path / "plain.tif")
    folder = tmp_path / "my rästers (1) {a"
    folder.mkdir()
    (folder / "x.tif.gz").write_bytes(gzip.compress(plain.read_bytes()))
    with zipfile.ZipFile(folder / "x.ZIP", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(plain, "in side/x.tif")
        for name in ("README.txt", "__MACOSX/in side/._x.tif", "in side/x.tif.xml"):
            archive.writestr(name, "other")
    assert at(folder / "x.tif.gz") == at(folder / "x.ZIP") == [1, 2, 3, 4]
    assert len(list(folder.iterdir())) == 2

    with zipfile.ZipFile(folder / "x.ZIP", "a") as archive:
        archive.write(write(plain, GRID * 2), "y.tif")
    with pytest.raises(InputError, match="holds 2 rasters. Choose one of in side/x.tif, y.tif"):
        at(folder / "x.ZIP")
    assert at(folder / "x.ZIP", variable="y.tif") == [2, 4, 6, 8]
    monkeypatch.setattr(dataset, "MAX_UNZIPPED", 10)
    with pytest.raises(InputError, match="Unpack it"):
        at(folder / "x.ZIP", variable="y.tif")


def test_sidecars_are_read_are_in_the_key_and_are_no_properties(tmp_path):
    files = [
        write(tmp_path / "a.tif", PROFILE="BASELINE", TFW=True, nodata=4),
        write(tmp_path / "a.2.bil", driver="EHdr", nodata=4),
        write(tmp_path / "b.asc", driver="AAIGrid", nodata=4),
    ]
    for name in ("a.tif.ovr", "README", ".DS_Store", "legend.csv", "c.tif.part"):
        (tmp_path / name).write_text("other")
    assert raster_files(tmp_path) == sorted(files)
    assert [at(file) for file in files] == [[1, 2, 3, None]] * 3

    corpus = Corpus("c", find_cells.job("c"), {"a": Raster(files[0], RasterSettings())})
    job = samples(corpus, 256)["a"]
    assert [p.name for p in job.arguments["sidecars"]] == ["a.tfw", "a.tif.aux.xml", "a.tif.ovr"]
    assert [p.name for p in sidecars(files[2]) if p.suffix != ".xml"] == ["b.prj"]
    assert cells_table(corpus, 256, {}).id == job.arguments["cells"].id


def test_a_projection_that_is_missing_or_wrong_is_asked_for(tmp_path):
    # Pixels of 10 km, the third of which holds the point where zone 13 meets 40 degrees north.
    metres = from_origin(475_000, 4_430_000, 10_000, 10_000)
    bare = write(tmp_path / "bare.tif", transform=metres, crs=None)
    with pytest.raises(InputError, match="bare.tif: names no projection"):
        at(bare)
    assert at(bare, [(40, -105), (40, 75), (0, -15)], crs="EPSG:32613") == [3, None, None]
    with pytest.raises(InputError, match="is said to be in degrees"):
        at(write(tmp_path / "wrong.tif", transform=metres))
    for crs in ("EPSG:1", "IAU_2015:49900", "EPSG:4978"):
        with pytest.raises(InputError, match="unknown or not of the Earth"):
            at(bare, crs=crs)
    with pytest.raises(InputError, match="does not say where on Earth"):
        at(write(tmp_path / "photo.png", GRID.astype("uint8"), None, None, "PNG"))
    assert at(write(tmp_path / "height.tif", crs="EPSG:9518")) == [1, 2, 3, 4]


def test_damaged_files_are_named(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (360, 720), "uint8")
    grid = from_origin(-180, 90, 0.5, 0.5)
    whole = write(tmp_path / "whole.tif", noise, grid, compress="deflate").read_bytes()
    with zipfile.ZipFile(tmp_path / "none.zip", "w") as archive:
        archive.writestr("README.txt", "words")
    for name, content, message in [
        ("half.tif", whole[: len(whole) // 2], "damaged or cut short"),
        ("empty.tif", b"", "not a raster"),
        ("page.tif", b"<html>Not found</html>", "not a raster"),
        ("half.zip", b"PK\3\4", "not a zip"),
        ("none.zip", None, "holds no raster"),
        ("absent.tif", None, "no such file"),
    ]:
        if content is not None:
            (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=f"{name}: {message}"):
            at(tmp_path / name, [(-80, 0)])


@pytest.mark.parametrize(
    "name, driver, options",
    [
        ("x.nc", "netCDF", {}),
        ("x.nc", "netCDF", {"FORMAT": "NC4"}),
        ("x.dat", "ENVI", {}),
        ("x.bil", "EHdr", {}),
        ("x.asc", "AAIGrid", {}),
        ("x.tif", "GTiff", {}),
    ],
)
def test_a_file_cut_short_is_not_read_as_zeros(tmp_path, name, driver, options):
    values = np.full((180, 360), 7, "int16")
    whole = write(tmp_path / "whole.tif", values, from_origin(-180, 90, 1, 1))
    file, points = tmp_path / name, [(80, 0), (-80, 0)]
    rasterio.shutil.copy(whole, file, driver=driver, **options)
    assert at(file, points) == [7, 7]
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=f"{name}: .*cut short"):
        at(file, points)


@pytest.mark.parametrize("limit, message", [("MAX_PIXELS", "coarser"), ("MAX_BLOCK", "in tiles")])
def test_limits(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(read, limit, 7)
    with pytest.raises(InputError, match=message):
        at(write(tmp_path / "x.tif"))


@pytest.mark.parametrize("name", ["x.vrt", "x.tif", "real.tif.msk", "x.zip"])
def test_a_raster_cannot_make_gdal_reach_a_server(tmp_path, name):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"/vsicurl/http://127.0.0.1:{server.getsockname()[1]}/x.tif"
        text = f"""<VRTDataset rasterXSize="4" rasterYSize="2">
            <GeoTransform>-180,90,0,90,0,-90</GeoTransform>
            <Metadata><MDI key="INTERNAL_MASK_FLAGS_1">2</MDI></Metadata>
            <VRTRasterBand dataType="Byte" band="1">
            <SimpleSource><SourceFilename>{address}</SourceFilename></SimpleSource>
            </VRTRasterBand></VRTDataset>"""
        real, file = write(tmp_path / "real.tif"), tmp_path / name
        if name == "x.zip":
            with zipfile.ZipFile(file, "w") as archive:
                archive.write(real, real.name)
                archive.writestr("real.tif.msk", text)
        else:
            file.write_text(text)
        with rasterio.Env(GDAL_HTTP_TIMEOUT=1), pytest.raises(InputError, match="VRT|mask"):
            at(real if name.endswith(".msk") else file)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"measure": "distance"}, "needs classes"),
        ({"classes": []}, "at least 1"),
        ({"classes": [3], "nodata": 3}, "3 is in both"),
        ({"band": 0}, "greater than or equal to 1"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        RasterSettings(**settings)


def test_wiring_imports_nothing_heavy():
    code = (
        "import sys, topolocate.tasks.families.cells, topolocate.tasks.downloads.fetch;"
        "print({'rasterio', 'pyproj', 'scipy', 'healpy', 'httpx', 'netCDF4'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
