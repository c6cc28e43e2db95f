"""What a run did, or would do."""

from dataclasses import dataclass, field
from typing import Any

from topolocate.schemas.errors import TopolocateError

#: Why a dry run would publish something.
ABSENT = "results/ holds another run, or none"


@dataclass
class Summary:
    results: list[dict[str, Any]] = field(default_factory=list)  # each one's metrics.json
    computed: list[str] = field(default_factory=list)  # jobs, such as "train lgl/fast"
    cached: list[str] = field(default_factory=list)
    pending: list[tuple[str, str]] = field(default_factory=list)  # in a dry run: job, and why
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.failures


def kind_of(job: str) -> str:
    """What all the folds or shards of a step have in common: "train lgl/fast"."""
    return " ".join(job.partition(" inbox/")[0].split()[:2]) + " inbox" * (" inbox/" in job)


class RunFailed(TopolocateError):
    """Some branches of a run failed. `summary` also holds the results of the others."""

    def __init__(self, summary: Summary) -> None:
        super().__init__(summary)
        self.summary = summary

    def __str__(self) -> str:
        return "\n".join(self.summary.failures)
