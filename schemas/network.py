"""Settings, presets and tables of the networks."""

from typing import Any, Literal

import pyarrow as pa
from pydantic import Field

from topolocate.schemas.settings import Nside, Settings
from topolocate.schemas.tables import POINT, SPAN, table_schema

#: The three inputs of an instance, from the narrowest to the widest.
KINDS = ("mention", "sentence", "paragraph")

Layer = int | Literal["default", "mean"]
Precision = Literal["auto", "float32", "int8"]


class WindowSettings(Settings):
    """How the text around a toponym is cut."""

    sentence_words: int = Field(50, ge=2, le=1000, description="Words around the mention")
    paragraph_tokens: int = Field(
        512, ge=16, le=8192, description="Tokens around the mention, up to the encoder's limit"
    )
    paragraphs: Literal["shared", "centred"] = Field(
        "shared", description="Mentions share strided paragraphs, or each is centred in its own"
    )


class EncoderSettings(WindowSettings):
    """How text becomes frozen vectors."""

    encoder: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2",
        min_length=1,
        description='A Hugging Face model, "elmo", or a folder that holds either',
    )
    encoder_layer: Layer = Field(
        "default",
        description='A layer\'s number or "mean"; by default the last, and for ELMo the mean',
    )
    precision: Precision = Field(
        "auto", description='"auto" is bfloat16 where the hardware has it; "int8" is for a CPU'
    )

    @property
    def windows(self) -> WindowSettings:
        return WindowSettings(**self.model_dump(include=set(WindowSettings.model_fields)))


class NetworkSettings(Settings):
    """The network, its loss and its training. The defaults are those of `fast`."""

    architecture: Literal["pooled", "bilstm"] = Field(
        "pooled", description="One hidden layer over pooled vectors, or the published BiLSTMs"
    )
    nside: Nside = Field(256, description="HEALPix resolution of the cells")
    units: int = Field(512, ge=1, le=8192, description="Hidden units, or LSTM units a direction")
    levels: int = Field(4, ge=1, le=8, description="Grid levels whose logits are summed")
    dropout: float = Field(0.2, ge=0, lt=1, description="Share of units dropped in training")
    decode: Literal["region", "mean"] = Field(
        "region", description="Answer with the densest region, or the cubed mean of all cells"
    )
    cell_weight: float = Field(100, ge=0, le=1e6, description="Weight of the cross-entropy")
    distance_weight: float = Field(0.01, ge=0, le=1e6, description="Weight of a km of error")
    property_weight: float = Field(
        10, ge=0, le=1e6, description="Weight of one standard deviation of error in a property"
    )
    learning_rate: float = Field(2e-3, gt=0, le=1, description="The highest learning rate")
    schedule: Literal["decay", "cyclic"] = Field(
        "decay", description="Warm up and decay to zero, or cycle down to a tenth of the rate"
    )
    cycle_epochs: int = Field(4, ge=1, le=10_000, description="Epochs in a learning-rate cycle")
    epochs: int = Field(12, ge=1, le=10_000, description="The most passes over the corpus")
    pretrain_epochs: int = Field(5, ge=1, le=10_000, description="Wikipedia passes of +pretrain")
    patience: int = Field(
        5, ge=1, le=10_000, description="Stop after this many epochs with no better training loss"
    )
    batch_size: int = Field(256, ge=1, le=65_536, description="Instances in a batch")
    max_batches: int = Field(
        0, ge=0, description="Cut each epoch to this many batches, for a trial; 0 is all"
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Seed of weights, dropout and order")

    @property
    def kinds(self) -> tuple[str, ...]:
        """The windows that this architecture reads."""
        return KINDS if self.architecture == "bilstm" else ("mention", "paragraph")


_PAPER: dict[str, Any] = {
    "architecture": "bilstm",
    "levels": 1,
    "dropout": 0.0,
    "decode": "mean",
    "distance_weight": 1.0,
    "learning_rate": 1e-4,
    "schedule": "cyclic",
    "epochs": 200,
    "batch_size": 32,
}

PRESETS: dict[str, dict[str, Any]] = {
    "fast": {},
    "paper-bert": {**_PAPER, "encoder": "bert-base-cased"},
    "paper-elmo": {**_PAPER, "encoder": "elmo"},
}

#: A row for each toponym of a corpus. Each window is a row of a list; a kind not cut is null.
INSTANCES = table_schema(
    "instances",
    *SPAN,
    *((f"{kind}_{part}", pa.int32()) for kind in KINDS for part in ("list", "row")),
    ("paragraph_start", pa.int64()),  # where the paragraph begins in the document
)

#: One list of distinct windows.
WINDOWS = table_schema("windows", ("text", pa.large_string()))

#: Where the tokens of each window of a list lie in its shard.
SHARD = table_schema("shard", ("first", pa.int64()), ("tokens", pa.int64()))

#: The located toponyms of some training documents, each with its cell and that cell's centre.
TARGETS = table_schema(
    "targets",
    *SPAN,
    *POINT,
    ("cell", pa.int64()),
    ("cell_lat", pa.float64()),
    ("cell_lon", pa.float64()),
)
