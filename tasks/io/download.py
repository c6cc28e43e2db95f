"""Download one address with libcurl, going on from where an earlier attempt stopped."""

import time
from pathlib import Path

import certifi
import pycurl

from topolocate.schemas.errors import TopolocateError
from topolocate.tasks.engine.progress import log, progress

#: Seconds to wait after each attempt in a row that brought nothing new. Then it gives up.
WAITS = (1, 3, 10)
#: A connection that brings nothing for this many seconds is taken as broken.
STALL_SECONDS = 60

_TRY_AGAIN = (408, 429, 500, 502, 503, 504)


class DownloadError(TopolocateError):
    """A file that cannot be downloaded, or is not the one expected."""


def download(url: str, partial: Path, *, label: str, fixed: bool) -> None:
    """Complete the file `partial`.

    The server's name for the version of the file is kept beside it, so that the halves of two
    versions are never joined. A `fixed` file needs none: its checksum will tell.
    """
    waits, furthest = iter(WAITS), _size(partial)
    while True:
        transfer = _Transfer(partial, label, fixed)
        failure = transfer.run(url)
        if transfer.offset and transfer.status == 200:
            log.warning("%s has changed, or its server cannot resume: starting again", label)
            discard(partial)
            continue
        # 416: there is nothing after the bytes that we have.
        if failure is None or (transfer.offset and transfer.status == 416):
            return
        if transfer.status >= 400 and transfer.status not in _TRY_AGAIN:
            raise DownloadError(
                f"{label}: {url} answered {transfer.status}. If the file has moved, find it at "
                "its publisher and save it under this name."
            )
        if _size(partial) > furthest:
            waits, furthest = iter(WAITS), _size(partial)
        if (wait := next(waits, None)) is None:
            raise DownloadError(
                f"{label}: could not download {url} ({failure}). Check the connection and fetch "
                f"again. The {_size(partial):,} bytes so far are kept."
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


class _Transfer:
    """One request. libcurl asks for the range, and checks that the answer is that range, whole."""

    def __init__(self, partial: Path, label: str, fixed: bool) -> None:
        self.partial, self.label = partial, label
        note = _version_file(partial)
        self.version = note.read_bytes() if note.exists() else b""
        self.offset = _size(partial) if self.version or fixed else 0
        self.status = 0
        self.headers: dict[bytes, bytes] = {}
        self.started = False
        self.error: Exception | None = None

    def run(self, url: str) -> str | None:
        """Why the transfer failed, or None."""
        options = {
            pycurl.URL: url,
            pycurl.USERAGENT: "topolocate (toponym resolution; libcurl)",
            pycurl.CAINFO: certifi.where(),
            pycurl.FOLLOWLOCATION: True,
            pycurl.MAXREDIRS: 10,
            pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
            pycurl.FAILONERROR: True,
            pycurl.CONNECTTIMEOUT: STALL_SECONDS,
            pycurl.LOW_SPEED_LIMIT: 1,
            pycurl.LOW_SPEED_TIME: STALL_SECONDS,
            pycurl.RESUME_FROM_LARGE: self.offset,
            pycurl.HEADERFUNCTION: self._header,
            pycurl.WRITEFUNCTION: self._write,
            # Called each second even when nothing arrives, which lets Ctrl-C through.
            pycurl.XFERINFOFUNCTION: lambda *_: None,
            pycurl.NOPROGRESS: False,
        }
        if self.offset and self.version:
            options[pycurl.HTTPHEADER] = [b"If-Range: " + self.version]
        with (
            pycurl.Curl() as curl,
            self.partial.open("ab" if self.offset else "wb") as self.file,
            progress(self.label, unit="B") as self.bar,
        ):
            for option, value in options.items():
                curl.setopt(option, value)
            try:
                curl.perform()
            except pycurl.error as error:
                if self.error:
                    raise self.error from None
                return str(error.args[1])
            finally:
                self.status = curl.getinfo(pycurl.RESPONSE_CODE)
        return None if self.started else "the server sent nothing"

    def _header(self, line: bytes) -> None:
        if line.startswith(b"HTTP/"):  # each redirect has headers of its own
            self.headers = {}
        name, _, value = line.partition(b":")
        self.headers[name.lower()] = value.strip()

    def _write(self, data: bytes) -> int:
        try:
            if not self.started:
                self._start()
            self.file.write(data)
        except (OSError, DownloadError) as error:
            # pycurl would print an exception and swallow it. A short count stops the transfer.
            self.error = error
            return 0
        self.bar.update(len(data))
        return len(data)

    def _start(self) -> None:
        self.started = True
        if self.headers.get(b"content-type", b"").startswith(b"text/html"):
            raise DownloadError(
                f"{self.label}: a web page came in place of the file. If this network has a "
                "sign-in page, sign in. Otherwise find the file at its publisher."
            )
        if not self.offset:
            tag = self.headers.get(b"etag", b"")
            weak = not tag or tag.startswith(b"W/")  # which If-Range does not take
            version = self.headers.get(b"last-modified", b"") if weak else tag
            _version_file(self.partial).write_bytes(version)
        if (length := self.headers.get(b"content-length", b"")).isdigit():
            self.bar.total = self.offset + int(length)
        self.bar.n = self.bar.last_print_n = self.bar.initial = self.offset
