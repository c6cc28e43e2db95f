"""The network's labels: outside, then the first and the later words of each kind of mention."""

from topolocate.schemas.records import MentionKind

KINDS: tuple[MentionKind, ...] = ("name", "demonym", "embedded")
LABELS = ("O", *(f"{position}-{kind}" for kind in KINDS for position in "BI"))

#: The files of a saved recogniser.
GRAPH, TOKENIZER = "recogniser.onnx", "tokenizer.json"
