"""Tell rasters from the files that lie beside them, by name alone."""

from pathlib import Path, PurePath

from topolocate.tasks.files import is_stray

#: Files that GDAL reads with a raster, for its projection, position, scale, nodata or mask.
_SIDECARS = frozenset(
    [
        ".aux",
        ".xml",
        ".prj",
        ".hdr",
        ".ovr",
        ".rrd",
        ".msk",
        ".wld",
        ".tfw",
        ".tifw",
        ".tiffw",
        ".pgw",
        ".pngw",
        ".jgw",
        ".jpgw",
        ".j2w",
        ".bpw",
        ".gfw",
        ".blw",
        ".bqw",
        ".bilw",
        ".tab",
        ".stx",
        ".sta",
        ".clr",
        ".rdc",
        ".ref",
        ".smp",
        ".sgrd",
        ".mgrd",
        ".gri",
        ".ige",
        ".dbf",
        ".cpg",
    ]
)
#: Legends, styles and papers, which come with many downloads.
_NOTES = frozenset(
    [
        ".md",
        ".txt",
        ".json",
        ".csv",
        ".tsv",
        ".toml",
        ".yaml",
        ".yml",
        ".pdf",
        ".htm",
        ".html",
        ".doc",
        ".docx",
        ".xls",
        ".xlsx",
        ".qml",
        ".qgz",
        ".sld",
        ".lyr",
        ".lyrx",
        ".md5",
        ".sha256",
    ]
)


def is_raster(path: PurePath) -> bool:
    """Whether a file of this name is tried as a raster."""
    return path.suffix.lower() not in _SIDECARS | _NOTES and not is_stray(Path(path))


def raster_files(folder: Path) -> list[Path]:
    """The files of `folder` that become properties. Sub-folders are not searched."""
    return [path for path in _files(folder) if is_raster(path)]


def sidecars(file: Path) -> list[Path]:
    """The files beside `file` that may change how it reads: x.tfw or x.tif.aux.xml for x.tif."""
    # GDAL matches these names whatever their case.
    prefix = file.name.lower().removesuffix(".gz").rsplit(".", 1)[0] + "."
    return [
        path
        for path in _files(file.parent)
        if path.name.lower().startswith(prefix) and path.suffix.lower() in _SIDECARS
    ]


def _files(folder: Path) -> list[Path]:
    # A broken link is kept, so that it is reported instead of passed over.
    return sorted(p for p in folder.iterdir() if not p.is_dir()) if folder.is_dir() else []
