"""The files behind what a user names: a file, a folder, an archive, a pipe or standard input."""

import logging
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from topolocate.schemas.errors import InputError
from topolocate.tasks.corpora import native
from topolocate.tasks.corpora.draft import Ledger
from topolocate.tasks.io.archives import InputFile, is_archive, walk
from topolocate.tasks.io.files import MAX_RECORD, not_utf8, too_long
from topolocate.tasks.io.json_records import Records, is_indented, read_lines

log = logging.getLogger("topolocate")

_REMEDY = (
    "name its encoding, as in --encoding cp1252 or --encoding utf-16 "
    "(for the inbox, `encoding` under [inbox])"
)


def _encoded(file: InputFile, encoding: str | None) -> InputFile:
    file = replace(file, encoding=encoding, remedy=_REMEDY)
    if encoding and not encoding.startswith("utf-8") and not file.start.isascii():
        # Another encoding would turn it into other letters, with no error.
        text = file.start.decode(errors="replace")[: -1 if file.start[2**16 :] else None]
        if "\ufffd" not in text and not text.startswith(("<", "%PDF")):
            log.warning("%s is read as %s, but seems to be UTF-8.", file.name, encoding)
    return file


def _piped(stream: BinaryIO, name: str, ledger: Ledger) -> Iterator[InputFile | Records]:
    """JSONL is passed on line by line. Anything else is read whole, and then as a file is."""
    first, encoding = stream.readline(MAX_RECORD), ledger.settings.encoding
    head = first[:1024].decode("utf-8-sig", errors="replace")

    def decoded(line: bytes) -> str:
        if len(line) == MAX_RECORD:
            raise too_long(name)
        try:
            return line.decode(encoding or "utf-8", "surrogateescape")
        except UnicodeError as error:
            raise not_utf8(name, encoding, _REMEDY) from error

    if native.starts_as_json(head) and not is_indented(head):
        lines = map(decoded, chain([first], iter(partial(stream.readline, MAX_RECORD), b"")))
        undecodable = partial(not_utf8, encoding=encoding, remedy=_REMEDY)
        yield read_lines(lines, name, ledger.refuse, undecodable)
        return
    with TemporaryDirectory(prefix="topolocate-") as folder:
        path = Path(folder, "input")
        with path.open("wb") as copy:
            copy.write(first)
            shutil.copyfileobj(stream, copy)
        if is_archive(path, name):
            raise InputError(f"{name}: an archive cannot be piped in. Give its path.")
        yield _encoded(InputFile(path, name, ""), encoding)


def files_of(
    source: Path | None, several: bool, ledger: Ledger
) -> Iterator[tuple[str, InputFile | Records]]:
    """Each file, or the records of a pipe, with the id that it has as one document."""
    if source is None:
        yield from (("", file) for file in _piped(sys.stdin.buffer, "standard input", ledger))
    elif source.is_fifo():
        with source.open("rb") as pipe:
            yield from (("", file) for file in _piped(pipe, str(source), ledger))
    else:
        for file in walk(source, ledger.refuse, name_skipped=True):
            name = Path(source, file.inner).as_posix() if several else file.inner or source.name
            try:
                file = _encoded(file, ledger.settings.encoding)
            except InputError as error:
                ledger.refuse(error)
            else:
                yield name, file
