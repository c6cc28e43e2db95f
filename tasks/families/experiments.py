"""Experiments: a preset, its suffixes, and the settings that a user changed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from topolocate.schemas import network
from topolocate.schemas.config import Config
from topolocate.schemas.errors import SettingsError
from topolocate.schemas.network import EncoderSettings, NetworkSettings
from topolocate.schemas.settings import S, unknown, validate
from topolocate.schemas.wikipedia import WikipediaSettings
from topolocate.tasks.families.family import Experiment, NetworkRecipe, Values
from topolocate.tasks.families.table import NAMES, family

#: By the name of each preset.
FAMILIES = {preset: own for own in map(family, NAMES) for preset in own.presets}
SUFFIXES = ("wiki", "geo", "pretrain")
GROUPS = (
    EncoderSettings,
    NetworkSettings,
    WikipediaSettings,
    *(f.settings for f in FAMILIES.values()),
)
KEYS = frozenset(key for group in GROUPS if group for key in group.model_fields)


def check_keys(values: Values, where: str) -> None:
    for key in values:
        if key not in KEYS:
            raise SettingsError(f"{where}: {unknown('setting', key, KEYS)}")


def _group(group: type[S], values: Values, where: str) -> S:
    return validate(group, {k: v for k, v in values.items() if k in group.model_fields}, where)


def _unfold(
    name: str, custom: Mapping[str, Values], where: str
) -> tuple[str, list[str], dict[str, Any]]:
    """Follow `base` down to a preset: its name, the suffixes met, and the settings changed."""
    suffixes: list[str] = []
    values: dict[str, Any] = {}
    remaining = dict(custom)
    while True:
        stem, *more = (part.strip() for part in name.split("+"))
        suffixes += [suffix.lower() for suffix in more]
        if stem not in remaining:
            break
        table = dict(remaining.pop(stem))
        name = str(table.pop("base", stem))
        values = table | values
    if stem.lower() not in FAMILIES:
        if stem in custom:
            raise SettingsError(
                f"topolocate.toml, [experiments.{stem}]: `base` must lead to a preset, "
                'such as base = "fast".'
            )
        raise SettingsError(where + unknown("experiment", stem, [*FAMILIES, *custom]))
    for suffix in suffixes:
        if suffix not in SUFFIXES:
            raise SettingsError(where + unknown("experiment suffix", suffix, SUFFIXES))
    return stem.lower(), [suffix for suffix in SUFFIXES if suffix in suffixes], values


def build_experiment(
    name: str, custom: Mapping[str, Values], overrides: Values, nside: int = 256, where: str = ""
) -> Experiment:
    """`custom` holds the `[experiments.*]` tables. `overrides` win over them."""
    if name.split("+")[0] not in custom:
        name = name.lower()
    preset, suffixes, changed = _unfold(name, custom, where and f"{where}: ")
    own, changed, where = FAMILIES[preset], changed | dict(overrides), where or f"experiment {name}"
    values = {**own.presets[preset], **changed}
    settings = _group(own.settings, values, where) if own.settings else None
    experiment = Experiment(name, own, "+".join([preset, *suffixes]), settings)
    if preset in network.PRESETS:
        uses_wikipedia = "wiki" in suffixes or "pretrain" in suffixes
        recipe = NetworkRecipe(
            _group(EncoderSettings, values, where),
            _group(NetworkSettings, {"nside": nside} | values, where),
            "geo" in suffixes,
            "pretrain" in suffixes,
            _group(WikipediaSettings, values, where) if uses_wikipedia else None,
        )
        return replace(experiment, network=recipe)
    if suffixes:
        raise SettingsError(
            f"{where}: +{suffixes[0]} goes on a network, such as fast+{suffixes[0]}. "
            f"To use that one in hybrid: --set network=fast+{suffixes[0]}"
        )
    if (inner := getattr(settings, "network", "none")) == "none":
        return experiment
    if _unfold(inner, custom, f"{where}: ")[0] not in network.PRESETS:
        raise SettingsError(
            f"{where}: network = {inner!r} is not a network. "
            f"Choose none or one of {', '.join(network.PRESETS)}."
        )
    return replace(
        experiment, network=build_experiment(inner, custom, changed, nside, where).network
    )


def check_experiments(config: Config, file: str) -> None:
    """Each experiment that topolocate.toml defines or names can be built, and reads its keys."""
    for name, table in config.experiments.items():
        check_keys({k: v for k, v in table.items() if k != "base"}, f"{file}, [experiments.{name}]")
    for name, table in config.experiments.items():
        where = f"{file}, [experiments.{name}]"
        read = build_experiment(name, config.experiments, {}, where=where).settings()
        for key in table.keys() - read.keys():
            raise SettingsError(f"{where}: {read['base']} does not read {key!r}. Remove it.")
    for name in config.run.experiments:
        build_experiment(name, config.experiments, {}, where=f"{file}, [run]")
