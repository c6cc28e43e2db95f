"""The network in torch, for training: a BERT encoder that also embeds features of each piece."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from topolocate.models.recognition.features import FEATURES
from topolocate.models.recognition.labels import LABELS

HEAD_WIDTH = 32
POSITIONS = 160
EPSILON = 1e-12


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.norm1, self.norm2 = nn.LayerNorm(width, EPSILON), nn.LayerNorm(width, EPSILON)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        rows, length, _ = x.shape
        q, k, v = self.qkv(x).view(rows, length, 3, -1, HEAD_WIDTH).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(q, k, v, mask)
        x = self.norm1(x + self.mix(attended.transpose(1, 2).reshape(x.shape)))
        return self.norm2(x + self.down(functional.gelu(self.up(x))))


class TaggerNetwork(nn.Module):
    """The pieces' vectors are frozen, in 8 bits: pieces that training never meets stay in step."""

    pieces: Tensor
    piece_scales: Tensor

    def __init__(self, vocabulary: int, width: int, layers: int) -> None:
        super().__init__()
        self.register_buffer("pieces", torch.zeros(vocabulary, width, dtype=torch.int8))
        self.register_buffer("piece_scales", torch.ones(vocabulary, 1))
        self.positions = nn.Parameter(torch.zeros(POSITIONS, width))
        self.features = nn.Parameter(torch.zeros(sum(FEATURES.values()), width))
        self.norm = nn.LayerNorm(width, EPSILON)
        self.layers = nn.ModuleList(Layer(width) for _ in range(layers))
        self.head = nn.Linear(width, len(LABELS))

    def forward(self, pieces: Tensor, features: Tensor, positions: Tensor) -> Tensor:
        """A row may hold several examples. Each starts at position 0, and sees only itself."""
        example = (positions == 0).cumsum(1)  # rows, length
        mask = (example[:, :, None] == example[:, None, :])[:, None]
        x = self.pieces[pieces] * self.piece_scales[pieces]  # rows, length, width
        x = x + functional.embedding(positions, self.positions)
        counts = x.new_zeros(*pieces.shape, len(self.features)).scatter_(2, features, 1)
        x = self.norm(x + counts @ self.features)
        for layer in self.layers:
            x = layer(x, mask)
        return self.head(x)
