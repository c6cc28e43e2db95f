"""Stream the records of a JSON file: one to a line, in an array, or indented one after another."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO, TextIO

from topolocate.schemas.errors import InputError
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.fields import plain
from topolocate.tasks.io.files import MAX_RECORD, check_blanks, fail, is_binary, not_utf8, too_long

#: Where each record is ("news.jsonl, line 3"), and its content.
Records = Iterator[tuple[str, Any]]
_OnError = Callable[[InputError], None]
_Undecodable = Callable[[str], InputError]

# Not strict: a raw tab or line break inside a string has only one meaning.
_DECODER = json.JSONDecoder(strict=False)
#: A line that starts so is a comment, or the fence of a Markdown block.
_NOTES = ("#", "//", "```")
_BETWEEN = re.compile(rf"(?:[\s,\ufeff]+|(?:{'|'.join(_NOTES)})[^\r\n]*)*+")


def _skip(text: str, at: int) -> int:
    """Where the next record begins."""
    return between.end() if (between := _BETWEEN.match(text, at)) else at


def _broken(where: str, error: Exception) -> InputError:
    if isinstance(error, RecursionError):
        return InputError(f"{where}: the JSON is nested too deeply. Flatten it.")
    detail = str(error)
    if isinstance(error, json.JSONDecodeError):
        detail = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return InputError(
        f'{where}: not valid JSON ({detail}). A record looks like {{"id": "a1", "text": "..."}}.'
    )


def read_lines(
    lines: Iterable[str],
    name: str,
    on_error: _OnError,
    undecodable: _Undecodable = not_utf8,
) -> Records:
    """JSON Lines, decoded with "surrogateescape". A bad line goes to `on_error`."""
    blanks = 0
    for number, line in enumerate(lines, 1):
        if len(line) >= MAX_RECORD:
            raise too_long(f"{name}, line {number}")
        where = f"{name}, line {number}"
        try:
            line.encode()
            text, at = line.removeprefix("\ufeff").strip(), 0
            if not text or text.startswith(_NOTES):
                check_blanks(name, blanks := blanks + 1, number)
                continue
            # Files joined with no line end between them leave two records on a line.
            while at < len(text):
                value, at = _DECODER.raw_decode(text, at)
                at = _skip(text, at)
                if at < len(text) and not (isinstance(value, dict) and text[at] == "{"):
                    raise json.JSONDecodeError("Extra data", text, at)
                yield where, value
        except UnicodeEncodeError:
            on_error(undecodable(where).about(plain(line.strip())))
        except (ValueError, RecursionError) as error:
            on_error(_broken(where, error).about(text))


def _values(reader: TextIO, name: str) -> Records:
    """The items of an array, or values in a row. There is no way on after a broken one."""
    buffer = reader.read(2**16)
    in_array = buffer.startswith("[", at := _skip(buffer, 0))
    at += in_array
    line, counted, ended = 1, 0, False
    while True:
        at = _skip(buffer, at)
        line, counted = line + buffer.count("\n", counted, at), at
        where = f"{name}, line {line}"
        if in_array and buffer.startswith("]", at):
            in_array, at = False, at + 1
            continue
        if ended and at == len(buffer):
            if in_array:
                raise InputError(f"{where}: the file is cut short, with no closing ]. Mend it.")
            return
        try:
            value, at = _DECODER.raw_decode(buffer, at)
        except json.JSONDecodeError as error:
            # A record cut by the end of the buffer fails inside a string, or in its last token.
            cut = error.msg.startswith("Unterminated") or error.pos > len(buffer) - 20
            if ended or not cut:
                line += buffer.count("\n", at, error.pos)
                raise _broken(f"{name}, line {line}", error) from error
            if len(buffer) - at >= MAX_RECORD:
                raise too_long(where) from error
            # Doubling keeps the time spent on a long record in proportion to its length.
            more = reader.read(max(2**16, len(buffer) - at))
            buffer, at, counted, ended = buffer[at:] + more, 0, 0, not more
        except (ValueError, RecursionError) as error:
            raise _broken(where, error) from error
        else:
            yield where, value


def is_indented(head: str) -> bool:
    """Whether a file that starts like this spreads its records over lines, or is an array."""
    return re.match(r"\[|\{[ \t]*[\r\n]", head[_skip(head, 0) :]) is not None


def _records(
    text: io.TextIOWrapper, name: str, head: str, on_error: _OnError, undecodable: _Undecodable
) -> Records:
    if is_indented(head):
        return _values(text, name)
    text.reconfigure(errors="surrogateescape", newline="\n")
    return read_lines(iter(partial(text.readline, MAX_RECORD), ""), name, on_error, undecodable)


def read_json(file: InputFile, on_error: _OnError) -> Records:
    if is_binary(file.head):
        raise file.undecodable()
    with file.open_text() as text:
        yield from _records(text, file.name, file.head, on_error, file.undecodable)


def read_json_records(stream: BinaryIO, name: str, head: str, on_error: _OnError) -> Records:
    """Of a stream of UTF-8."""
    try:
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", newline="")
        yield from _records(text, name, head, on_error, not_utf8)
    except UnicodeDecodeError as error:
        raise not_utf8(name) from error


def read_values(stream: BinaryIO, name: str) -> Records:
    return read_json_records(stream, name, "[", fail)
