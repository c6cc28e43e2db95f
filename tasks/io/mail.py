"""E-mail: one message in a file, or a mailbox of them."""

import logging
import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import Message
from functools import partial
from typing import Any

from topolocate.schemas.errors import InputError, needs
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
_SEPARATOR = re.compile(rb"From \S* .{0,40}\d:\d\d.{0,40}\d{4}")
_HEADERS = re.compile(r"(?:[\w-]+:.*\n(?:[ \t].*\n)*+)++")
_COLUMNS = ("From", "To", "Date", "Subject", "Message-ID")
#: Mailers name these, and write the larger encoding that Windows has for each.
_SUPERSETS = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}
_SUPERSETS |= {"ks_c_5601-1987": "cp949", "windows-874": "cp874", "iso-8859-8-i": "iso-8859-8"}


def is_mailbox(file: InputFile) -> bool:
    return bool(_SEPARATOR.match(file.start) and _HEADERS.match(file.head.partition("\n")[2]))


def is_mail(file: InputFile) -> bool:
    if is_mailbox(file) or suffix(file.path) == ".eml":
        return True
    headers = _HEADERS.match(file.head)
    return bool(headers and re.search(r"(?im)^(mime-version|message-id|received):", headers[0]))


def messages(file: InputFile) -> Iterator[bytes]:
    content, mailbox = bytearray(), is_mailbox(file)
    with open_binary(file.path, file.name) as stream:
        for line in iter(partial(stream.readline, MAX_RECORD), b""):
            if not (mailbox and _SEPARATOR.match(line)):
                content += line[1:] if mailbox and re.match(rb">+From ", line) else line
                if len(content) >= MAX_RECORD:
                    raise too_long(file.name)
            elif content:
                yield bytes(content)
                content.clear()
    yield bytes(content).removeprefix(b"\xef\xbb\xbf")


def _part_text(part: Any, file: InputFile, where: str) -> str:
    charset = part.get_content_charset("us-ascii")
    charset = file.encoding if charset == "us-ascii" else _SUPERSETS.get(charset, charset)
    try:
        text = decoded(part.get_payload(decode=True), charset, where, file.remedy)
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
    return plain(str(policy.default.header_factory("subject", " ".join(text.split()))))


def _texts(part: Any, file: InputFile, where: str, unread: list[str]) -> Iterator[str]:
    kind = part.get_content_type()
    if kind == "message/rfc822":
        forwarded = part.get_payload(0)
        yield _header(forwarded, "Subject", file, where)
        yield from _texts(forwarded, file, where, unread)
    elif kind == "multipart/alternative" and part.is_multipart():
        # The same text in several forms, the plainest first. That may be left empty.
        forms = ("\n\n".join(_texts(p, file, where, unread)) for p in part.get_payload())
        yield next(filter(str.strip, forms), "")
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
