"""Download one address, going on from where an earlier attempt stopped."""

import os
import time
from pathlib import Path

import httpx

from topolocate.schemas.errors import TopolocateError
from topolocate.tasks.engine.progress import log, progress

#: Seconds to wait after each attempt in a row that brought nothing new. Then it gives up.
WAITS = (1, 3, 10)
#: A connection that brings nothing for this many seconds is taken as broken.
STALL_SECONDS = 60

_TRY_AGAIN = (408, 429, 500, 502, 503, 504)
# Ranges and checksums count the file's own bytes, so the server must not compress them.
_HEADERS = {"User-Agent": "topolocate (toponym resolution)", "Accept-Encoding": "identity"}


class DownloadError(TopolocateError):
    """A file that cannot be downloaded, or is not the one expected."""


def download(url: str, partial: Path, *, label: str, fixed: bool) -> None:
    """Complete the file `partial`.

    The server's name for the version of the file is kept beside it, so that the halves of two
    versions are never joined. A `fixed` file needs none: its checksum will tell.
    """
    waits, furthest = iter(WAITS), _size(partial)
    with _client() as client:
        while True:
            try:
                return _transfer(client, url, partial, label, fixed)
            except httpx.RequestError as error:
                failure = str(error) or type(error).__name__
            if "CERTIFICATE_VERIFY_FAILED" in failure:
                raise DownloadError(
                    f"{label}: the certificate of {url} is not trusted ({failure}). If this "
                    "network has its own authority, set SSL_CERT_FILE to its PEM file."
                )
            if _size(partial) > furthest:
                waits, furthest = iter(WAITS), _size(partial)
            if (wait := next(waits, None)) is None:
                raise DownloadError(
                    f"{label}: could not download {url} ({failure}). Check the connection and "
                    f"fetch again. The {_size(partial):,} bytes so far are kept."
                )
            log.warning("%s: %s. Trying again in %d s", label, failure, wait)
            time.sleep(wait)


def discard(partial: Path) -> None:
    """Remove whatever is left of a download."""
    partial.unlink(missing_ok=True)
    _version_file(partial).unlink(missing_ok=True)


def _version_file(partial: Path) -> Path:
    return partial.with_suffix(".version")


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _client() -> httpx.Client:
    """httpx takes its certificates and proxies from the environment."""
    try:
        return httpx.Client(headers=_HEADERS, timeout=STALL_SECONDS, follow_redirects=True)
    except OSError as error:
        raise DownloadError(
            f"SSL_CERT_FILE is {os.environ.get('SSL_CERT_FILE')}, which holds no certificates "
            f"({error}). Set it to a PEM file, or unset it."
        ) from error
    except (ValueError, httpx.InvalidURL) as error:
        raise DownloadError(
            f"https_proxy, all_proxy or no_proxy cannot be used ({error}). Correct or unset it."
        ) from error


def _transfer(client: httpx.Client, url: str, partial: Path, label: str, fixed: bool) -> None:
    """One request. It raises httpx's RequestError where another might do better."""
    note = _version_file(partial)
    version = note.read_bytes() if note.exists() else b""
    offset = _size(partial) if version or fixed else 0
    wanted = {b"Range": b"bytes=%d-" % offset} if offset else {}
    if offset and version:
        wanted[b"If-Range"] = version
    with client.stream("GET", url, headers=wanted) as response:
        status, headers = response.status_code, response.headers
        if offset and status == 416:  # there is nothing after the bytes that we have
            return
        _check(response, url, label)
        if status != 206:
            if offset:
                log.warning("%s has changed, or its server cannot resume: starting again", label)
            partial.write_bytes(b"")  # before the note, which would vouch for the old bytes
            tag, offset = headers.get("etag", ""), 0
            weak = not tag or tag.startswith("W/")  # which If-Range does not take
            note.write_text(headers.get("last-modified", "") if weak else tag, headers.encoding)
        elif not headers.get("content-range", "").startswith(f"bytes {offset}-"):
            discard(partial)
            raise httpx.RequestError("the server sent another part of the file")
        length = headers.get("content-length")
        total = offset + int(length) if length else None
        with partial.open("ab") as file, progress(label, total=total, unit="B") as bar:
            bar.n = bar.last_print_n = bar.initial = offset
            for data in response.iter_raw():
                bar.update(file.write(data))
        if not response.num_bytes_downloaded:
            raise httpx.RequestError("the server sent nothing")
        whole = headers.get("content-range", "").rpartition("/")[2]
        if whole.isdecimal() and _size(partial) < int(whole):
            raise httpx.RequestError("the server sent only a part of the file")


def _check(response: httpx.Response, url: str, label: str) -> None:
    if response.status_code in _TRY_AGAIN:
        raise httpx.RequestError(f"the server answered {response.status_code}")
    if not response.is_success:
        raise DownloadError(
            f"{label}: {url} answered {response.status_code}. If the file has moved, find it at "
            "its publisher and save it under this name."
        )
    if response.headers.get("content-type", "").startswith("text/html"):
        raise DownloadError(
            f"{label}: a web page came in place of the file. If this network has a "
            "sign-in page, sign in. Otherwise find the file at its publisher."
        )
