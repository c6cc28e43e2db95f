"""Arrow schemas of the tables that every experiment shares."""

import pyarrow as pa

#: The version of every stored format: Parquet files, JSON files and saved models.
FORMAT = 1


def table_schema(name: str, *fields: tuple[str, pa.DataType] | pa.Field) -> pa.Schema:
    """Declare a table. Its name and the format version travel in the file's metadata."""
    return pa.schema(fields, metadata={"topolocate.table": name, "topolocate.format": str(FORMAT)})


SPAN = (("doc_id", pa.string()), ("start", pa.int64()), ("end", pa.int64()))
POINT = (("lat", pa.float64()), ("lon", pa.float64()))

DOCUMENTS = table_schema(
    "documents",
    ("doc_id", pa.string()),
    ("text", pa.large_string()),
    ("split", pa.string()),
    ("labels", pa.string()),
    ("toponyms", pa.int64()),  # how many rows of TOPONYMS are its own; null if unmarked
    ("lang", pa.string()),
)

#: In the order of DOCUMENTS, then reading order.
TOPONYMS = table_schema(
    "toponyms",
    *SPAN,
    ("text", pa.string()),
    *POINT,
    ("kind", pa.string()),
    ("place_id", pa.string()),
)

_ANSWER = (
    *SPAN,
    ("text", pa.string()),
    *POINT,
    ("confidence", pa.float64()),
    ("place_id", pa.string()),
    ("place_name", pa.string()),
    ("kind", pa.string()),
    ("country", pa.string()),
    ("admin1", pa.string()),
    ("feature", pa.string()),
)
#: Files of earlier releases lack some or all of these, so in every table they come last.
_DETAILS = (
    ("mention", pa.string()),
    ("method", pa.string()),
    ("admin1_code", pa.string()),
    ("admin2", pa.string()),
    ("admin2_code", pa.string()),
    ("wikidata", pa.string()),
    ("radius_km", pa.float64()),
    ("uncertainty_km", pa.float64()),
    ("city", pa.string()),
)

#: What a model says of each toponym, and what `resolve` writes.
ANSWERS = table_schema("answers", *_ANSWER, *_DETAILS)

#: Answers beside the gold labels.
PREDICTIONS = table_schema(
    "predictions",
    *_ANSWER,
    ("gold_lat", pa.float64()),
    ("gold_lon", pa.float64()),
    ("gold_kind", pa.string()),
    ("error_km", pa.float64()),
    ("seen", pa.bool_()),
    ("fold", pa.int64()),
    ("before", pa.string()),  # the text on either side of the toponym
    ("after", pa.string()),
    *_DETAILS,
    ("right", pa.bool_()),  # within 161 km, or an area that contains the gold point
    ("is_place", pa.bool_()),  # the very place that was named
)

#: A network's likeliest cells for each toponym, best first.
REGIONS = table_schema(
    "regions",
    *SPAN,
    ("regions", pa.list_(pa.struct([*POINT, ("probability", pa.float64())]))),
)

CELLS = table_schema("cells", ("cell", pa.int64()), *POINT)

#: A raster property at each cell of a corpus, and at each gold point. Null is nodata.
CELL_VALUES = table_schema("cell_values", ("cell", pa.int64()), ("value", pa.float64()))
POINT_VALUES = table_schema("point_values", *POINT, ("value", pa.float64()))
