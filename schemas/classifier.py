"""Settings of Garbin and Mani's class learners."""

from typing import Any, Literal, get_args

from pydantic import Field, ValidationInfo, field_validator

from topolocate.schemas.settings import Settings

PaperFeature = Literal[
    "Abbrev", "AllCaps", "LeftPos", "RightPos", "WkContext", "TagDiscourse", "CorefClass"
]
ExtraFeature = Literal["OwnTag", "Gazetteer", "Discriminator", "EveryWindow", "NameEnding"]


class ClassifierSettings(Settings):
    learner: Literal["preference", "ripper", "svm"] = Field(
        "svm", description="What chooses the class."
    )
    window: int = Field(3, ge=1, le=50, description="Tokens of context on each side.")
    without: tuple[PaperFeature, ...] = Field(
        (), description="Features of the paper to switch off."
    )
    extra: tuple[ExtraFeature, ...] = Field(
        (), description="Features to add to those of the paper, or all."
    )
    min_tfidf: float = Field(4.0, ge=0, description="The least average tf.idf of a term.")
    terms: int = Field(200, ge=0, le=10_000, description="The most terms kept for each class.")
    train_size: int | None = Field(
        None, ge=1, description="Train on a seeded sample of this many documents."
    )
    ripper_sample: int = Field(
        4000, ge=10, description="The most toponyms from which Ripper grows its rules."
    )
    svm_c: float = Field(0.1, gt=0, description="The SVM's penalty for a training error.")
    damping: float = Field(
        0.5, ge=0, le=1, description="A name used n times weighs n^-damping at each use."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Seeds the samples and Ripper.")

    @field_validator("without", "extra", mode="before")
    @classmethod
    def _listed(cls, value: Any, info: ValidationInfo) -> Any:
        """Let `--set without=LeftPos,RightPos` stand for a list."""
        if value == "all" and info.field_name == "extra":
            return get_args(ExtraFeature)
        if isinstance(value, str):
            return [name.strip() for name in value.split(",") if name.strip()]
        return value

    @property
    def features(self) -> frozenset[str]:
        return frozenset(get_args(PaperFeature)).difference(self.without).union(self.extra)


PRESETS: dict[str, dict[str, Any]] = {
    "preference": {"learner": "preference"},
    "ripper": {"learner": "ripper"},
    "svm": {"learner": "svm"},
}
