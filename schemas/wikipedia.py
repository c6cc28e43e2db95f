"""Settings and tables of the Wikipedia steps."""

from pydantic import Field

from topolocate.schemas.settings import Settings


class WikipediaSettings(Settings):
    wiki_instances: int = Field(
        15000, ge=1, le=1_000_000, description="Most Wikipedia links to train on"
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Seed of every random choice")
