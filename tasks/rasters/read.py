"""Turn a raster file and its settings into a surface: where its pixels are, and what they mean."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from numpy.typing import NDArray
from pyproj import CRS, Transformer, network
from pyproj.exceptions import CRSError, ProjError
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import RasterioIOError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from topolocate.models.geo.surface import Surface
from topolocate.schemas.errors import InputError
from topolocate.schemas.rasters import RasterSettings
from topolocate.tasks.engine.progress import log
from topolocate.tasks.rasters.dataset import open_dataset
from topolocate.tasks.rasters.netcdf import Conventions, read_conventions

#: The most pixels in a raster: about the world at 100 m.
MAX_PIXELS = 10**11
#: The most bytes in one of a file's tiles or strips, which GDAL must unpack whole.
MAX_BLOCK = 2**29
#: No quantity is this large: such values, like the lowest float32, mark nodata.
_MARKER = 1e30

_GDAL = {
    "GDAL_CACHEMAX": 2**28,  # bytes; the default is a twentieth of the machine's memory
    "CPL_VSIL_GZIP_WRITE_PROPERTIES": "NO",  # or GDAL leaves a file beside a .gz
    # These two shortcuts read the missing end of a file as zeros, with no error.
    "GDAL_ONE_BIG_READ": "NO",
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",
}
_TABLE = "in its [rasters.<name>] table of topolocate.toml"


@contextmanager
def open_surface(file: Path, settings: RasterSettings) -> Iterator[Surface]:
    """With classes, the surface is 1 in them and 0 elsewhere. Without, it is in real units."""
    network.set_network_enabled(False)  # conda turns on PROJ's downloading of datum grids
    with rasterio.Env(**_GDAL), open_dataset(file, settings.variable) as dataset:
        band = _band(file, dataset, settings)
        _check_size(file, dataset, band)
        conventions, t = read_conventions(file, dataset, band), dataset.transform
        swapped = conventions.transposed and not t.is_identity
        transform = Affine(t.d, t.e, t.f, t.a, t.b, t.c) if swapped else t
        crs = _crs(file, dataset, transform, settings)
        read = _reader(file, dataset, band, settings, conventions)
        yield Surface(dataset.height, dataset.width, transform, crs, read, dataset.units[band - 1])


def _band(file: Path, dataset: DatasetReader, settings: RasterSettings) -> int:
    band = settings.band or 1
    if band > dataset.count:
        raise InputError(
            f"{file}: has no band {band}. Set `band` from 1 to {dataset.count} {_TABLE}."
        )
    if dataset.dtypes[band - 1].startswith("complex"):
        raise InputError(f"{file}: holds complex numbers. Save their magnitude as a raster.")
    if settings.band is None and sum(c != ColorInterp.alpha for c in dataset.colorinterp) > 1:
        log.warning("%s: reading the first of %d bands. `band` chooses", file.name, dataset.count)
    if dataset.colorinterp[band - 1] == ColorInterp.palette and not settings.classes:
        log.warning("%s has a colour table. If it holds class codes, set `classes`", file.name)
    return band


def _check_size(file: Path, dataset: DatasetReader, band: int) -> None:
    if dataset.height * dataset.width > MAX_PIXELS:
        raise InputError(
            f"{file}: {dataset.width:,} by {dataset.height:,} pixels is over the limit of "
            f"{MAX_PIXELS:,}. Make it coarser: rio warp IN OUT.tif --res SIZE"
        )
    rows, columns = dataset.block_shapes[band - 1]
    if rows * columns * np.dtype(dataset.dtypes[band - 1]).itemsize > MAX_BLOCK:
        raise InputError(
            f"{file}: is stored in blocks of over {MAX_BLOCK >> 20} MB, so it cannot be read by "
            "windows. Save it in tiles: rio convert IN OUT.tif --co tiled=true"
        )


def _crs(file: Path, dataset: DatasetReader, transform: Affine, settings: RasterSettings) -> CRS:
    if transform.is_identity or transform.is_degenerate:
        raise InputError(
            f"{file}: does not say where on Earth its pixels are, or they are not evenly spaced. "
            "Put its world file (such as .tfw) beside it, or save it as a GeoTIFF on an even grid."
        )
    stated = settings.crs or (dataset.crs and dataset.crs.to_wkt())
    try:
        crs = CRS.from_user_input(stated or "EPSG:4326").to_2d()
        if not (crs.is_geographic or crs.is_projected):
            raise CRSError("not a map")
        Transformer.from_crs("EPSG:4326", crs)
    except (CRSError, ProjError) as error:
        raise InputError(
            f"{file}: its projection, {stated[:80]}, is unknown or not of the Earth. "
            f'Set one such as crs = "EPSG:32613" {_TABLE}.'
        ) from error

    corners = [[0, 0, dataset.width, dataset.width], [0, dataset.height] * 2, [1] * 4]
    x, y = np.reshape(transform[:6], (2, 3)) @ np.array(corners)
    left, bottom, right, top = min(x), min(y), max(x), max(y)
    # Grids of nodes overhang the poles by half a pixel.
    north = max(abs(bottom), abs(top)) - abs(transform.e) - abs(transform.d)
    degrees = np.degrees(crs.axis_info[0].unit_conversion_factor)
    if crs.is_geographic and max(north, abs(left) / 8, abs(right) / 8) * degrees > 90:
        claim = "is said to be in degrees" if stated else "names no projection"
        raise InputError(
            f"{file}: {claim}, and its extent (x {left:g} to {right:g}, y {bottom:g} to {top:g}) "
            f"is not longitude and latitude. Put its .prj file beside it, or set its projection, "
            f'such as crs = "EPSG:32613", {_TABLE}.'
        )
    return crs


def _reader(
    file: Path, dataset: DatasetReader, band: int, settings: RasterSettings, cf: Conventions
) -> Callable[[slice, slice], NDArray[np.floating]]:
    classes = settings.classes or ()
    nodata = settings.nodata
    if nodata is None:
        # A code that the user names as a class is one, even if the file calls it nodata.
        own = (dataset.nodatavals[band - 1], *cf.missing)
        nodata = tuple({code for code in own if code is not None and code not in classes})
    masked = MaskFlags.per_dataset in dataset.mask_flag_enums[band - 1]
    scale, offset = dataset.scales[band - 1], dataset.offsets[band - 1]

    def read(rows: slice, columns: slice) -> NDArray[np.floating]:
        window = Window.from_slices(rows, columns)
        try:
            stored = dataset.read(band, window=window)
            missing = ~np.isfinite(stored)
            if settings.nodata is None and stored.dtype.kind == "f":
                missing |= np.abs(stored) > _MARKER
            for limit, beyond in ((cf.lowest, np.less), (cf.highest, np.greater)):
                if settings.nodata is None and limit is not None:
                    missing |= beyond(stored, limit) & ~np.isin(stored, classes)
            if masked:
                missing |= dataset.read_masks(band, window=window) == 0
        except RasterioIOError as error:
            raise InputError(
                f"{file}: damaged or cut short, so that some of its pixels cannot be read. "
                "Copy or download it again."
            ) from error
        for code in nodata:
            missing |= _equal(stored, code)
        if classes:
            values = np.isin(stored, classes, kind="sort").astype(np.float32)
        else:
            values = np.where(missing, 0, stored).astype(np.float64) * scale + offset
        values[missing] = np.nan
        return values

    return read


def _equal(stored: NDArray, code: float) -> NDArray[np.bool_]:
    if stored.dtype.kind == "f" and abs(code) > _MARKER:
        # Headers round such markers: -3.40282e38 stands for the lowest float32.
        return np.isclose(stored.astype(np.float64), code, rtol=1e-5)
    return stored == (int(code) if float(code).is_integer() else code)
