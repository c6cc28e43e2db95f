"""What one run is asked to do."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from topolocate.schemas.settings import Settings

#: The names that --force, --only and --until take, in the order in which data flows.
Stage = Literal[
    "read",
    "index",
    "coordinates",
    "links",
    "split",
    "select",
    "cells",
    "sample",
    "instances",
    "embed",
    "pool",
    "train",
    "predict",
    "evaluate",
    "resolve",
    "report",
]

STAGES: tuple[Stage, ...] = get_args(Stage)


def _split(value: Any) -> Any:
    items = [value] if isinstance(value, str) else value or ()
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        return value
    names = (name.strip() for item in items for name in item.split(","))
    return tuple(dict.fromkeys(filter(None, names)))


#: A list of names, or one string of them with commas between.
Names = Annotated[tuple[str, ...], BeforeValidator(_split)]
Stages = Annotated[tuple[Stage, ...], BeforeValidator(_split)]
Folds = Annotated[int, Field(ge=1, le=100)]


class Request(Settings):
    """The flags of `run`. What is left empty comes from `[run]` in topolocate.toml."""

    corpora: Names = ()
    experiments: Names = ()
    settings: dict[str, Any] = {}
    folds: Folds | None = None
    train_on: Names = ()
    force: Stages = ()
    only: Stages = ()
    until: Stage | None = None
