"""Experiments: a preset, its suffixes, and the settings that a user changed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from topolocate.schemas import classifier, network
from topolocate.schemas.classifier import ClassifierSettings
from topolocate.schemas.errors import SettingsError
from topolocate.schemas.hybrid import HybridSettings
from topolocate.schemas.network import EncoderSettings, NetworkSettings
from topolocate.schemas.settings import S, Settings, unknown, validate
from topolocate.schemas.wikipedia import WikipediaSettings

Family = Literal["network", "hybrid", "classifier", "lookup", "population"]
Values = Mapping[str, Any]

FAMILIES: dict[str, Family] = {
    "hybrid": "hybrid",
    "lookup": "lookup",
    "population": "population",
    **dict.fromkeys(network.PRESETS, "network"),
    **dict.fromkeys(classifier.PRESETS, "classifier"),
}
SUFFIXES = ("wiki", "geo", "pretrain")
GROUPS = (EncoderSettings, NetworkSettings, WikipediaSettings, HybridSettings, ClassifierSettings)
KEYS = frozenset(key for group in GROUPS for key in group.model_fields)


@dataclass(frozen=True)
class NetworkRecipe:
    encoder: EncoderSettings
    training: NetworkSettings
    geo: bool
    pretrain: bool
    wikipedia: WikipediaSettings | None  # with +wiki or +pretrain


@dataclass(frozen=True)
class Experiment:
    name: str
    family: Family
    base: str  # the preset, with its suffixes
    network: NetworkRecipe | None = None  # of a network, or of a hybrid that uses one
    hybrid: HybridSettings | None = None
    classifier: ClassifierSettings | None = None

    def settings(self) -> dict[str, Any]:
        """Every setting that it reads, as `--set` names them."""
        groups: list[Settings | None] = [self.hybrid, self.classifier]
        if self.network:
            groups += [self.network.encoder, self.network.training, self.network.wikipedia]
        values = {k: v for g in groups if g for k, v in g.model_dump(mode="json").items()}
        return {"base": self.base, **values}


def check_keys(values: Values, where: str) -> None:
    for key in values:
        if key not in KEYS:
            raise SettingsError(f"{where}: {unknown('setting', key, KEYS)}")


def _group(group: type[S], values: Values, where: str) -> S:
    return validate(group, {k: v for k, v in values.items() if k in group.model_fields}, where)


def _unfold(name: str, custom: Mapping[str, Values]) -> tuple[str, list[str], dict[str, Any]]:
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
        raise SettingsError(unknown("experiment", stem, [*FAMILIES, *custom]))
    for suffix in suffixes:
        if suffix not in SUFFIXES:
            raise SettingsError(unknown("experiment suffix", suffix, SUFFIXES))
    return stem.lower(), [suffix for suffix in SUFFIXES if suffix in suffixes], values


def build_experiment(
    name: str, custom: Mapping[str, Values], overrides: Values, nside: int = 256
) -> Experiment:
    """`custom` holds the `[experiments.*]` tables. `overrides` win over them."""
    if name.split("+")[0] not in custom:
        name = name.lower()
    preset, suffixes, values = _unfold(name, custom)
    values |= overrides
    where = f"experiment {name}"
    experiment = Experiment(name, FAMILIES[preset], "+".join([preset, *suffixes]))
    if suffixes and experiment.family != "network":
        raise SettingsError(
            f"{where}: +{suffixes[0]} goes on a network, such as fast+{suffixes[0]}. "
            f"To use that one in hybrid: --set network=fast+{suffixes[0]}"
        )
    if experiment.family == "network":
        values = {"nside": nside} | network.PRESETS[preset] | values
        uses_wikipedia = "wiki" in suffixes or "pretrain" in suffixes
        parts = NetworkRecipe(
            _group(EncoderSettings, values, where),
            _group(NetworkSettings, values, where),
            "geo" in suffixes,
            "pretrain" in suffixes,
            _group(WikipediaSettings, values, where) if uses_wikipedia else None,
        )
        return replace(experiment, network=parts)
    if experiment.family == "hybrid":
        hybrid = _group(HybridSettings, values, where)
        if hybrid.network == "none":
            return replace(experiment, hybrid=hybrid)
        if FAMILIES[_unfold(hybrid.network, custom)[0]] != "network":
            raise SettingsError(
                f"{where}: network = {hybrid.network!r} is not a network. "
                f"Choose none or one of {', '.join(network.PRESETS)}."
            )
        inner = build_experiment(hybrid.network, custom, values, nside)
        return replace(experiment, hybrid=hybrid, network=inner.network)
    if experiment.family == "classifier":
        values = classifier.PRESETS[preset] | values
        return replace(experiment, classifier=_group(ClassifierSettings, values, where))
    return experiment
