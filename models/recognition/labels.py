"""What the network says of each token: its label, and the sort of place that it names."""

import numpy as np

from topolocate.schemas.records import MentionKind

KINDS: tuple[MentionKind, ...] = ("name", "demonym", "embedded")
#: "B" begins a span and "I" goes on with it. A facility is a street, a building or a park. A token
#: of one may also be the place that it is named after, as in "Reno Public Library".
LABELS = (
    "O",
    *("B-name", "I-name", "B-demonym", "I-demonym", "B-embedded", "I-embedded"),
    *("B-facility", "I-facility"),
    *("B-facility B-embedded", "I-facility B-embedded", "I-facility I-embedded"),
)
SORTS = ("country", "state", "county", "town", "region", "water", "terrain", "street", "site")
FACILITIES = ("street", "site")
#: Those that the shipped recogniser is trained for.
LANGUAGES = (
    *("ar", "bn", "da", "de", "el", "en", "es", "fa", "fi", "fr", "he", "hi", "id", "it"),
    *("ja", "ko", "nl", "pl", "pt", "ru", "sv", "sw", "th", "tr", "uk", "vi", "zh"),
)

#: The files of a saved recogniser.
GRAPH, PIECES, VECTORS = "tagger.onnx", "pieces.model", "vectors.npy"
FORMAT_2_GRAPH = "recogniser.onnx"


def columns(*parts: str) -> np.ndarray:
    """1 for each label that has any of these parts, to sum probabilities with."""
    return np.array([any(part in label for part in parts) for label in LABELS], np.float32)
