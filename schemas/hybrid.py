"""Settings and tables of the hybrid resolver."""

from typing import Literal

import pyarrow as pa
from pydantic import Field

from topolocate.schemas.settings import Settings
from topolocate.schemas.tables import POINT, table_schema

#: Where training put each normalised name, and in how many documents.
MEMORY = table_schema(
    "memory", ("name", pa.string()), *POINT, ("place_id", pa.string()), ("documents", pa.int64())
)

#: Where training conventionally puts a gazetteer entry.
CONVENTIONS = table_schema(
    "conventions", ("place_id", pa.string()), *POINT, ("agreement", pa.float64())
)

#: A hash of each text that the shipped model learned from.
FINGERPRINTS = table_schema("fingerprints", ("fingerprint", pa.int64()))


class HybridSettings(Settings):
    network: str = Field(
        "none", description="The experiment whose likeliest cells are candidates, or none"
    )
    start: Literal["auto", "shipped", "none"] = Field(
        "auto", description="The model to start from. auto: the shipped one, but not on its corpora"
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Seed of all random choices in training")
    memory: bool = Field(True, description="Remember where training put each name")
    trees: int = Field(150, ge=0, le=5000, description="Boosted trees over the linear ranker")
    leaves: int = Field(12, ge=2, le=256, description="The most leaves in a tree")
    shrinkage: float = Field(
        8.0, gt=0, le=1e6, description="How hard linear weights are pulled to their starting values"
    )
