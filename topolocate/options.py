"""Options that several commands share, and the types of their values."""

import re
import tomllib
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

workspace_option = click.option(
    "-w",
    "--workspace",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="The workspace.  [default: this folder]",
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
