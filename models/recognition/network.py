"""The network in torch, for training: residual convolutions over the tokens of each passage."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from topolocate.models.recognition.features import FEATURES, FIRST_VALUES
from topolocate.models.recognition.labels import LABELS, SORTS
from topolocate.models.recognition.tagger import DILATIONS, POOLED_AFTER, STEP

POOLED = 32  # the width of what tokens tell each other across a passage
#: The graph holds a layer's input in 8 bits, so nothing larger than this may matter.
LIMIT = 127 * STEP


def normalised(x: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:]).clamp(-LIMIT, LIMIT)


def _means(x: Tensor, group: Tensor) -> Tensor:
    """For each row, the mean of the rows of its group."""
    x = torch.cat([x.float(), x.new_ones(len(x), 1, dtype=torch.float)], 1)
    sums = torch.zeros_like(x).index_add(0, group, x).index_select(0, group)
    return sums[:, :-1] / sums[:, -1:]


class TaggerNetwork(nn.Module):
    """`vectors` gives each piece's vector, and zeros for piece 0."""

    def __init__(self, vectors: nn.Module, size: int, width: int) -> None:
        super().__init__()
        self.vectors = vectors
        self.input = nn.Linear(3 * size + sum(FEATURES.values()), width)
        self.layers = nn.ModuleList(nn.Linear(3 * width, width) for _ in DILATIONS)
        self.tell, self.hear = nn.Linear(width, 2 * POOLED), nn.Linear(2 * POOLED, width)
        self.head = nn.Linear(width, len(LABELS) + len(SORTS))
        self.register_buffer("first_values", torch.tensor(FIRST_VALUES), persistent=False)

    def forward(self, pieces: Tensor, features: Tensor, passage: Tensor, alike: Tensor) -> Tensor:
        """A row for each token. `passage` and `alike` give the first token of its kind."""
        vectors = self.vectors(pieces)  # tokens, slots, size
        mean = vectors.sum(1) / (pieces > 0).sum(1, keepdim=True).clamp(min=1)
        hot = vectors.new_zeros(len(pieces), sum(FEATURES.values()))
        hot.scatter_(1, features + self.first_values, 2)
        x = self.input(torch.cat([vectors[:, 0], vectors[:, 1], mean.to(hot.dtype), hot], 1))
        half, x = x.dtype, x.float()
        for number, (layer, step) in enumerate(zip(self.layers, DILATIONS, strict=True)):
            if number == POOLED_AFTER:
                word, whole = self.tell(normalised(x)).relu().clamp(max=LIMIT).chunk(2, 1)
                x = x + self.hear(torch.cat([_means(word, alike), _means(whole, passage)], 1))
            own = normalised(x).to(half)
            near = (passage[step:] == passage[:-step])[:, None]
            before = functional.pad(own[:-step] * near, (0, 0, min(step, len(x)), 0))
            after = functional.pad(own[step:] * near, (0, 0, 0, min(step, len(x))))
            x = x + layer(torch.cat([before, own, after], 1)).relu()
        return self.head(normalised(x)).float()
