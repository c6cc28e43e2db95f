"""Any Hugging Face token classifier with a label for places, used as it is."""

import re
from collections.abc import Iterator

import numpy as np
import regex
import torch
import transformers

from topolocate.models import hub
from topolocate.models.text.tokens import UNSPACED_SCRIPTS
from topolocate.schemas.errors import ModelError
from topolocate.schemas.records import MentionKind, Toponym

_KINDS: dict[str, MentionKind] = {
    "LOC": "name",
    "GPE": "name",
    "LOCATION": "name",
    "NORP": "demonym",
}
#: Taggers are trained on sentences. A passage ends at a sentence, or else at a space.
_PASSAGE = re.compile(r".{1,800}\Z|.{400,800}(?:\w{4}[.!?]\s|\n|。)|.{400,800}\s|.{800}", re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")
_INSIDE_WORD = regex.compile(
    rf"(?<=[\w--[{UNSPACED_SCRIPTS}]])[\w--[{UNSPACED_SCRIPTS}]]", regex.VERSION1
)


class HubTagger:
    def __init__(self, source: str) -> None:
        self._tokenizer = hub.tokenizer(source)
        config = hub.pretrained(transformers.AutoConfig, source)
        labels = {id: label.upper().rpartition("-") for id, label in config.id2label.items()}
        #: Of each label for places: its kind of mention, and whether it starts one.
        self._labels = {
            id: (_KINDS[name], position in ("B", "S", "U"))
            for id, (position, _, name) in labels.items()
            if name in _KINDS
        }
        if not self._labels:
            raise ModelError(
                f'The NER model "{source}" has no label for places '
                f"(it has {', '.join(list(config.id2label.values())[:6])}). "
                "Choose a token-classification model with a LOC or GPE label."
            )
        positions = getattr(config, "max_position_embeddings", None) or 512
        # RoBERTa's positions start at 2.
        self._max_tokens = min(self._tokenizer.model_max_length, positions - 2, 512)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        model = hub.pretrained(transformers.AutoModelForTokenClassification, source)
        self._model = model.to(self._device).eval()

    def tokens(self, text: str) -> Iterator[tuple[int, int, int]]:
        """Each token's offsets and label. Rows run one by one, as padding changes the rounding."""
        for passage in _PASSAGE.finditer(text):
            encoded = self._tokenizer(
                _SURROGATE.sub(" ", passage[0]),
                truncation=True,
                max_length=self._max_tokens,
                return_overflowing_tokens=True,  # Chinese or symbols take several rows
                return_offsets_mapping=True,
                split_special_tokens=True,  # "[SEP]" in a user's text is text
            )
            for ids, offsets in zip(encoded["input_ids"], encoded["offset_mapping"], strict=True):
                with torch.inference_mode():
                    logits = self._model(torch.tensor([ids], device=self._device)).logits[0]
                shifted = (np.array(offsets) + passage.start()).tolist()
                for (start, end), label in zip(shifted, logits.argmax(-1).tolist(), strict=True):
                    if word := text[start:end].lstrip():
                        yield end - len(word), end, label

    def toponyms(self, text: str) -> list[Toponym]:
        """A word takes the label of its first token."""
        spans: list[tuple[int, int, MentionKind]] = []
        last = 0
        for start, end, label in self.tokens(text):
            kind, begins = self._labels.get(label, (None, True))
            follows = bool(spans) and spans[-1][1] == last
            if start < last or _INSIDE_WORD.match(text, start):
                if follows:
                    spans[-1] = spans[-1][0], max(end, last), spans[-1][2]
            elif kind and follows and not begins and kind == spans[-1][2]:
                spans[-1] = spans[-1][0], end, kind
            elif kind:
                spans.append((start, end, kind))
            last = max(end, last)
        return [Toponym(start, end, text[start:end], mention=kind) for start, end, kind in spans]
