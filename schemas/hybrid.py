"""Settings of the hybrid resolver."""

from pydantic import Field

from topolocate.schemas.settings import Settings


class HybridSettings(Settings):
    network: str = Field(
        "none", description="The experiment whose likeliest cells are candidates, or none"
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Seed of all random choices in training")
    memory: bool = Field(True, description="Remember where training put each name")
