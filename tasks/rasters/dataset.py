"""Open the dataset in a local file, zip or netCDF, and nothing that lies elsewhere."""

import re
import warnings
import zipfile
from pathlib import Path, PurePosixPath

import numpy as np
from rasterio.errors import NotGeoreferencedWarning, RasterioIOError
from rasterio.io import DatasetReader

from topolocate.schemas.errors import InputError
from topolocate.tasks.rasters.files import is_raster, sidecars

#: GDAL's formats that hold their own pixels. Those that point at other files or at servers
#: (VRT, WMS, STAC...) are left out: they could reach the network, and the cache cannot see them.
_DRIVERS = [
    *("GTiff", "netCDF", "HDF5", "HDF5Image", "HFA", "JP2OpenJPEG", "GRIB", "GPKG", "EHdr", "ENVI"),
    *("AAIGrid", "GRASSASCIIGrid", "XYZ", "GSAG", "GSBG", "GS7BG", "GXF", "ZMap"),
    *("SRTMHGT", "DTED", "USGSDEM", "BT", "HF2", "SIGDEM", "SAGA", "RST", "RRASTER", "PCRaster"),
    *("PNG", "JPEG", "GIF", "BMP", "WEBP"),
]
#: The most that a raster in a zip may unpack to.
MAX_UNZIPPED = 64 * 2**30


def open_dataset(file: Path, variable: str | None) -> DatasetReader:
    """`variable` chooses among the rasters of a zip, or else the variables of the file."""
    if not file.is_file():
        raise InputError(f"{file}: no such file. Put the raster there, or correct `file`.")
    if file.suffix.lower() == ".zip":
        member, variable = _member(file, variable)
        address = f"/vsizip/{file.absolute()}/{member}"
    else:
        for mask in sidecars(file):
            if mask.suffix.lower() == ".msk":
                with mask.open("rb") as stream:
                    _check_mask(str(mask), stream.read(4))
        address = ("/vsigzip/" if file.suffix.lower() == ".gz" else "") + str(file.absolute())

    dataset = _open(file, address)
    if address == str(file.absolute()) and _cut_short(file, dataset):
        dataset.close()
        raise InputError(f"{file}: cut short. Copy or download it again.")
    if dataset.count and variable in (None, dataset.tags(1).get("NETCDF_VARNAME")):
        return dataset
    with dataset:
        names = dataset.tags(ns="SUBDATASETS").values()
    # As NETCDF:"x.nc":rain. A sidecar could list others, which point elsewhere.
    own = re.compile(rf'(?:NETCDF|HDF5|GPKG):"?{re.escape(address)}"?:/*(.+)')
    by_name = {match[1]: name for name in names if (match := own.fullmatch(name))}
    if not by_name and variable:
        raise InputError(f'{file}: holds no raster called "{variable}". Remove `variable`.')
    return _open(file, by_name[_choose(file, list(by_name), variable)])


def _open_address(address: str) -> DatasetReader:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)  # refused later, with a fix
        # `rasterio.open` takes one driver, and its reader a list.
        # The valid range is applied later, so that `nodata` and `classes` can overrule it.
        return DatasetReader(address, driver=_DRIVERS, **{"@HONOUR_VALID_RANGE": "NO"})


def _open(file: Path, address: str) -> DatasetReader:
    try:
        return _open_address(address)
    except RasterioIOError as error:
        raise InputError(
            f"{file}: not a raster that can be read ({error}). If it is cut short, copy it again. "
            "If it is in another format, or points at other files as a VRT does, make a GeoTIFF "
            "of it: rio convert IN OUT.tif"
        ) from error


def _cut_short(file: Path, dataset: DatasetReader) -> bool:
    """For the two formats whose missing end GDAL reads as zeros, with no error."""
    if dataset.driver == "ENVI":
        header = dataset.tags(ns="ENVI")
        size = dataset.height * dataset.width * sum(np.dtype(t).itemsize for t in dataset.dtypes)
        return header.get("file_compression", "0") == "0" and file.stat().st_size < size
    with file.open("rb") as stream:
        if stream.read(4) not in (b"CDF\1", b"CDF\2"):  # classic netCDF
            return False
    from scipy.io import netcdf_file

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # about the mapping that a failure leaves
        try:
            netcdf_file(file, mmap=True).close()  # lays every variable over the file's bytes
        except (ValueError, IndexError):
            return True
    return False


def _member(file: Path, variable: str | None) -> tuple[str, str | None]:
    """The raster to read in a zip, and the variable that is still to be chosen in it."""
    try:
        with zipfile.ZipFile(file) as archive:
            sizes = {m.filename: m.file_size for m in archive.infolist() if not m.is_dir()}
            for name in sizes:
                if name.lower().endswith(".msk") and not name.startswith("__MACOSX/"):
                    with archive.open(name) as stream:
                        _check_mask(f"{file}, {name}", stream.read(4))
    except (zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(
            f"{file}: not a zip that can be read ({error}). Copy it again, or unpack it."
        ) from error
    rasters = [name for name in sizes if is_raster(PurePosixPath(name))]
    if len(rasters) == 1 and variable != rasters[0]:
        member = rasters[0]
    else:
        member, variable = _choose(file, rasters, variable), None
    if sizes[member] > MAX_UNZIPPED:
        raise InputError(
            f"{file}: {member} unpacks to over {MAX_UNZIPPED >> 30} GB. Unpack it into rasters/."
        )
    return member, variable


def _choose(file: Path, names: list[str], variable: str | None) -> str:
    if variable in names or (variable is None and len(names) == 1):
        return variable or names[0]
    if not names:
        raise InputError(f"{file}: holds no raster. Remove it from rasters/.")
    problem = f'no raster called "{variable}"' if variable else f"{len(names)} rasters"
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    raise InputError(
        f"{file}: holds {problem}. Choose one of {listed} in its [rasters.<name>] table of "
        f'topolocate.toml: variable = "{names[0]}"'
    )


def _check_mask(label: str, head: bytes) -> None:
    # GDAL opens a mask file with any of its drivers, those that reach the network too.
    if head not in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
        raise InputError(f"{label}: a raster's mask file must be a TIFF. Remove it.")
