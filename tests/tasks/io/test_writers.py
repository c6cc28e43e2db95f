"""Rows of any schema, read back by other means than wrote them."""

import csv
import io
import json
import sqlite3
import struct
import zipfile
from contextlib import closing
from datetime import UTC, date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape

from topolocate.tasks.io import writers

POINT = [("lat", pa.float64()), ("lon", pa.float64())]
ALTERNATIVES = pa.list_(pa.struct([("place_name", pa.string()), *POINT]))
OTHERS = [{"place_name": "Łódź", "lat": 1.5, "lon": None}]


def written(format, rows, *fields):
    """Columns that are not among `fields` are declared as text, as kept ones are."""
    declared = dict([*POINT, *fields])
    names = dict.fromkeys([*declared, *(name for row in rows for name in row)])
    schema = pa.schema([(name, declared.get(name, pa.string())) for name in names])
    target = io.BytesIO()
    writers.WRITERS[format](schema, ([{"lat": None, "lon": None} | row] for row in rows), target)
    return target.getvalue()


def sheets(content):
    return [list(sheet) for sheet in openpyxl.load_workbook(io.BytesIO(content))]


def query(folder, content, sql):
    (folder / "a.gpkg").write_bytes(content)
    with closing(sqlite3.connect(folder / "a.gpkg")) as database:
        return database.execute(sql).fetchall()


def test_a_list_is_json_text_in_a_flat_format(tmp_path):
    made = {
        format: written(format, [{"alternatives": OTHERS}], ("alternatives", ALTERNATIVES))
        for format in ("csv", "xlsx", "gpkg", "jsonl", "parquet")
    }
    flat = [
        next(csv.DictReader(io.StringIO(made["csv"].decode())))["alternatives"],
        sheets(made["xlsx"])[0][1][2].value,
        query(tmp_path, made["gpkg"], "select alternatives from places")[0][0],
    ]
    assert list(map(json.loads, flat)) == [OTHERS] * 3
    assert json.loads(made["jsonl"])["alternatives"] == OTHERS
    assert pq.read_table(io.BytesIO(made["parquet"]))["alternatives"].to_pylist() == [OTHERS]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["007", None], None),
        ([7, None, 2**60 + 1], None),
        ([True, False], None),
        ([1, 2.5], None),
        ([date(1861, 4, 12)], None),
        ([datetime(2024, 1, 5, 8, tzinfo=UTC)], None),
        ([date(2024, 1, 5), datetime(2024, 1, 5, 8)], [datetime(2024, 1, 5, h) for h in (0, 8)]),
        ([7, "x", date(2024, 1, 5), ["a"]], ["7", "x", "2024-01-05", '["a"]']),
        ([2**70], [str(2**70)]),
    ],
)
def test_a_kept_column_takes_the_type_of_its_values(tmp_path, values, expected):
    rows = [{"kept": value} for value in values]
    table = pq.read_table(io.BytesIO(written("parquet", rows)))
    assert table["kept"].to_pylist() == (expected or values)
    count = query(tmp_path, written("gpkg", rows), "select count(kept) from places")
    assert count == [(sum(value is not None for value in values),)]


def test_a_geopackage(tmp_path):
    odd = {"fid": "x", "Lat": "y", 'a"; drop table places; --': "z"}
    content = written("gpkg", [{"lat": -12.05, "lon": -77.04, **odd}, {}])
    assert query(tmp_path, content, "pragma application_id") == [(int.from_bytes(b"GPKG"),)]
    layer = "select table_name, column_name, geometry_type_name, srs_id from gpkg_geometry_columns"
    assert query(tmp_path, content, layer) == [("places", "geom", "POINT", 4326)]
    located, lost = query(tmp_path, content, "select * from places")
    assert struct.unpack("<dd", located[1][-16:]) == (-77.04, -12.05)
    assert located[2:] == (-12.05, -77.04, "x", "y", "z")
    assert lost[1] is None
    assert query(tmp_path, written("gpkg", []), "select count(*) from places") == [(0,)]


@pytest.mark.parametrize("text", ["=1+1", "#N/A", "007", "<r>a</r>", "a\r\n\x00b", "_x0041_"])
def test_text_stays_text_in_a_workbook(text):
    content = written("xlsx", [{text: text}])
    [[header, row]] = sheets(content)
    assert [(unescape(c.value), c.data_type) for c in (header[2], row[2])] == [(text, "s")] * 2
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")


def test_a_header_stays_text_in_csv():
    assert written("csv", [{"=A1": date(2024, 1, 5)}]) == b"lat,lon,'=A1\r\n,,2024-01-05\r\n"


@settings(max_examples=25)
@given(st.text(min_size=1))
def test_any_text_comes_back_from_a_workbook(text):
    assert unescape(sheets(written("xlsx", [{"a": text}]))[0][1][2].value) == text


def test_what_excel_cannot_hold(monkeypatch, caplog):
    monkeypatch.setattr(writers, "SHEET_ROWS", 3)
    values = [date(1861, 4, 12), 10**18 + 1, "a" * 40_000, datetime(2024, 1, 5, 8), -1.5]
    first, second = sheets(written("xlsx", [{"a": value} for value in values]))
    assert [row[2].value for row in first] == ["a", "1861-04-12", str(values[1]), "a" * 32_767]
    assert [row[2].value for row in second] == ["a", *values[3:]]
    assert "go on in another" in caplog.text and "1 cells are cut" in caplog.text


def test_a_kept_negative_number_is_not_taken_for_a_formula():
    content = written("csv", [{"a": "-3.5", "b": "-3+cmd|'a'!A0", "c": "-"}])
    assert content.splitlines()[1] == b",,-3.5,'-3+cmd|'a'!A0,'-"
