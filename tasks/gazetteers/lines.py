"""Rows of the big official gazetteers, which are delimited and never quoted."""

import io
from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from topolocate.schemas.errors import InputError
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.files import damaged, not_utf8, open_binary

#: GeoNames gives a place up to 10,000 characters of alternate names.
MAX_LINE = 1_000_000
_BLOCK = 4 * 2**20


def read_lines(file: InputFile, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and cells, without blank lines and comments."""
    binary = open_binary(file.path, file.name)
    with io.TextIOWrapper(binary, encoding="utf-8-sig", newline="\n") as stream:
        try:
            for number, line in enumerate(iter(partial(stream.readline, MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    raise InputError(
                        f"{file.name}, line {number}: over the limit of {MAX_LINE:,} characters. "
                        "Give each place a line of its own."
                    )
                if line[0] != "#" and not line.isspace():
                    yield number, line.rstrip("\r\n").split(delimiter)
        except UnicodeDecodeError as error:
            raise not_utf8(file.name) from error


def read_columns(file: InputFile, header: Sequence[str]) -> Iterator[pa.Table]:
    """The tab-separated columns that have a name in `header`, as text, some megabytes at a time."""
    names, wanted = [name or str(at) for at, name in enumerate(header)], list(filter(None, header))

    def odd(row: csv.InvalidRow) -> str:
        return "skip" if row.text.startswith("#") or not row.text.strip() else "error"

    options = (
        csv.ReadOptions(column_names=names, use_threads=False),
        csv.ParseOptions(delimiter="\t", quote_char=False, invalid_row_handler=odd),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), include_columns=wanted),
    )
    try:
        with open_binary(file.path, file.name) as stream:
            while block := stream.read(_BLOCK) + stream.readline(MAX_LINE):
                rows = csv.read_csv(pa.py_buffer(block + b"\n"), *options)
                yield rows.filter(pc.invert(pc.starts_with(rows[wanted[0]], "#"))).combine_chunks()
    except pa.ArrowInvalid as error:
        for number, cells in read_lines(file, "\t"):  # which finds the line, and says what is wrong
            check_width(file, number, cells, len(header))
        raise damaged(file.name, error) from error


def check_width(file: InputFile, number: int, cells: list[str], width: int) -> None:
    if len(cells) != width:
        raise InputError(
            f"{file.name}, line {number}: {len(cells)} columns where there should be {width}. "
            "The file may be cut short: copy or download it again."
        )


def read_point(file: InputFile, number: int, lat: str, lon: str) -> tuple[float, float]:
    try:
        point = float(lat), float(lon)
        if abs(point[0]) <= 90 and abs(point[1]) <= 180:
            return point
    except ValueError:
        pass
    raise InputError(
        f"{file.name}, line {number}: {lat[:20]!r}, {lon[:20]!r} is not a latitude and a "
        "longitude in decimal degrees. Mend the line, or download the file again."
    )
