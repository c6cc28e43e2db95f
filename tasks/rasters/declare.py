"""Add a fetched raster's tables to topolocate.toml, and leave what the user wrote as it is."""

import json
import tomllib
from pathlib import Path
from typing import Any

from topolocate.schemas.errors import SettingsError
from topolocate.tasks.engine.progress import log
from topolocate.tasks.io.files import stem
from topolocate.tasks.rasters.files import raster_files


def declare_properties(workspace: Path, file: Path, properties: dict[str, dict[str, Any]]) -> None:
    """A property whose name is taken gains the file's as a suffix: elevation_etopo2022."""
    if not properties:
        return
    config = workspace / "topolocate.toml"
    content = config.read_bytes() if config.exists() else b""
    tables = {name: {"file": file.name, **settings} for name, settings in properties.items()}
    try:
        declared = dict(tomllib.loads(content.decode("utf-8-sig")).get("rasters", {}))
        # A file that the user's tables name already is theirs to describe.
        if any(dict(table).get("file") == file.name for table in declared.values()):
            return
        taken = {*declared, *map(stem, raster_files(file.parent))}
        tables = {f"{n}_{stem(file)}" if n in taken else n: table for n, table in tables.items()}
        addition = _toml(tables)
        tomllib.loads(content.decode("utf-8-sig") + addition)
    except (ValueError, TypeError) as error:
        raise SettingsError(
            f"{config}: cannot be added to ({error}). Mend it, or add this to it, and fetch "
            f"again. The download is kept.\n{_toml(tables)}"
        ) from error
    with config.open("a", encoding="utf-8") as stream:
        stream.write(addition)
    log.info("Added to %s: %s", config.name, ", ".join(f"[rasters.{name}]" for name in tables))


def _toml(tables: dict[str, dict[str, Any]]) -> str:
    # Plain strings and lists of numbers are written alike in JSON and TOML.
    return "".join(
        f"\n[rasters.{name}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in table.items())
        for name, table in tables.items()
    )
