import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topolocate.schemas.errors import InputError
from topolocate.tasks.io.fields import Record
from topolocate.tasks.io.tabular import read_records


def read(folder, content, **options):
    path = folder / "places.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    records = read_records(path, {"name": ("place",)}, ["name", "lat", "lon"], **options)
    return [(record.text("name"), record.point()) for record in records]


@pytest.mark.parametrize(
    "content",
    [
        "name,lat,lon\nParís,33.5,-95.25\n",
        "\ufeffname,lat,lon\r\nParís,33.5,-95.25",
        "name,lat,lon\rParís,33.5,-95.25\r",
        "name;lat;lon\nParís;33,5;-95,25\n",
        'name,lat,lon\nParís,"33,5","−95,25"\n',
        "sep=;\nname;lat;lon;\nParís;33.5;-95.25;\n",
        "lng\tLatitude (°N)\tNote\t Place \n-95.25\t33.5\tx\tParís\n",
        "My places, 2024\n\n,,\nname,lat,lon\n,,\n\nParís,33.5,-95.25\n \n",
        'name, lat, lon\n"París", "33.5", -95.25\n',
        "name|lat|long\nParís|33°30′N|95.25 W\nname|lat|long\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == [("París", (33.5, -95.25))]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("name,lat\na,1\n", "no column named lon; row 1 has"),
        ("name,lat,lon,Lat\n", "two columns are lat"),
        ("Title\nname,lat,lon\n\na,122.4,37.8\n", r"row 4: latitude 122.4 .* 37.8: are .* swapped"),
        ("name,lat,lon\na,80 W,40 N\n", "row 2: .* swapped"),
        ("name,lat,lon\na,1,-939\n", "row 2: longitude -939 is outside"),
        ("name,lat,lon\na,1,\n", "a lat and no lon"),
        ("name,lat,lon\na,inf,1\n", "not a number"),
        ("name,lat,lon\na,-5 N,1\n", "not a number"),
        ("name,lat,lon\na,33,5,-95,25\n", "row 2: 5 cells under a header of 3"),
        ('name,lat,lon\na,1,2\n"b,1,2\nc,1,2\n', "row 3: a quotation mark"),
        ("name,lat,lon\na,1,2\nParís,1,2\n".encode("cp1252"), "row 3: not UTF-8"),
        ("name,lat,lon\n".encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04", "workbook"),
    ],
)
def test_messages(tmp_path, content, message):
    with pytest.raises(InputError, match=f"places.csv.*{message}"):
        read(tmp_path, content)


def test_blank_coordinates_and_names_that_look_blank(tmp_path):
    assert read(tmp_path, "name,lat,lon\nNA,NA,n/a\nb\n") == [("NA", None), ("b", None)]


def test_a_table_without_a_header(tmp_path):
    rows = read(tmp_path, "Paris, Texas\t1\t2\nName\t3\t4\n", headerless=True)
    assert rows == [("Paris, Texas", (1, 2)), ("Name", (3, 4))]


@pytest.mark.parametrize("text", ["1234", "1234.0", "1,234", "1.234", "1 234", "1.234e3", 1234])
def test_whole_numbers(text):
    assert Record("here", {"n": text}).integer("n") == 1234


@pytest.mark.parametrize("text", ["12.000", "12.5", "twelve", True, [1]])
def test_doubtful_whole_numbers_are_refused(text):
    with pytest.raises(InputError, match="here: n "):
        Record("here", {"n": text}).integer("n")


@given(
    rows=st.lists(st.tuples(st.text(' ab,;"\t\r\né'), st.floats(-90, 90), st.floats(-180, 180))),
    delimiter=st.sampled_from(",;\t|"),
)
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, rows, delimiter):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows([("name", "lat", "lon"), *rows])
    found = read(tmp_path_factory.getbasetemp(), buffer.getvalue())
    assert found == [(name.strip(), (lat, lon)) for name, lat, lon in rows]


def test_a_table_with_no_header_may_end_its_rows_with_a_separator(tmp_path):
    (tmp_path / "t").write_text("Paris, Texas\t33.5\t-95.5\t\n")
    records = read_records(tmp_path / "t", {"title": ()}, ("title", "lat", "lon"), headerless=True)
    assert [(r.text("title"), r.point()) for r in records] == [("Paris, Texas", (33.5, -95.5))]
