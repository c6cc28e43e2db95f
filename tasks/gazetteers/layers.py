"""Read the layers of a GIS file, in any projection, as columns and shapes in WGS 84."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from topolocate.models.geo.geodesy import EARTH_RADIUS_KM, Floats, to_degrees, to_vectors
from topolocate.schemas.errors import InputError, needs
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.fields import spelling
from topolocate.tasks.io.files import open_binary, suffix

Shapes = NDArray[np.object_]

KM_PER_DEGREE = EARTH_RADIUS_KM * np.pi / 180
FORMATS = "a shapefile, GeoJSON, TopoJSON, GeoPackage, FlatGeobuf or KML"

# GDAL opens many more, some of which can name other files or addresses to read.
_SIGNATURES = {
    "Shapefile": rb"\x00\x00\x27\x0a",
    "GPKG": rb"SQLite format 3\x00.{52}GP",
    "FlatGeobuf": rb"fgb\x03",
    "TopoJSON": rb'(\xef\xbb\xbf)?\s*\{.*?"type"\s*:\s*"Topology"',
    "GeoJSON": rb'(\xef\xbb\xbf)?\s*\{.*?"type"\s*:\s*"Feature(Collection)?"',
    "KML": rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--[^<]*-->\s*)*<kml\b",
}
_SIDECAR = re.compile(
    r"(.+?)\.(dbf|shx|prj|cpg|cst|sbn|sbx|qix|qpj|qmd|fix|idx|shp\.xml|xml|\w+\.atx)", re.IGNORECASE
)
_LEVEL = r"adm(?:in)?([0-5])"
#: The headers of a name, best first, with the level of its division where the header tells.
_NAME_HEADERS = (
    re.compile(rf"{_LEVEL}(?:en|name|nameen|fr|es|pt)|(?:name|nam)([0-5])"),
    re.compile(r"name|shapename|nameen|nom|nombre|nome|naam|nimi|namn|navn|nazwa|nama"),
    re.compile(r"(?:name|nom|nam|nimi).*|.*(?:name|nam|nm)"),
    re.compile(r"title|label|district|county|province|region|state|municipality|ward|place"),
)


@dataclass(frozen=True)
class GisLayer:
    name: str  # what messages call it
    columns: pa.Table
    shapes: Shapes  # longitude, then latitude; None where a feature has no shape

    def name_column(self) -> tuple[str | None, int | None]:
        """The column with each feature's own name, and its level if that is a division's.

        A file of districts names their provinces too, so the deepest level is the feature's own.
        """
        texts = [f.name for f in self.columns.schema if pa.types.is_string(f.type)]
        texts = [name for name in texts if any(self.columns[name].to_pylist())]
        for pattern in _NAME_HEADERS:
            found = [
                (name, max((int(level) for level in match.groups() if level), default=None))
                for name in texts
                if (match := pattern.fullmatch(spelling(name)))
            ]
            if found:
                return max(found, key=lambda column: column[1] or 0)
        return None, None


def driver_of(file: InputFile) -> str | None:
    """GDAL's name for the file's format, if it is one that is read."""
    if _SIDECAR.fullmatch(file.path.name) or b"<OGRVRTDataSource" in file.start:
        return None
    return next((n for n, start in _SIGNATURES.items() if re.match(start, file.start, re.S)), None)


def _beside(path: Path, stem: str, ending: str) -> Path | None:
    others = (path.with_name(stem + end) for end in (ending, ending.upper()))
    return next((other for other in others if other.exists()), None)


def shapefile_of(path: Path) -> Path | None:
    """The .shp that this file is a part of, as its .dbf and its .prj are."""
    match = _SIDECAR.fullmatch(path.name)
    return _beside(path, match[1], ".shp") if match else None


def read_layers(file: InputFile) -> Iterator[GisLayer]:
    """Those that have shapes."""
    with needs(f"Reading {file.name}", "areas"):
        import pyogrio
        import pyproj  # noqa: F401
        import shapely
        from pyogrio.errors import DataLayerError, DataSourceError

    driver = driver_of(file)
    if driver == "Shapefile" and not _beside(file.path, file.path.stem, ".dbf"):
        raise InputError(
            f"{file.name}: its table is missing. Keep the .dbf, .shx and .prj files beside it."
        )
    # GeoServer declares a shapefile's encoding in a .cst file, which GDAL does not read.
    declared = _beside(file.path, file.path.stem, ".cst") if driver == "Shapefile" else None
    encoding = declared.read_text("ascii", "replace").strip() if declared else None
    with TemporaryDirectory(prefix="topolocate-") as folder:
        path = file.path.absolute()
        if path.suffix.lower() != suffix(path):  # it is compressed
            path = Path(folder, path.stem)
            with open_binary(file.path, file.name) as packed, path.open("wb") as plain:
                copyfileobj(packed, plain)
        try:
            layers = [name for name, shape in pyogrio.list_layers(path) if shape]
            for layer in layers:
                name = f"{file.name}, layer {layer}" if layers[1:] else file.name
                about, table = pyogrio.read_arrow(path, layer=layer, encoding=encoding)
                geometry = about["geometry_name"] or "wkb_geometry"
                wkb = table[geometry].to_numpy(zero_copy_only=False)
                shapes = shapely.force_2d(shapely.from_wkb(wkb, on_invalid="fix"))
                columns = _checked(table.drop_columns(geometry), name)
                yield GisLayer(name, columns, _in_degrees(shapes, about["crs"], name))
        except (DataSourceError, DataLayerError, NotImplementedError, LookupError) as error:
            raise InputError(
                f"{file.name}: cannot be read ({error}). Export it again as GeoJSON or GeoPackage."
            ) from error


def _checked(columns: pa.Table, name: str) -> pa.Table:
    try:
        columns.validate(full=True)
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{name}: its text is not UTF-8. Save it as UTF-8, or beside a shapefile put a .cpg "
            "file that names the encoding, such as ISO-8859-1."
        ) from error
    return columns


def _in_degrees(shapes: Shapes, crs: str | None, name: str) -> Shapes:
    import shapely
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    if crs:
        try:
            transformer = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
        except ProjError as error:
            raise InputError(
                f"{name}: its projection cannot be converted ({error}). Export it in WGS 84."
            ) from error
        shapes = shapely.transform(shapes, lambda xy: np.c_[transformer.transform(*xy.T)])
    lon, lat = shapely.get_coordinates(shapes).T
    if not (np.all(abs(lat) <= 90.001) and np.all(abs(lon) <= 360.001)):
        raise InputError(
            f"{name}: its coordinates are not degrees, and it does not say truly what they are. "
            "Keep a shapefile's .prj beside it, or export the file in WGS 84."
        )
    broken = ~shapely.is_valid(shapes) & ~shapely.is_missing(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    return shapes


def areas_km2(shapes: Any) -> Floats:
    """Measured in the sinusoidal projection, which keeps areas."""
    import shapely

    def project(points: Floats) -> Floats:
        lon, lat = points.T
        return np.c_[lon * np.cos(np.radians(lat)), lat] * KM_PER_DEGREE

    return shapely.area(shapely.transform(shapely.segmentize(shapes, 1), project))


def central_points(shapes: Shapes) -> tuple[Floats, Floats]:
    """Latitude and longitude of each centroid, or of a point on the shape where that is off it."""
    import shapely

    points = shapely.centroid(shapes)
    off = ~shapely.intersects(shapes, points)
    points[off] = shapely.point_on_surface(shapes[off])
    return to_degrees(to_vectors(shapely.get_y(points), shapely.get_x(points)))  # wraps past 180
