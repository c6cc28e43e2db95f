"""Settings for fine-tuning the recogniser."""

from pydantic import Field

from topolocate.schemas.settings import Settings


class RecogniserSettings(Settings):
    epochs: int = Field(
        2, ge=0, le=1000, description="Passes over the corpus. 0 scores the shipped recogniser."
    )
    learning_rate: float = Field(1e-4, gt=0, le=1, description="The peak of the schedule.")
    seed: int = Field(0, ge=0, lt=2**32, description="Seeds the order of the passages.")
