"""Options that several commands share, and the types of their values."""

import re
import tomllib
from collections.abc import Callable
from datetime import timedelta
from functools import reduce
from pathlib import Path
from typing import Any, get_args

import click

from topolocate.schemas.formats import By

workspace_option = click.option(
    "-w",
    "--workspace",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="The workspace.  [default: this folder]",
)


def stacked(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Several options as one decorator."""
    return lambda command: reduce(lambda done, option: option(done), reversed(options), command)


def _joined(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> str:
    return ",".join(values)


encoding_option = click.option(
    "--encoding", metavar="NAME", help="Of text that is not UTF-8, such as cp1252."
)

areas_option = click.option(
    "--areas",
    type=click.Path(exists=True, path_type=Path),
    metavar="FILE",
    help="Add the columns of the polygon that holds each answer.",
)

answer_options = stacked(
    encoding_option,
    click.option(
        "--text-column", metavar="NAME", multiple=True, help="The text. Repeat it to join columns."
    ),
    click.option("--id-column", metavar="NAME", help="The document's id."),
    click.option(
        "--keep",
        metavar="A,B|all",
        multiple=True,
        callback=_joined,
        help="Columns to copy to each row.",
    ),
    click.option(
        "--by",
        type=click.Choice(get_args(By), case_sensitive=False),
        help="What a row is: a toponym, a location, a document, or an area with its counts.",
    ),
    click.option(
        "--count",
        type=click.Choice(["toponym", "document"], case_sensitive=False),
        help="In counts: each toponym, or each document once, by its location.",
    ),
    areas_option,
    click.option("--estimate", is_flag=True, help="Give a name with no entry an estimated point."),
    click.option(
        "--near",
        metavar="AREA",
        help="Prefer places near a name, place_id, ISO code, lat,lon or box.",
    ),
    click.option(
        "--within", metavar="AREA", help="Allow only places inside. A box is west,south,east,north."
    ),
    click.option(
        "--context", metavar="COLUMN", help="Documents with the same value inform each other."
    ),
    click.option("--top", type=int, metavar="N", help="Add the next N-1 places as `alternatives`."),
    click.option("--min-confidence", type=float, metavar="P", help="Leave out less sure answers."),
    click.option(
        "--mention",
        metavar="KINDS",
        multiple=True,
        callback=_joined,
        help="Keep only these: name, demonym, embedded.",
    ),
)

jobs_option = click.option(
    "--jobs", type=click.IntRange(1, 256), default=1, help="Processes.  [default: 1]"
)

model_options = stacked(
    click.option(
        "--corrections",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Names to pin or bar.  [default: the workspace's corrections.csv]",
    ),
    click.option(
        "--model", type=Path, metavar="DIR", help="A saved model.  [default: the shipped one]"
    ),
    click.option("--ner", metavar="MODEL", help="The model that finds unmarked names."),
)


def parse_settings(ctx: click.Context, param: click.Parameter, pairs: Any) -> dict[str, Any]:
    """`key=value` pairs. A value is read as in TOML, or else as a bare string."""
    settings = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise click.BadParameter(f"{pair!r} has no '='. Write key=value, such as epochs=5.")
        try:
            settings[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key] = value
    return settings


def parse_interval(ctx: click.Context, param: click.Parameter, text: str) -> timedelta:
    match = re.fullmatch(r"0*([1-9]\d{0,6}) *([smhd]?)", text.strip().lower())
    if not match:
        raise click.BadParameter(f"{text!r} is not a time. Write 90s, 15m, 6h or 1d.")
    return timedelta(seconds=int(match[1]) * {"m": 60, "h": 3600, "d": 86400}.get(match[2], 1))
