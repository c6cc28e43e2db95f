"""ELMo (Peters et al. 2018): a character CNN under a two-way LSTM language model.

The weights are read as AllenNLP published them, in TensorFlow's layout.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import h5py
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import conv1d
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

from topolocate.schemas.errors import ModelError

# Characters 0 to 255 are the bytes of UTF-8.
BEGIN_SENTENCE, END_SENTENCE, BEGIN_WORD, END_WORD, PADDING = range(256, 261)
_WORDS_AT_ONCE = 256

#: (output, cell) of each sentence, by (direction, layer).
State = dict[tuple[int, int], tuple[Tensor, Tensor]]


def _shapes(options: dict[str, Any]) -> dict[str, tuple[int, ...]]:
    """The arrays that the options call for."""
    cnn, lstm = options["char_cnn"], options["lstm"]
    letter, size, cell = cnn["embedding"]["dim"], lstm["projection_dim"], lstm["dim"]
    filters = sum(count for _, count in cnn["filters"])
    shapes: dict[str, tuple[int, ...]] = {
        "char_embed": (PADDING + 1, letter),
        "CNN_proj/W_proj": (filters, size),
        "CNN_proj/b_proj": (size,),
    }
    for i, (width, count) in enumerate(cnn["filters"]):
        shapes[f"CNN/W_cnn_{i}"] = (1, width, letter, count)
        shapes[f"CNN/b_cnn_{i}"] = (count,)
    for i in range(cnn["n_highway"]):
        for part in ("carry", "transform"):
            shapes[f"CNN_high_{i}/W_{part}"] = (filters, filters)
            shapes[f"CNN_high_{i}/b_{part}"] = (filters,)
    for direction in (0, 1):
        for layer in range(lstm["n_layers"]):
            name = _cell_name(direction, layer)
            shapes[f"{name}/W_0"] = (2 * size, 4 * cell)
            shapes[f"{name}/B"] = (4 * cell,)
            shapes[f"{name}/W_P_0"] = (cell, size)
    return shapes


def _cell_name(direction: int, layer: int) -> str:
    return f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"


def _read_weights(path: Path, shapes: dict[str, tuple[int, ...]], device: str) -> dict[str, Tensor]:
    try:
        with h5py.File(path, "r") as file:
            for name, shape in shapes.items():
                found = getattr(file.get(name), "shape", "missing")
                if found != shape:
                    raise ModelError(
                        f"{path}: {name} is {found}, where the options call for {shape}. "
                        "Use the options and the weights of one ELMo model."
                    )
            return {n: torch.from_numpy(file[n][...]).to(device, torch.float32) for n in shapes}
    except OSError as error:
        raise ModelError(
            f"{path}: cannot be read as HDF5 ({error}). Download it again: `topolocate fetch elmo`."
        ) from error


class Elmo:
    def __init__(self, options: Path, weights: Path, device: str = "cpu") -> None:
        try:
            content = json.loads(options.read_bytes())
            shapes = _shapes(content)
            cnn, lstm = content["char_cnn"], content["lstm"]
            self._activation = {"relu": torch.relu, "tanh": torch.tanh}[cnn["activation"]]
            self._letters = int(cnn["max_characters_per_token"])
            self._skip = bool(lstm["use_skip_connections"])
            self._cell_clip = lstm["cell_clip"] or np.inf
            self._output_clip = lstm["proj_clip"] or np.inf
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(
                f"{options}: not the options of an ELMo model ({type(error).__name__}: {error}). "
                "Download it again: `topolocate fetch elmo`."
            ) from error
        self._filters, self._highways = len(cnn["filters"]), cnn["n_highway"]
        self._depth = lstm["n_layers"]
        self._device = device
        self._weights = _read_weights(weights, shapes, device)
        self.width: int = 2 * lstm["projection_dim"]

    def embed(
        self, sentences: Sequence[Sequence[str]], layer: Literal["mean"] | int = "mean"
    ) -> list[np.ndarray]:
        """A (words, width) array for each sentence. Layer 0 is the CNN's; "mean" is of all.

        Every sentence starts from a zero state, so its vectors do not depend on its neighbours.
        """
        if layer != "mean" and layer not in range(self._depth + 1):
            raise ModelError(f'ELMo has no layer {layer!r}. Use "mean", or 0 to {self._depth}.')
        return [
            (layers.mean(0) if layer == "mean" else layers[layer].clone()).cpu().numpy()
            for layers in self.layers(sentences, {})
        ]

    @torch.inference_mode()
    def layers(self, sentences: Sequence[Sequence[str]], state: State) -> list[Tensor]:
        """A (layers, words, width) tensor for each sentence. `state` is read, then replaced.

        Passing the same `state` again carries each row's memory into the next call, as AllenNLP
        always does.
        """
        if not sentences:
            return []
        words = self._words(sentences)
        forward = self._language_model(0, words, state)
        backward = self._language_model(1, [w.flip(0) for w in words], state)
        return [
            torch.cat([f, b.flip(0)], dim=-1)[1:-1].transpose(0, 1)
            for f, b in zip(forward, backward, strict=True)
        ]

    def _words(self, sentences: Sequence[Sequence[str]]) -> list[Tensor]:
        """Each sentence's word vectors, between those of its two boundary marks."""
        rows: dict[str, int] = {}
        indices = [[0, *(rows.setdefault(w, len(rows) + 2) for w in s), 1] for s in sentences]
        spellings: list[Sequence[int]] = [[BEGIN_SENTENCE], [END_SENTENCE]]
        spellings += [word.encode("utf-8", "ignore")[: self._letters - 2] for word in rows]
        letters = np.full((len(spellings), self._letters), PADDING)
        for row, spelling in zip(letters, spellings, strict=True):
            row[: len(spelling) + 2] = [BEGIN_WORD, *spelling, END_WORD]
        batches = torch.from_numpy(letters).to(self._device).split(_WORDS_AT_ONCE)
        vectors = torch.cat([self._character_cnn(batch) for batch in batches])
        return [vectors[sentence] for sentence in indices]

    def _character_cnn(self, letters: Tensor) -> Tensor:
        w = self._weights
        x = w["char_embed"][letters].transpose(1, 2)  # words, letter width, letters
        pooled = [
            conv1d(x, w[f"CNN/W_cnn_{i}"][0].permute(2, 1, 0), w[f"CNN/b_cnn_{i}"]).amax(-1)
            for i in range(self._filters)
        ]
        x = self._activation(torch.cat(pooled, dim=-1))  # words, filters
        for i in range(self._highways):
            name = f"CNN_high_{i}"
            gate = torch.sigmoid(x @ w[f"{name}/W_carry"] + w[f"{name}/b_carry"])
            changed = torch.relu(x @ w[f"{name}/W_transform"] + w[f"{name}/b_transform"])
            x = gate * changed + (1 - gate) * x
        return x @ w["CNN_proj/W_proj"] + w["CNN_proj/b_proj"]  # words, width / 2

    def _language_model(self, direction: int, words: list[Tensor], state: State) -> list[Tensor]:
        """One direction's layers, as a (words, layers, width / 2) tensor for each sentence."""
        # Packed, longest first: each step holds only the sentences that have not yet ended.
        packed = pack_sequence(words, enforce_sorted=False)
        sizes = packed.batch_sizes.tolist()
        layers = [packed.data]
        for layer in range(self._depth):
            name = _cell_name(direction, layer)
            gates, bias, projection = (self._weights[f"{name}/{n}"] for n in ("W_0", "B", "W_P_0"))
            if (direction, layer) in state:
                h, c = (part[packed.sorted_indices] for part in state[direction, layer])
            else:
                c, h = (gates.new_zeros(len(words), size) for size in projection.shape)
            outputs = []
            for x in layers[-1].split(sizes):
                n = len(x)
                i, new, f, o = torch.addmm(bias, torch.cat([x, h[:n]], 1), gates).chunk(4, 1)
                # TensorFlow adds 1 to the forget gate, outside the stored bias.
                cell = torch.sigmoid(f + 1) * c[:n] + torch.sigmoid(i) * torch.tanh(new)
                cell = cell.clamp(-self._cell_clip, self._cell_clip)
                output = (torch.sigmoid(o) * torch.tanh(cell)) @ projection
                output = output.clamp(-self._output_clip, self._output_clip)
                h[:n], c[:n] = output, cell
                outputs.append(output + x if self._skip and layer else output)
            state[direction, layer] = h[packed.unsorted_indices], c[packed.unsorted_indices]
            layers.append(torch.cat(outputs))
        return unpack_sequence(packed._replace(data=torch.stack(layers, dim=1)))
