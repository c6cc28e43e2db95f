"""Tell the format of a file in gazetteers/ by its content."""

from topolocate.schemas.errors import InputError
from topolocate.tasks.gazetteers import geonames, gnis, layers, osm, postal
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.files import suffix

_FIRST_LINES = {
    "GeoNames": geonames.DUMP,
    "GeoNames divisions": geonames.DIVISIONS,
    "GeoNames countries": geonames.COUNTRIES,
    "GeoNames feature codes": geonames.FEATURE_CODES,
    "GeoNames alternate names": geonames.ALTERNATE_NAMES,
    "GeoNames language codes": geonames.LANGUAGE_CODES,
    "GeoNames postal codes": postal.FIRST_LINE,
    "GNIS": gnis.HEADER,
}
#: What official archives carry beside their table.
_DOCUMENTATION = (".xml", ".jpg", ".png", ".pdf", ".html")


def format_of(file: InputFile) -> str:
    if layers.shapefile_of(file.path):
        return "part of a shapefile"
    if layers.driver_of(file):
        return "GIS"
    if osm.is_extract(file):
        return "OpenStreetMap"
    if file.inner and suffix(file.path) in _DOCUMENTATION:
        return "documentation"
    lines = file.start.decode("utf-8-sig", errors="replace").split("\n")
    first = next((line.rstrip("\r") for line in lines if line.strip() and line[0] != "#"), "")
    if any(line.startswith("<mediawiki") for line in lines[:2]):
        raise InputError(f"{file.name}: a Wikipedia dump. Move it to the workspace's wikipedia/.")
    if first.startswith("{") and '"text"' in first:
        return "texts"
    return next((name for name, line in _FIRST_LINES.items() if line.fullmatch(first)), "table")
