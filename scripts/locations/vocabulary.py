"""Count words in plain text, so that "remote" and "Earth" are known for ordinary words."""

import json
import lzma
import re
from collections import Counter, defaultdict
from pathlib import Path

from topolocate.models.locations.linear import DATA
from topolocate.models.text.keys import normalise

_WORD = re.compile(r"[^\W\d_]{2,20}")
_LEAST = 4


def write_frequencies(folder: Path) -> None:
    """A line has log2 of the counts in small letters and in any case, and then its words."""
    written: Counter[str] = Counter()
    for path in sorted(folder.glob("*.jsonl.xz")):
        with lzma.open(path, "rt", encoding="utf-8") as lines:
            for line in lines:
                written.update(_WORD.findall(json.loads(line)["text"]))
    small: Counter[str] = Counter()
    every: Counter[str] = Counter()
    for word, count in written.items():
        if (key := normalise(word)).isascii() and key.isalpha():
            every[key] += count
            small[key] += count * word.islower()
    groups = defaultdict(list)
    for key in sorted(every):
        # A name is now and then typed in small letters, and that does not make it a word.
        lower = small[key] if 20 * small[key] >= every[key] else 0
        if lower >= _LEAST or every[key] >= 4 * _LEAST:
            groups[lower.bit_length(), every[key].bit_length()].append(key)
    text = "".join(f"{a} {b} {' '.join(words)}\n" for (a, b), words in sorted(groups.items()))
    (DATA / "words.txt.xz").write_bytes(lzma.compress(text.encode(), preset=9))
