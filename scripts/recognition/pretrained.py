"""The starting point: the first layers of a multilingual encoder, and a part of its vocabulary."""

import json
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import regex
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from tokenizers.models import Unigram

from topolocate.models import hub
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.models.recognition.examples import Example
from topolocate.models.recognition.network import POSITIONS, TaggerNetwork
from topolocate.models.recognition.words import PIECE, SCRIPTS, UNSPACED, Splitter

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LAYERS, VOCABULARY = 4, 76_000

_READABLE = regex.compile(f"[{SCRIPTS}]+")
#: The splitter never gives the tokenizer letters and signs together, nor "▁" before Chinese.
_WHOLE = regex.compile(
    rf"▁?(?:[[\p{{L}}\p{{M}}]--[{UNSPACED}]]*|\d+)|[{UNSPACED}]+|\P{{So}}|°", regex.V1
)
_PARTS = {
    "mix": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "norm2": "output.LayerNorm",
}


def _file(name: str) -> Path:
    return hub.snapshot(ENCODER) / name


def full_vocabulary() -> list[tuple[str, float]]:
    vocabulary = json.loads(_file("tokenizer.json").read_bytes())["model"]["vocab"]
    return [(piece, score) for piece, score in vocabulary]


def tokenizer_of(vocabulary: list[tuple[str, float]]) -> Tokenizer:
    return Tokenizer(Unigram([(piece, round(score, 2)) for piece, score in vocabulary], 3, False))


def _hides_a_name(piece: str, gazetteer: Gazetteer) -> bool:
    """As "在中国" does. A name can only start and end where a piece does."""
    parts = (piece[a:b] for a in range(len(piece)) for b in range(a + 2, len(piece) + 1))
    return not gazetteer.exact(piece) and any(
        match.place.population > 1_000_000 for part in parts for match in gazetteer.exact(part)
    )


def prune(examples: Iterable[Example], gazetteer: Gazetteer) -> list[int]:
    """The pieces to keep: those that the examples use, then the commonest in their scripts."""
    vocabulary = full_vocabulary()
    splitter = Splitter(tokenizer_of(vocabulary))
    used: Counter[int] = Counter()
    straddles: Counter[int] = Counter()
    for example in examples:
        text, edges = "", set()
        for before, after in pairwise(example):
            text += before.text
            edges.update([len(text)] * ("n" in (before.labels, after.labels)))
        for word in splitter.split(text + example[-1].text):
            used.update(word.pieces)
            if word.shape == PIECE and not edges.isdisjoint(range(word.start + 1, word.end)):
                straddles.update(word.pieces)
    unspaced = {
        id for id, (piece, _) in enumerate(vocabulary) if regex.match(f"[{UNSPACED}]", piece)
    }
    usable = [
        id
        for id, (piece, _) in enumerate(vocabulary)
        if _READABLE.fullmatch(piece)
        and _WHOLE.fullmatch(piece)
        and straddles[id] * 10 <= used[id]
        and not (id in unspaced and _hides_a_name(piece, gazetteer))
    ]

    def worth(id: int) -> float:
        piece, score = vocabulary[id]
        return score + 2 * min(used[id], 4) + 9 * (len(piece) == 1)

    return [0, 1, 2, 3, *sorted(sorted(usable, key=worth)[4 - VOCABULARY :])]


def pretrained(kept: list[int]) -> TaggerNetwork:
    weights = load_file(_file("model.safetensors"))
    vectors = weights["embeddings.word_embeddings.weight"][kept]
    network = TaggerNetwork(len(kept), vectors.shape[1], LAYERS)
    scales = vectors.abs().amax(1, keepdim=True).clamp(min=1e-8) / 127
    state = {
        "pieces": (vectors / scales).round().to(torch.int8),
        "piece_scales": scales,
        "positions": weights["embeddings.position_embeddings.weight"][:POSITIONS]
        + weights["embeddings.token_type_embeddings.weight"][0],
    }
    for kind in ("weight", "bias"):
        state[f"norm.{kind}"] = weights[f"embeddings.LayerNorm.{kind}"]
        for layer in range(LAYERS):
            theirs = f"encoder.layer.{layer}"
            state[f"layers.{layer}.qkv.{kind}"] = torch.cat(
                [weights[f"{theirs}.attention.self.{p}.{kind}"] for p in ("query", "key", "value")]
            )
            for ours, part in _PARTS.items():
                state[f"layers.{layer}.{ours}.{kind}"] = weights[f"{theirs}.{part}.{kind}"]
    network.load_state_dict(network.state_dict() | state)
    return network
