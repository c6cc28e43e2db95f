"""Steps, and the jobs that apply them.

A step is a plain function `(out, *, ...)` that fills the folder `out` from paths and settings.
A job is a step with its arguments, some of which stand for the outputs of other jobs. Arguments
may be nested in lists and dicts, and arrive like this:

    a Path              the same path; the cache key holds its contents
    a Job               the folder that the job wrote
    job / "name"        one file or folder in it; the key holds that part alone
    step.each(...)      a dict of output folders, by the stem of the file that each was made from
    anything else       as it is: Settings, or a JSON value
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, Generic, ParamSpec

from pydantic import BaseModel

from topolocate.schemas.request import Stage

P = ParamSpec("P")


@dataclass(frozen=True)
class Step(Generic[P]):
    function: Callable[P, None]
    stage: Stage
    resumable: bool
    gpu: bool
    quiet: bool
    extended_by: str | None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> None:
        self.function(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        # A Dask worker imports the step, and so keeps its module's loaded encoder between tasks.
        return _find_step, (self.function.__module__, self.function.__name__)

    def job(self, label: str, /, **arguments: Any) -> "Job":
        """`label` says what the job is for, such as "lgl/fast fold 3". It is not in the key."""
        return Job(self, label, arguments)

    def each(self, argument: str, source: "Job", pattern: str, /, **arguments: Any) -> "Each":
        """One job for each file of `source` that matches `pattern`, given as `argument`."""
        return Each(self, argument, source, pattern, arguments)


def _find_step(module: str, name: str) -> Step:
    return getattr(import_module(module), name)


def step(
    stage: Stage,
    *,
    resumable: bool = False,
    gpu: bool = False,
    quiet: bool = False,
    extended_by: str | None = None,
) -> Callable[[Callable[P, None]], Step[P]]:
    """Declare a step. Its code and the package data that it reads are in its keys.

    A `resumable` step finds in `out` whatever a killed attempt left there, and must remove its
    checkpoints when it is done, or hide them. `cache.series` gives it the folders of the attempts
    that differed only in the setting `extended_by`.
    A `gpu` step is routed to a GPU worker where there is one.
    A `quiet` one has too many jobs to name each, or to show those that are cached.
    """
    return lambda function: Step(function, stage, resumable, gpu, quiet, extended_by)


@dataclass(frozen=True, eq=False)
class Job:
    step: Step
    label: str
    arguments: dict[str, Any]

    def __truediv__(self, name: str) -> "Output":
        return Output(self, name)

    def __str__(self) -> str:
        return f"{self.step.stage} {self.label}"

    @cached_property
    def id(self) -> str:
        """Equal for jobs that were asked for in the same way, so that each runs once."""
        return fingerprint([self.step, self.arguments])


@dataclass(frozen=True)
class Output:
    job: Job
    name: str


@dataclass(frozen=True, eq=False)
class Each:
    step: Step
    argument: str
    source: Job
    pattern: str
    arguments: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.step.stage} {self.source.label}"

    @cached_property
    def id(self) -> str:
        return fingerprint([self.step, self.source, self.pattern, self.arguments])

    def job(self, name: str) -> Job:
        label = f"{self.source.label} {Path(name).stem}"
        return Job(self.step, label, {self.argument: self.source / name, **self.arguments})


def plain(value: Any) -> Any:
    """A JSON form of what may stand in a job's arguments."""
    match value:
        case BaseModel():
            return value.model_dump(mode="json")
        case Step():
            return value.function.__name__
        case Job() | Each():
            return value.id
        case Output():
            return [value.job.id, value.name]
        case Path():
            return str(value)
    raise TypeError(f"{type(value).__name__} cannot be a job's argument")


def fingerprint(value: Any) -> str:
    text = json.dumps(value, default=plain, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]
