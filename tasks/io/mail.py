"""E-mail: one message in a file, or a mailbox of them."""

import logging
import re
from base64 import b64decode
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from email import message_from_bytes, policy
from email.errors import InvalidBase64LengthDefect
from email.message import Message
from functools import partial
from itertools import chain, pairwise
from typing import Any

from topolocate.schemas.errors import InputError, TopolocateError, needs
from topolocate.tasks.io.archives import InputFile
from topolocate.tasks.io.fields import listed, plain
from topolocate.tasks.io.files import (
    MAX_RECORD,
    decoded,
    failures,
    open_binary,
    suffix,
    too_long,
)

log = logging.getLogger("topolocate")

# The mailbox module parts messages at any line that starts with "From ", and so loses a body's
# "From Oslo we went on" where the mailer did not escape it.
_SEPARATOR = re.compile(rb"From (\S* .{0,40}\d:\d\d.{0,40}\d{4}.*|-?\s*)\n[\w-]+:")
_HEADERS = re.compile(r"(?:[\w-]+:.*\n(?:[ \t].*\n)*+)++")
_COLUMNS = ("From", "To", "Date", "Subject", "Message-ID")
#: Mailers name these, and write the larger encoding that Windows has for each.
_SUPERSETS = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}
_SUPERSETS |= {"ks_c_5601-1987": "cp949", "windows-874": "cp874", "iso-8859-8-i": "iso-8859-8"}


def is_mailbox(file: InputFile) -> bool:
    return bool(_SEPARATOR.match(file.start.removeprefix(BOM_UTF8).lstrip(b"\r\n")))


def is_mail(file: InputFile) -> bool:
    if is_mailbox(file) or suffix(file.path) == ".eml":
        return True
    headers = _HEADERS.match(file.head)
    return bool(headers and re.search(r"(?im)^(mime-version|message-id|received):", headers[0]))


def messages(file: InputFile) -> Iterator[bytes]:
    content, mailbox = bytearray(), is_mailbox(file)
    with open_binary(file.path, file.name) as stream:
        lines = iter(partial(stream.readline, MAX_RECORD), b"")
        for line, following in pairwise(chain(lines, [b""])):
            if not content:
                line = line.removeprefix(BOM_UTF8).lstrip(b"\r\n")
            if not (mailbox and line.startswith(b"From ") and _SEPARATOR.match(line + following)):
                content += line[1:] if mailbox and re.match(rb">+From ", line) else line
                if len(content) >= MAX_RECORD:
                    raise too_long(file.name)
            elif content:
                yield bytes(content)
                content.clear()
    yield bytes(content)


def _part_text(part: Any, file: InputFile, where: str) -> str:
    charset = part.get_content_charset("us-ascii")
    charset = file.encoding if charset == "us-ascii" else _SUPERSETS.get(charset, charset)
    content = part.get_payload(decode=True)
    if any(isinstance(defect, InvalidBase64LengthDefect) for defect in part.defects):
        raise ValueError("the base64 ends too soon")  # and the library has left it undecoded
    try:
        text = decoded(content, charset, where, file.remedy)
    except LookupError as error:
        raise InputError(f"{where}: {error}. Save the message as plain text.") from error
    if part.get_content_subtype() == "html":
        with needs("Reading mail in HTML", "html"):
            from topolocate.tasks.io.web_page import html_text
        return html_text(text, where)
    text = text.replace("\r\n", "\n")
    if str(part.get_param("format")).lower() == "flowed":  # RFC 3676
        space = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?<!^--) \n>* ?", space, text, flags=re.MULTILINE)
    return text.strip()


def _header(message: Message, name: str, file: InputFile, where: str) -> str:
    """Bytes outside ASCII have no declared encoding in a header, so they take the file's."""
    raw = next((value for key, value in message.raw_items() if key.lower() == name.lower()), "")
    text = decoded(raw.encode("ascii", "surrogateescape"), file.encoding, where, file.remedy)
    text = re.sub(r"(?<==\?)[\w-]+", lambda name: _SUPERSETS.get(name[0].lower(), name[0]), text)
    return plain(str(policy.default.header_factory("subject", " ".join(text.split()))))


def _texts(part: Any, file: InputFile, where: str, unread: list[str]) -> Iterator[str]:
    kind = part.get_content_type()
    if kind == "message/rfc822":
        forwarded = part.get_payload(0)
        if str(part["Content-Transfer-Encoding"]).lower() == "base64" and not forwarded.keys():
            content = b64decode(forwarded.get_payload())
            forwarded = message_from_bytes(content, policy=policy.default)
        yield _header(forwarded, "Subject", file, where)
        yield from _texts(forwarded, file, where, unread)
    elif kind == "multipart/alternative" and part.is_multipart():
        # These should say the same, but the plain one may only tell the reader to open another.
        longest = ""
        for form in part.get_payload():
            with suppress(TopolocateError) if longest else nullcontext():
                text = "\n\n".join(_texts(form, file, where, unread)).strip()
                longest = max(longest, text, key=lambda text: len("".join(text.split())))
        yield longest
    elif part.is_multipart():
        for inner in part.get_payload():
            yield from _texts(inner, file, where, unread)
    elif kind in ("text/plain", "text/html") and not part.is_attachment():
        yield _part_text(part, file, where)
    elif part.get_content_maintype() != "image" or part.is_attachment():
        unread.append(part.get_filename() or kind)


def read_message(content: bytes, file: InputFile, where: str) -> tuple[str, dict[str, str]]:
    """The subject and body as one text, and the headers as columns."""
    unread: list[str] = []
    with failures(where):
        message = message_from_bytes(content, policy=policy.default)
        headers = {name: _header(message, name, file, where) for name in _COLUMNS}
        texts = [headers["Subject"], *_texts(message, file, where, unread)]
    if unread:
        log.warning("%s: attachments are not read: %s.", where, listed(unread))
    cells = {name.lower().replace("-", "_"): value for name, value in headers.items()}
    return "\n\n".join(filter(None, texts)), cells
