"""Tell rasters from the files that lie beside them, by name alone."""

import re
from pathlib import Path, PurePath

from topolocate.tasks.io.files import is_stray

#: Files that GDAL reads with a raster, for its projection, position, scale, nodata or mask.
_SIDECARS = re.compile(
    r"\.(aux|xml|prj|hdr|ovr|rrd|msk|tab|stx|sta|clr|rdc|ref|smp|sgrd|mgrd|gri|ige|dbf|cpg"
    r"|wld|(tf|tif|tiff|pg|png|jg|jpg|j2|bp|gf|bl|bq|bil)w)",  # world files
    re.IGNORECASE,
)
#: Legends, styles and papers, which come with many downloads.
_NOTES = re.compile(
    r"\.(md|txt|json|[ct]sv|toml|ya?ml|pdf|html?|docx?|xlsx?|qml|qgz|sld|lyrx?|md5|sha256)",
    re.IGNORECASE,
)


def is_raster(path: PurePath) -> bool:
    """Whether a file of this name is tried as a raster."""
    return not (
        _SIDECARS.fullmatch(path.suffix) or _NOTES.fullmatch(path.suffix) or is_stray(Path(path))
    )


def raster_files(folder: Path) -> list[Path]:
    """The files of `folder` that become properties. Sub-folders are not searched."""
    return [path for path in _files(folder) if is_raster(path)]


def sidecars(file: Path) -> list[Path]:
    """The files beside `file` that may change how it reads: x.tfw or x.tif.aux.xml for x.tif."""
    names = "|".join(map(re.escape, (file.name, file.stem)))
    pattern = re.compile(f"({names})({_SIDECARS.pattern})+", re.IGNORECASE)  # as GDAL matches
    return [path for path in _files(file.parent) if pattern.fullmatch(path.name)]


def _files(folder: Path) -> list[Path]:
    # A broken link is kept, so that it is reported instead of passed over.
    return sorted(p for p in folder.iterdir() if not p.is_dir()) if folder.is_dir() else []
