import csv
import io
import json
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topolocate.schemas.records import Document, Prediction
from topolocate.schemas.tables import ANSWERS
from topolocate.tasks.resolve.outputs import write_results

LIMA = Prediction("007", 0, 4, "Lima", -12.05, -77.04, 0.9, "3936456", "Lima", "capital", "PE")
LOST = Prediction("007", 8, 11, "Ōz😀")
RESULTS = [(Document("007", "Lima to Ōz😀"), [LIMA, LOST]), (Document("empty", "Nothing."), [])]
TABLES = ["jsonl", "csv", "geojson", "parquet"]


class Pipe(io.BytesIO):
    """Like standard output into a pipe, it can neither seek nor tell."""

    def seekable(self):
        return False

    def seek(self, *_):
        raise OSError("Illegal seek")

    tell = seek


def written(results, format):
    target = Pipe()
    write_results(iter(results), format, target)
    return target.getvalue()


def rows_of(content, format):
    if format == "jsonl":
        return [json.loads(line) for line in content.splitlines()]
    if format == "csv":
        rows = csv.DictReader(io.StringIO(content.decode(), newline=""))
        return [{name: cell or None for name, cell in row.items()} for row in rows]
    if format == "geojson":
        return [feature["properties"] for feature in json.loads(content)["features"]]
    return pq.read_table(io.BytesIO(content)).to_pylist()


@pytest.mark.parametrize("format", TABLES)
def test_every_toponym_has_a_row_located_or_not(format):
    lima, lost = rows_of(written(RESULTS, format), format)
    assert list(lima) == list(lost) == ANSWERS.names
    assert (lima["doc_id"], float(lima["lat"]), float(lima["lon"])) == ("007", -12.05, -77.04)
    assert (lost["text"], lost["lat"], lost["lon"]) == ("Ōz😀", None, None)


@pytest.mark.parametrize("format", TABLES)
def test_no_results_make_a_valid_empty_file(format):
    assert rows_of(written([], format), format) == []


def test_geojson_puts_longitude_first_and_gives_the_unresolved_no_geometry():
    lima, lost = json.loads(written(RESULTS, "geojson"))["features"]
    assert lima["geometry"] == {"type": "Point", "coordinates": [-77.04, -12.05]}
    assert lost["geometry"] is None


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1+1", "\t=1", "\r=1"])
def test_a_formula_stays_text_in_csv_and_a_negative_number_stays_a_number(text):
    results = [(Document(text, text), [Prediction(text, 0, 1, text, -12.5, -77.0)])]
    (row,) = rows_of(written(results, "csv"), "csv")
    assert row["doc_id"] == row["text"] == "'" + text
    assert (row["lat"], row["lon"]) == ("-12.5", "-77.0")


@pytest.mark.parametrize("format", TABLES)
@given(text=st.text().map("a".__add__))
def test_any_text_comes_back(format, text):
    results = [(Document("d", text), [Prediction("d", 0, len(text), text)])]
    assert [row["text"] for row in rows_of(written(results, format), format)] == [text]


@pytest.mark.parametrize("format", ["jsonl", "csv", "geojson"])
def test_a_document_is_written_before_the_next_is_asked_for(format):
    target = io.BytesIO()

    def results():
        yield RESULTS[0]
        assert b"Lima" in target.getvalue()

    write_results(results(), format, target)


def test_importing_loads_no_heavy_library():
    code = (
        "import sys, topolocate.tasks.resolve.outputs;"
        "print(*{'pandas', 'plotly', 'jinja2', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
