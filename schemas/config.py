"""The tables of topolocate.toml."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, model_validator

from topolocate.schemas.errors import SettingsError
from topolocate.schemas.formats import FORMATS
from topolocate.schemas.rasters import RasterSettings
from topolocate.schemas.request import Folds, Names
from topolocate.schemas.resolve import Encoding, ResolveSettings
from topolocate.schemas.settings import Nside, Settings, unknown, validate


class RunSettings(Settings):
    """`[run]`: what a bare run, and so a schedule, does."""

    corpora: Names = ()
    experiments: Names = ()
    folds: Folds = 1
    train_on: Names = ()
    nside: Nside = 256
    dask: str | None = None  # "local", or a scheduler's address
    dask_workers: int = Field(2, ge=1)
    settle_seconds: float = Field(2.0, ge=0)


def _check_url(url: str | None) -> str | None:
    if url is not None and not re.search(r"://.*[^/]", url):
        raise ValueError('must be a URL, such as "s3://bucket/folder" or "file:///folder"')
    return url and url.rstrip("/")


Url = Annotated[str | None, AfterValidator(_check_url)]

_PASSWORD = re.compile(
    r"""
    (?:^|::|')              # a URL, one in a chain, or one in a list
    (?!file:|github:)       # which give ":" and "@" other meanings
    (?:\w+:/+)?+ [^/:\[]*   # the protocol and the user
    :(?!:|\d+/) [^@]*@      # neither a chain's "::" nor a port
    """,
    re.VERBOSE,
)


#: A query is how a signed URL carries its token, and over HTTP so is a user with no password.
_TOKEN = re.compile(
    r"""
    (?:^|::|')(?:
        (?:https?|(?:web)?davs?):/+ (?:[^/]*@|.*[?\#].)
        | (?!file:) .*[?\#][^/]*=
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)


class InboxSettings(ResolveSettings):
    corrections: Path | None = None
    model: str | None = None
    format: str = "jsonl"
    ner: str | None = None
    source: Url = None  # in place of inbox/
    results: Url = None  # in place of results/inbox/
    partitioned: bool = False
    shard_characters: int = Field(200_000, ge=1000)

    @model_validator(mode="after")
    def _check_format(self) -> "InboxSettings":
        if self.format not in FORMATS:
            raise ValueError(unknown("format", self.format, FORMATS).removesuffix("."))
        try:
            self.check_format(self.format)
        except SettingsError as error:  # so that the message names the file
            raise ValueError(str(error).removesuffix(".")) from None
        if self.partitioned and (self.format != "parquet" or self.counts):
            raise ValueError('`partitioned` needs format = "parquet", and rows that are not counts')
        if self.source and f"{self.results}/".startswith(f"{self.source}/"):
            raise ValueError("`results` lies in `source`, and would be read as texts")
        return self

    @model_validator(mode="before")
    @classmethod
    def _check_secrets(cls, values: Any) -> Any:
        """URLs are shown in messages and rejects. A field's own error would show this one."""
        for key in ("source", "results") if isinstance(values, dict) else ():
            for secret, pattern in (("a password", _PASSWORD), ("a token or a query", _TOKEN)):
                if pattern.search(str(values.get(key))):
                    raise ValueError(
                        f"`{key}` holds {secret}, which messages would show. Take it out, and give "
                        "it in fsspec's configuration, or where the service's library looks for it"
                    )
        return values


class CorpusSettings(Settings):
    """`[corpora.NAME]`."""

    encoding: Encoding | None = None
    rasters: Any = {}  # checked as [rasters] is


class GazetteerSettings(Settings):
    """`[gazetteers.NAME]`, for a file or a folder of gazetteers/."""

    own: bool  # whether its places win over their namesakes


@dataclass(frozen=True)
class RasterTable:
    file: str | None  # in rasters/; by default, the file with the property's name
    settings: RasterSettings


@dataclass(frozen=True)
class Config:
    run: RunSettings
    inbox: InboxSettings
    rasters: dict[str, RasterTable]
    corpus_rasters: dict[str, dict[str, RasterTable]]
    experiments: dict[str, dict[str, Any]]
    corpus_encodings: dict[str, str]  # by the corpus's name in lower case
    own_gazetteers: dict[str, bool]


def _table(value: Any, where: str, keys: tuple[str, ...] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        found = "a URL" if "://" in str(value) else repr(value)  # which may hold a secret
        raise SettingsError(f"{where}: expected a table of settings, and found {found}.")
    for key in value:
        if keys and key not in keys:
            if key in RunSettings.model_fields:
                raise SettingsError(f"{where}: {key!r} belongs under a [run] line.")
            raise SettingsError(f"{where}: {unknown('table', key, keys)}")
    return dict(value)


def _rasters(tables: Any, file: str, path: str) -> dict[str, RasterTable]:
    rasters = {}
    for name, table in _table(tables, f"{file}, [{path}]").items():
        where = f"{file}, [{path}.{name}]"
        values = _table(table, where)
        source = values.pop("file", None)
        settings = validate(RasterSettings, values, where)
        rasters[name] = RasterTable(None if source is None else str(source), settings)
    return rasters


def _experiments(tables: Any, file: str) -> dict[str, dict[str, Any]]:
    experiments = _table(tables, f"{file}, [experiments]")
    for name, table in experiments.items():
        where = f"{file}, [experiments.{name}]"
        # The name becomes a folder of results/.
        if not re.fullmatch(r"\w[\w.-]{0,99}", name) or name == "cells.parquet":
            raise SettingsError(f"{where}: name it with letters, digits, '_', '.' and '-'.")
        _table(table, where)
    return experiments


def own_gazetteers(content: dict[str, Any], file: str) -> dict[str, bool]:
    found = {}
    for name, table in _table(content.get("gazetteers", {}), f"{file}, [gazetteers]").items():
        where = f"{file}, [gazetteers.{name}]"
        found[name] = validate(GazetteerSettings, _table(table, where), where).own
    return found


def parse_config(content: dict[str, Any], file: str) -> Config:
    _table(content, file, ("run", "inbox", "rasters", "corpora", "experiments", "gazetteers"))
    corpora = {
        name: validate(CorpusSettings, _table(table, where), where)
        for name, table in _table(content.get("corpora", {}), f"{file}, [corpora]").items()
        for where in [f"{file}, [corpora.{name}]"]
    }
    return Config(
        validate(RunSettings, content.get("run", {}), f"{file}, [run]"),
        validate(InboxSettings, content.get("inbox", {}), f"{file}, [inbox]"),
        _rasters(content.get("rasters", {}), file, "rasters"),
        {name: _rasters(t.rasters, file, f"corpora.{name}.rasters") for name, t in corpora.items()},
        _experiments(content.get("experiments", {}), file),
        {name.lower(): table.encoding for name, table in corpora.items() if table.encoding},
        own_gazetteers(content, file),
    )
