"""Choose the plain text that models label."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import regex

from recognition import sources

#: A passage ends at a sentence, or else at a space.
PASSAGE = regex.compile(
    r".{1,600}\Z|.{250,600}(?:\p{L}{4}[.!?]\s|\n|[。।])|.{250,600}\s|.{600}", regex.DOTALL
)
#: These languages have little text. Each has its script, and the number of reworded copies.
_SCARCE = {"he": ("Hebrew", 4), "el": ("Greek", 1), "bn": ("Bengali", 1)}
_REWORDED = 0.3  # of the words of a copy
#: The thousands of characters that the teacher labels: of English by source, then by language.
_ENGLISH = {
    "wikinews": 1200, "wikipedia-en": 1100, "plos-en": 300, "wikivoyage-en": 400, "usgov-en": 100,
    "ntrex": 200, "flores": 130, "event": 200, "locality": 90, "string": 120, "site": 200,
}  # fmt: skip
_OTHERS = dict.fromkeys(("de", "es", "fr", "it", "nl", "pl", "ru", "fa", "uk", "vi"), 800) | {
    "pt": 600, "ar": 600, "tr": 500, "id": 400, "fi": 400, "hi": 300, "sv": 250, "da": 200,
    "ko": 400, "zh": 250, "ja": 300, "th": 350, "el": 450, "he": 200, "bn": 200, "sw": 200,
}  # fmt: skip


def samples(data: Path, sizes: Mapping[str, int]) -> list[str]:
    """Runs of two passages. `sizes` is in thousands of characters.

    Its keys are languages, and for English the kinds of source.
    """
    found, rng = defaultdict(list), random.Random(0)
    for source in sources.plain_sources(data):
        name = Path(source).name
        kind = name if name in sizes else name.partition("-")[0]
        for text, lang in sources.plain_texts(data, source):
            if (kind if lang == "en" else lang) not in sizes:
                continue
            passages = PASSAGE.findall(text)
            pairs = ["".join(passages[at : at + 2]) for at in range(0, len(passages), 2)]
            found[kind if lang == "en" else lang] += pairs
    kept = []
    for key, size in sizes.items():
        rng.shuffle(own := found[key])
        kept += own[: np.searchsorted(np.cumsum(list(map(len, own))), size * 1000)]
    return kept


def _reworded(texts: Sequence[str], pieces: Sequence[str], script: str, copies: int) -> list[str]:
    """Copies in which some words are others of the encoder's, so that the student meets those."""
    word, rng = regex.compile(rf"\p{{{script}}}{{3,}}"), random.Random(0)
    words = sorted(piece[1:] for piece in pieces if piece[0] == "▁" and word.fullmatch(piece, 1))

    def other(match: regex.Match[str]) -> str:
        return rng.choice(words) if rng.random() < _REWORDED else match[0]

    return [word.sub(other, text) for _ in range(copies) for text in texts]


def for_teacher(data: Path, lang: str, pieces: Sequence[str]) -> list[str]:
    texts = samples(data, _ENGLISH if lang == "en" else {lang: _OTHERS[lang]})
    return texts + _reworded(texts, pieces, *_SCARCE[lang]) if lang in _SCARCE else texts
