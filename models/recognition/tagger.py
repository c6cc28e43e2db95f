"""A pretrained token classifier, run over texts of any length."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from topolocate.models import hub
from topolocate.models.encoders.encoder import run_sorted
from topolocate.models.encoders.transformer import has_bfloat16
from topolocate.models.recognition.entities import COLUMNS, Tags
from topolocate.schemas.errors import ModelError

#: Longer passages cost more for each token, and NER models are trained on sentences.
PASSAGE_CHARACTERS = 800
_STEP = 8  # of the widths to which rows are padded

_KINDS = {
    "place": ("LOC", "GPE", "LOCATION"),
    "person": ("PER", "PERSON", "PERS"),
    "organisation": ("ORG", "ORGANIZATION", "ORGANISATION", "FAC"),
    "other": ("MISC", "NORP"),
}
# Where to cut a passage, best first: a paragraph, a sentence (not "St. Louis"), a word.
_BREAKS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r".*\n\s*\n",
        r".*(?:[^\W\dA-Z]{4}[.!?][\"'”’)]?\s|[。！？])",
        r".*[^\W\dA-Z]\s(?=[a-z])",
        r".*\s",
    )
]


def passages(text: str) -> Iterator[tuple[int, str]]:
    """Cut a text into pieces that the model reads one at a time, each with its offset."""
    start = 0
    while start < len(text):
        end = start + PASSAGE_CHARACTERS
        if end < len(text):
            cuts = (b.match(text, start + PASSAGE_CHARACTERS // 2, end) for b in _BREAKS)
            end = next((cut.end() for cut in cuts if cut), end)
        yield start, text[start:end]
        start = end


def _columns(labels: dict[int, str]) -> NDArray[np.float32]:
    """A matrix that sums the probabilities of a model's own labels into `COLUMNS`."""
    matrix = np.zeros((len(labels), len(COLUMNS)), np.float32)
    for index, label in labels.items():
        position, _, name = label.upper().rpartition("-")
        kind = next((kind for kind, names in _KINDS.items() if name in names), None)
        if kind:
            matrix[index, COLUMNS.index(kind)] = 1
            matrix[index, COLUMNS.index("begins")] = position in ("B", "S", "U")
    return matrix


class Tagger:
    """Any Hugging Face token classifier with a label for places: a name on the hub, or a folder."""

    def __init__(self, source: str) -> None:
        self.tokenizer = hub.tokenizer(source)
        config = hub.pretrained(transformers.AutoConfig, source)
        self._columns = _columns(config.id2label)
        if not self._columns[:, COLUMNS.index("place")].any():
            labels = ", ".join(list(config.id2label.values())[:6])
            raise ModelError(
                f'The NER model "{source}" has no label for places (it has {labels}). '
                "Choose a token-classification model with a LOC or GPE label."
            )
        positions = getattr(config, "max_position_embeddings", None) or 512
        # RoBERTa's positions start at 2.
        self._max_tokens = min(self.tokenizer.model_max_length, positions - 2, 512)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self.batch_tokens = 16_384 if self._device == "cuda" else 1024
        model = hub.pretrained(transformers.AutoModelForTokenClassification, source)
        precision = torch.bfloat16 if has_bfloat16(self._device) else torch.float32
        self.model = model.to(self._device, precision).eval()
        self.rarity = lru_cache(maxsize=2**17)(self._rarity)

    def _rarity(self, word: str) -> tuple[int, int]:
        """How many pieces the word takes, then its rarest piece's rank. Less is more common.

        Vocabularies are built from the commonest strings down, so this orders the spellings of a
        word by frequency, in the model's own language: "nice" before "Nice", "Denver" before
        "denver".
        """
        ids = self.tokenizer.backend_tokenizer.encode(f" {word}", add_special_tokens=False).ids
        return len(ids), max(ids, default=0)

    def tag(self, texts: Sequence[str]) -> list[Tags]:
        """The tokens of each text, and what the model makes of them."""
        pieces = [list(passages(text)) for text in texts]
        distinct = list(dict.fromkeys(piece for cut in pieces for _, piece in cut))
        tagged = dict(zip(distinct, self.tag_passages(distinct), strict=True))
        return [Tags.joined([(start, tagged[piece]) for start, piece in cut]) for cut in pieces]

    def tag_passages(self, texts: list[str]) -> list[Tags]:
        if not texts:
            return []
        encodings = self.tokenizer(
            texts,
            truncation=True,
            max_length=self._max_tokens,
            return_overflowing_tokens=True,  # a passage of Chinese or of symbols takes several rows
            return_offsets_mapping=True,
            split_special_tokens=True,  # "[SEP]" in a user's text is text
        )
        ids = encodings["input_ids"]
        probabilities = dict(self.run(ids))
        rows: list[list[tuple[int, Tags]]] = [[] for _ in texts]
        for row, text in enumerate(encodings["overflow_to_sample_mapping"]):
            starts, ends = np.array(encodings["offset_mapping"][row], np.int64).reshape(-1, 2).T
            real = ends > starts
            rows[text].append((0, Tags(ends[real], probabilities[row][real])))
        return [Tags.joined(parts) for parts in rows]

    def run(self, rows: list[list[int]]) -> Iterator[tuple[int, NDArray[np.float32]]]:
        """Each row's index and `COLUMNS`, in any order.

        Padding changes how sums are rounded, by up to 0.03 of a probability in bfloat16. So a row
        is padded to a width that depends on itself alone, whatever else is in its batch.
        """
        by_width = defaultdict(list)
        for index, row in enumerate(rows):
            by_width[min((len(row) // _STEP + 1) * _STEP, self._max_tokens)].append(index)
        for width, group in by_width.items():
            forward = partial(self._forward, [rows[index] for index in group], width)
            for at, output in run_sorted([width] * len(group), self.batch_tokens, forward):
                yield group[at], output

    def _forward(
        self, group: list[list[int]], width: int, batch: list[int]
    ) -> list[NDArray[np.float32]]:
        rows = [group[index] for index in batch]
        lengths = np.array([len(row) for row in rows])
        mask = np.arange(width) < lengths[:, None]
        ids = np.full(mask.shape, self.tokenizer.pad_token_id or 0)
        ids[mask] = np.concatenate(rows)
        with torch.inference_mode():
            logits = self.model(
                input_ids=torch.from_numpy(ids).to(self._device),
                attention_mask=torch.from_numpy(mask).long().to(self._device),
            ).logits
            padded = logits.float().softmax(-1).cpu().numpy() @ self._columns
        return [row[:length] for row, length in zip(padded, lengths, strict=True)]
