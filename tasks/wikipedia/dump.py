"""Stream a MediaWiki XML export as runs of whole pages."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers.expat import ErrorString

from topolocate.schemas.errors import InputError
from topolocate.tasks.engine.progress import progress
from topolocate.tasks.io.files import check_expansion, open_binary, read_head

RUN_BYTES = 2 << 20
#: Wikipedia allows a page 2 MB of text. Only a dump of every revision comes near this.
MAX_PAGE_BYTES = 64 << 20
_CHUNK_BYTES = 1 << 19
_HEAD_BYTES = 1 << 16
_HEAD_END = re.compile(rb"<page[\s>]|</mediawiki>")
_PAGE_END = b"</page>"
_BZIP2_END = 0x177245385090
_MEDIA_NAMESPACES = ("6", "14")  # File and Category


@dataclass(frozen=True)
class Site:
    """What the head of a dump says."""

    path: Path
    head_bytes: int
    namespaces: tuple[str, ...]
    media_namespaces: tuple[str, ...]


@dataclass(frozen=True)
class Run:
    """Some whole <page> elements."""

    site: Site
    xml: bytes
    line: int
    #: The chunk in which they end, the bytes of it that are used, and the line. Empty at the last.
    end: list[int]


@dataclass(frozen=True, slots=True)
class Page:
    id: int | None
    title: str
    is_article: bool
    redirect: str | None
    text: str


def truncated(path: Path) -> InputError:
    return InputError(
        f"{path}: the file is truncated: it stops before its end. "
        "Let the download finish, or download it again."
    )


@contextmanager
def decompressing(path: Path) -> Iterator[None]:
    """Tell a download that was cut short from one that is damaged."""
    try:
        yield
    except EOFError as error:
        raise truncated(path) from error
    except InputError as error:
        if isinstance(error.__cause__, EOFError):
            raise truncated(path) from error
        raise


def read_site(path: Path) -> Site:
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import fromstring

    head = read_head(path, size=_HEAD_BYTES)
    end = _HEAD_END.search(head)
    if not end and len(head) < _HEAD_BYTES:
        raise truncated(path)
    head = head[: end.start() if end else None]
    try:
        root = fromstring(head + b"</mediawiki>", forbid_dtd=True)
    except DefusedXmlException as error:
        raise InputError(
            f"{path}: has a DOCTYPE, which MediaWiki never writes and which is not read. Remove it."
        ) from error
    except ElementTree.ParseError as error:
        raise _broken(path, 1, error) from error
    names = {n.get("key"): n.text for n in root.iterfind(".//{*}namespace") if n.text}
    media = tuple(names[key] for key in _MEDIA_NAMESPACES if key in names)
    return Site(path, len(head), tuple(names.values()), media)


def _broken(path: Path, first_line: int, error: ElementTree.ParseError) -> InputError:
    return InputError(
        f"{path}, line {first_line + error.position[0] - 1:,}: broken XML "
        f"({ErrorString(error.code)}). Mend it, or download the dump again."
    )


def _chunks(path: Path, start: int) -> Iterator[tuple[int, bytes]]:
    """The decompressed data from the offset `start`, each chunk with its own."""
    with path.open("rb") as raw:
        magic = raw.read(3)
    if magic == b"BZh":
        yield from _bzip2_chunks(path, start)
        return
    with open_binary(path) as file:
        # gzip and xz cannot be entered in the middle, but they are quick to read again.
        plain = file.seekable()
        given = file.seek(start) if plain else 0
        with progress(path.name, total=path.stat().st_size if plain else None, unit="B") as bar:
            while data := file.read(_CHUNK_BYTES):
                bar.update(given - bar.n)
                if given >= start:
                    yield given, data
                given += len(data)


def _bzip2_chunks(path: Path, start: int) -> Iterator[tuple[int, bytes]]:
    """One thread keeps up with the parsers. With more, a damaged stream is skipped in silence."""
    import indexed_bzip2

    size = path.stat().st_size
    with path.open("rb") as raw:
        raw.seek(max(size - 11, 0))
        tail = int.from_bytes(raw.read())
    # Say so now, and not after hours: a stream ends in a mark, a checksum and 0 to 7 spare bits.
    if all((tail >> 32 + spare) % 2**48 != _BZIP2_END for spare in range(8)):
        raise truncated(path)
    with (
        indexed_bzip2.open(str(path), parallelization=1) as file,
        progress(path.name, total=size, unit="B") as bar,
    ):
        try:
            given = file.seek(start)
            while data := file.read(_CHUNK_BYTES):
                check_expansion(str(path), size, given + len(data))
                bar.update(file.tell_compressed() // 8 - bar.n)
                yield given, data
                given += len(data)
        except (RuntimeError, ValueError) as error:
            raise InputError(
                f"{path}: the file is damaged (bad bzip2 data). Download it again."
            ) from error


def read_runs(site: Site, position: list[int] | None = None) -> Iterator[Run]:
    """Cut the dump between pages, from the `end` of an earlier run.

    Within a page's text "<" is escaped, so "</page>" can only be the end of one.
    """
    if position == []:
        return
    start, skip, line = position or (0, 0, 1)
    head = 0 if position else site.head_bytes
    held = bytearray()
    with decompressing(site.path):
        for chunk, data in _chunks(site.path, start):
            held += data[skip:]
            used, skip = data.rfind(_PAGE_END, skip) + len(_PAGE_END), 0
            if used >= len(_PAGE_END) and len(held) >= RUN_BYTES:
                length = len(held) - len(data) + used
                first, line = line + held.count(b"\n", 0, head), line + held.count(b"\n", 0, length)
                yield Run(site, bytes(held[head:length]), first, [chunk, used, line])
                held, head = held[length:], 0
            elif len(held) > MAX_PAGE_BYTES:
                raise InputError(
                    f"{site.path}, after line {line:,}: a page is over {MAX_PAGE_BYTES >> 20} MB. "
                    "Use a pages-articles dump, which has only the latest revision of each."
                )
    end = held.rfind(b"</mediawiki>")
    if end < 0 or held.find(b"<page", end) >= 0:
        raise truncated(site.path)
    yield Run(site, bytes(held[head:end]), line + held.count(b"\n", 0, head), [])


def read_pages(run: Run) -> Iterator[Page]:
    try:
        # Inside an element no entity can be declared, so none can expand or fetch.
        root = ElementTree.fromstring(b"<pages>" + run.xml + b"</pages>")
    except ElementTree.ParseError as error:
        raise _broken(run.site.path, run.line, error) from error
    for page in root.iterfind("page"):
        title, number = page.findtext("title", ""), page.findtext("id", "").strip()
        namespace = page.findtext("ns")
        if namespace is None:  # the oldest dumps have none
            is_article = ":" not in title or title.partition(":")[0] not in run.site.namespaces
        else:
            is_article = namespace.strip() == "0"
        redirect = page.find("redirect")
        revisions = page.findall("revision/text")
        yield Page(
            int(number) if number.isdecimal() and len(number) < 19 else None,
            title,
            is_article,
            None if redirect is None else redirect.get("title"),
            (revisions[-1].text or "") if revisions else "",
        )
