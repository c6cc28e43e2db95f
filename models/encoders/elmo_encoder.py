"""ELMo as an encoder of windows. Its tokens are words and punctuation marks."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from topolocate.models.encoders.encoder import Embedded, run_sorted, to_embedded
from topolocate.models.encoders.windows import Offsets, find_offsets
from topolocate.schemas.errors import SettingsError
from topolocate.schemas.network import Layer

# Near the tokenisation that ELMo was trained on: "St. John's" is St . John 's
_TOKEN = re.compile(r"'s\b|\w{1,48}|\S")


class WordTokeniser:
    special_tokens = 0
    max_tokens = 8192

    def __init__(self, weight_bytes: int) -> None:
        self.flops_per_token = weight_bytes / 2  # a product and a sum for each 4-byte weight

    def offsets(self, text: str) -> Offsets:
        return find_offsets(_TOKEN, text)


class ElmoEncoder:
    def __init__(self, options: Path, weights: Path, layer: Layer) -> None:
        import torch

        from topolocate.models.encoders.elmo import Elmo

        if layer not in ("default", "mean", 0, 1, 2):
            raise SettingsError(f'encoder_layer is {layer}, but ELMo takes 0, 1, 2 or "mean".')
        self.layer: Any = "mean" if layer == "default" else layer
        device = "cuda" if torch.cuda.is_available() else "cpu"
        self.batch_tokens = 32_768 if device == "cuda" else 8192
        self.model = Elmo(options, weights, device)
        self.width: int = self.model.width

    def embed(self, texts: Sequence[str]) -> Iterator[tuple[int, Embedded]]:
        offsets = [find_offsets(_TOKEN, text)[: WordTokeniser.max_tokens] for text in texts]

        def words(index: int) -> list[str]:
            return [texts[index][start:end] for start, end in offsets[index].tolist()]

        for index, vectors in run_sorted(
            [len(row) for row in offsets],
            self.batch_tokens,
            lambda batch: self.model.embed([words(index) for index in batch], self.layer),
        ):
            yield index, to_embedded(vectors, offsets[index])
