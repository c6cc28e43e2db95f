"""The formats that `resolve` writes."""

from pathlib import Path
from typing import Literal

from topolocate.schemas.errors import SettingsError

#: What a row is.
By = Literal["toponym", "location", "document", "country", "admin1", "admin2", "place", "area"]

ROW_FORMATS = ("jsonl", "csv", "geojson", "parquet", "xlsx", "gpkg", "dwc")
#: These hold documents with their toponyms, and so no other kind of row.
DOCUMENT_FORMATS = ("html", "jsonld", "tei")
FORMATS = (*ROW_FORMATS, *DOCUMENT_FORMATS)
BINARY_FORMATS = ("parquet", "xlsx", "gpkg")
ENDINGS = {format: f".{format}" for format in FORMATS} | {"tei": ".xml", "dwc": ".csv"}

#: Endings that promise a format which is not written.
_FOREIGN = ("tsv", "xls", "ods", "docx", "pdf", "kml", "shp", "gz", "bz2", "xz", "zip")


def format_of(output: Path) -> str:
    """The format that a file's name asks for. JSONL is the default."""
    ending = output.suffix[1:].lower()
    if ending in _FOREIGN:
        endings = ", ".join(dict.fromkeys(ENDINGS.values()))
        raise SettingsError(
            f"{output}: .{ending} is not a format that resolve writes. "
            f"End the name in one of {endings}, or give --format."
        )
    return ending if ending in FORMATS else {"htm": "html", "xml": "tei"}.get(ending, "jsonl")
