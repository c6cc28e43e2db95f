"""Which text a correction was made on.

Every file has a document 0, and many a story.txt, so an id does not tell one document from another.
The review page writes a hash of the text beside it. A row without one belongs to the first text
that it fits, and a hidden file beside the corrections remembers which that was.
"""

import hashlib
import json
import re
import unicodedata
import zlib
from pathlib import Path

from topolocate.tasks.engine.progress import log
from topolocate.tasks.resolve.correction_files import WORD, Correction, fold

#: So many phrases of a text are remembered. One that has half of them is that text, edited.
_SAMPLE = 24
_POSITION = re.compile(r"(^|#)\d+$")


def text_hash(text: str) -> str:
    """The same whatever the line endings. Its letter keeps a spreadsheet from seeing a number."""
    words = " ".join(unicodedata.normalize("NFC", text).split())
    return "t" + hashlib.sha256(words.encode(errors="surrogatepass")).hexdigest()[:15]


def needs_owner(rule: Correction) -> bool:
    return bool(rule.doc_id) and not rule.doc_hash


def _phrases(text: str) -> set[str]:
    """Checksums of its runs of three words."""
    words = WORD.findall(fold(text))
    runs = (" ".join(words[at : at + 3]) for at in range(max(1, len(words) - 2)))
    return {f"{zlib.crc32(run.encode(errors='surrogatepass')):08x}" for run in runs}


def _key(rule: Correction) -> str:
    """A row that is given another place is a new correction."""
    return text_hash(json.dumps([*rule.scope, rule.row["place_id"], rule.point]))


class Owners:
    """The hash of the text of each row that `needs_owner`."""

    def __init__(self, corrections: Path) -> None:
        self._file = corrections.with_name(f".{corrections.name}.documents")
        self._hashes: dict[str, str] = {}
        self._samples: dict[str, list[str]] = {}
        self._read()

    def _read(self) -> None:
        if self._file.is_file():
            for key, *known in filter(None, map(str.split, self._file.read_text().splitlines())):
                if known and key not in self._hashes:
                    self._hashes[key], *self._samples[key] = known

    def get(self, rule: Correction) -> str | None:
        return self._hashes.get(_key(rule))

    def follow_edit(self, rule: Correction, text: str) -> None:
        """A row stays with an edited text that has the same id, unless that is only a number."""
        sample = self._samples.get(_key(rule))
        if sample and not _POSITION.search(rule.doc_id or ""):
            kept = len(_phrases(text).intersection(sample))
            if 2 * kept >= len(sample):
                self._hashes[_key(rule)] = text_hash(text)

    def claim(self, rule: Correction, text: str) -> None:
        """Give the row to this text, unless another came first, in any process."""
        key, doc_hash, sample = _key(rule), text_hash(text), sorted(_phrases(text))[:_SAMPLE]
        try:
            with self._file.open("a") as file:
                file.write(f"{key} {doc_hash} {' '.join(sample)}\n")
            self._read()  # a row's first line counts, so no lock is needed
        except OSError:
            self._hashes[key], self._samples[key] = doc_hash, sample
            log.warning(
                "%s would fit that id in any file, and its folder is read-only. To tie it to this "
                "text, add a column doc_hash with %s.",
                *(rule, doc_hash),
            )
            return
        if self._hashes[key] == doc_hash and _POSITION.search(rule.doc_id or ""):
            log.info(
                "%s now belongs to the text that begins %r. If that is not its own, delete %s.",
                *(rule, text[:40], self._file),
            )
