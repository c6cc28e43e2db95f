"""Which text a correction was made on.

Every file has a document 0, so a number does not tell one document from another. The review page
writes a hash of the text beside it. A row without one belongs to the first text that it fits, and a
hidden file beside the corrections remembers which that was.
"""

import hashlib
import json
import unicodedata
from pathlib import Path

from topolocate.tasks.engine.progress import log
from topolocate.tasks.resolve.correction_files import Correction


def text_hash(text: str) -> str:
    """The same whatever the line endings. Its letter keeps a spreadsheet from seeing a number."""
    words = " ".join(unicodedata.normalize("NFC", text).split())
    return "t" + hashlib.sha256(words.encode(errors="surrogatepass")).hexdigest()[:15]


def needs_owner(rule: Correction) -> bool:
    return not rule.doc_hash and (rule.doc_id or "").isdecimal()


def _key(rule: Correction) -> str:
    """A row that is given another place is a new correction."""
    return text_hash(json.dumps([*rule.scope, rule.row["place_id"], rule.point]))


class Owners:
    """The hash of the text of each row that `needs_owner`."""

    def __init__(self, corrections: Path) -> None:
        self._file = corrections.with_name(f".{corrections.name}.documents")
        self._hashes: dict[str, str] = {}
        self._read()

    def _read(self) -> None:
        if self._file.is_file():
            for line in self._file.read_text("ascii").splitlines():
                key, _, doc_hash = line.partition(" ")
                self._hashes.setdefault(key, doc_hash)

    def get(self, rule: Correction) -> str | None:
        return self._hashes.get(_key(rule))

    def claim(self, rule: Correction, doc_hash: str) -> str:
        """The row's text, which is this one unless another came first, in any process."""
        if (key := _key(rule)) not in self._hashes:
            try:
                with self._file.open("a", encoding="ascii") as file:
                    file.write(f"{key} {doc_hash}\n")
                self._read()  # a row's first line counts, so no lock is needed
            except OSError:
                log.warning(
                    "%s would fit that number in any file, and its folder is read-only. To tie it "
                    "to this text, add a column doc_hash with %s.",
                    *(rule, doc_hash),
                )
        return self._hashes.setdefault(key, doc_hash)
