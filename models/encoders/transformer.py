"""Any Hugging Face encoder, frozen."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from topolocate.models import hub
from topolocate.models.encoders.encoder import Embedded, run_sorted, to_embedded
from topolocate.models.encoders.windows import Offsets
from topolocate.schemas.errors import SettingsError
from topolocate.schemas.network import Layer, Precision


def has_bfloat16(device: str) -> bool:
    """Whether bfloat16 is native. Where it is emulated it is slower than float32."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


class TransformerTokeniser:
    def __init__(self, source: str | Path) -> None:
        self.config = config = hub.pretrained(transformers.AutoConfig, source)
        self.tokenizer = tokenizer = hub.tokenizer(source)
        self.special_tokens: int = tokenizer.num_special_tokens_to_add()
        positions = getattr(config, "max_position_embeddings", None) or 512
        self.max_tokens: int = min(tokenizer.model_max_length, positions)
        self.flops_per_token: float = 24.0 * config.num_hidden_layers * config.hidden_size**2

    def offsets(self, text: str) -> Offsets:
        encoding = self.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, split_special_tokens=True
        )
        return np.array(encoding["offset_mapping"], np.int32).reshape(-1, 2)


class Transformer:
    def __init__(self, source: str | Path, layer: Layer, precision: Precision) -> None:
        self.tokeniser = TransformerTokeniser(source)
        layers = self.tokeniser.config.num_hidden_layers
        if isinstance(layer, int) and not -layers - 1 <= layer <= layers:
            raise SettingsError(f"encoder_layer is {layer}, but {source} has layers 0 to {layers}.")
        self.layer = layer
        self.width: int = self.tokeniser.config.hidden_size
        self.device = "cuda" if precision != "int8" and torch.cuda.is_available() else "cpu"
        # On a CPU, small batches stay in the cache; a GPU needs large ones to be kept busy.
        self.batch_tokens = 32_768 if self.device == "cuda" else 1024
        # Padding changes how bfloat16 rounds, so a vector would depend on the rest of its batch.
        self.padding = 0.25 if self.device == "cuda" else 0
        reduced = precision == "auto" and has_bfloat16(self.device)
        options: dict[str, Any] = {"dtype": torch.bfloat16 if reduced else torch.float32}
        if isinstance(source, Path):
            options["use_safetensors"] = True  # a saved model takes a copy, and holds no pickle
        model = hub.pretrained(transformers.AutoModel, source, **options)
        if model.config.is_encoder_decoder:
            model = model.get_encoder()
        if precision == "int8":
            from topolocate.models.encoders.quantised import Int8Model

            model = Int8Model(model)
        self.model = model.to(self.device).eval()

    def embed(self, texts: Sequence[str]) -> Iterator[tuple[int, Embedded]]:
        encodings = self.tokeniser.tokenizer(
            list(texts),
            truncation=True,
            max_length=self.tokeniser.max_tokens,
            return_offsets_mapping=True,
            return_attention_mask=False,
            return_token_type_ids=False,
            split_special_tokens=True,  # "[SEP]" in a user's text is text
        )
        ids, offsets = encodings["input_ids"], encodings["offset_mapping"]
        for index, vectors in run_sorted(
            [len(row) for row in ids],
            self.batch_tokens,
            lambda batch: self._forward([ids[index] for index in batch]),
            self.padding,
        ):
            yield index, to_embedded(vectors, np.array(offsets[index], np.int32))

    def _forward(self, rows: list[list[int]]) -> list[NDArray[np.float32]]:
        lengths = np.array([len(row) for row in rows])
        mask = np.arange(max(lengths.max(), 1)) < lengths[:, None]
        ids = np.full(mask.shape, self.tokeniser.tokenizer.pad_token_id or 0)
        ids[mask] = np.concatenate(rows)
        with torch.inference_mode():
            output = self.model(
                input_ids=torch.from_numpy(ids).to(self.device),
                attention_mask=torch.from_numpy(mask).long().to(self.device),
                output_hidden_states=self.layer != "default",
            )
            if self.layer == "default":
                states = output.last_hidden_state
            elif self.layer == "mean":
                states = torch.stack(output.hidden_states).float().mean(0)
            else:
                states = output.hidden_states[self.layer]
            padded = states.cpu().float().numpy()
        return [vectors[:length] for vectors, length in zip(padded, lengths, strict=True)]
