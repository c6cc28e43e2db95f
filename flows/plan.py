"""Wire a whole workspace: which experiments run on which corpora, with which inputs."""

from dataclasses import dataclass, field, replace

from topolocate.flows.experiment import Result, Setup, wire
from topolocate.flows.wikipedia import links
from topolocate.schemas.errors import InputError, SettingsError
from topolocate.schemas.rasters import RasterSettings
from topolocate.schemas.request import Request
from topolocate.tasks.corpora.read import read_corpus
from topolocate.tasks.engine.step import Job
from topolocate.tasks.families.experiments import build_experiment, check_keys
from topolocate.tasks.families.family import Corpus, Experiment, Raster
from topolocate.tasks.io.folders import files_under
from topolocate.tasks.network.elmo import NAME as ELMO
from topolocate.tasks.workspace import RESERVED, Workspace, only_file

DEFAULT_EXPERIMENTS = ("hybrid", "lookup", "population")


@dataclass
class Plan:
    corpora: list[Corpus] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # of branches that could not be wired
    notes: list[str] = field(default_factory=list)

    @property
    def trains_on_links(self) -> bool:
        return any((net := r.experiment.network) and net.wikipedia for r in self.results)


def make_plan(workspace: Workspace, request: Request, gazetteer: Job | None = None) -> Plan:
    defaults = workspace.config.run
    check_keys(request.settings, "--set")
    train_on = [workspace.corpus_name(name) for name in request.train_on or defaults.train_on]
    names = [workspace.corpus_name(name) for name in request.corpora or defaults.corpora]
    names = names or [name for name in workspace.corpora if name not in train_on]
    if not names and train_on:
        raise SettingsError("--train-on names every corpus. Say with --corpus which one to test.")
    wanted = request.experiments or defaults.experiments
    experiments = {
        name: _experiment(workspace, name, request)
        for name in wanted or (*DEFAULT_EXPERIMENTS, "fast+geo", "fast+wiki")
    }
    plan = Plan()
    read = {key for experiment in experiments.values() for key in experiment.settings()}
    for key in request.settings.keys() - read:
        plan.notes.append(f"No experiment of this run reads the setting {key!r}.")
    corpora = {name.lower() for name in workspace.corpora}
    for name in workspace.config.corpus_rasters:
        if name.lower() not in corpora:
            plan.notes.append(f"topolocate.toml has [corpora.{name}], but there is no such corpus.")
    dumps = files_under(workspace.root / "wikipedia")
    inputs = gazetteer, links(dumps) if dumps else None
    for name in dict.fromkeys(names):
        try:
            corpus = _corpus(workspace, name, plan)
            others = [_corpus(workspace, other, plan) for other in dict.fromkeys(train_on)]
        except InputError as error:
            plan.failures.append(str(error))
            continue
        plan.corpora.append(corpus)
        setup = Setup(corpus, request.folds or defaults.folds, others, *inputs)
        if setup.transfer and request.folds not in (None, 1):
            plan.notes.append(f"--folds does not apply to {name}, which is not trained on.")
        extras = ["fast+geo"] * bool(corpus.rasters) + ["fast+wiki"] * bool(dumps)
        for experiment in wanted or (*DEFAULT_EXPERIMENTS, *extras):
            try:
                plan.results.append(wire(setup, experiments[experiment]))
            except InputError as error:
                plan.failures.append(str(error))
    return plan


def _experiment(workspace: Workspace, name: str, request: Request) -> Experiment:
    config = workspace.config
    experiment = build_experiment(name, config.experiments, request.settings, config.run.nside)
    if (network := experiment.network) is None:
        return experiment
    encoder = network.encoder.encoder
    encoder = str(workspace.root / ELMO) if encoder == ELMO else workspace.locate(encoder)
    located = network.encoder.model_copy(update={"encoder": encoder})
    return replace(experiment, network=replace(network, encoder=located))


def _corpus(workspace: Workspace, name: str, plan: Plan) -> Corpus:
    source = only_file(name, workspace.corpora[name])
    if name.lower() in RESERVED:
        raise InputError(f"{source}: results/{name} is not for a corpus. Rename the file.")
    encoding = workspace.config.corpus_encodings.get(name.lower())
    job = read_corpus.job(name, source=source, encoding=encoding)
    return Corpus(name, job, _rasters(workspace, name, plan))


def _rasters(workspace: Workspace, corpus: str, plan: Plan) -> dict[str, Raster]:
    """A corpus's properties: those of the settings, and each file that no setting claims."""
    config, folder = workspace.config, workspace.root / "rasters"
    own = {name.lower(): tables for name, tables in config.corpus_rasters.items()}
    tables = config.rasters | own.get(corpus.lower(), {})
    every = [item for group in (config.rasters, *own.values()) for item in group.items()]
    claimed = {folder / table.file for _, table in every if table.file}
    rasters = {}
    for name in dict.fromkeys([*workspace.rasters, *tables]):
        table = tables.get(name)
        files = workspace.rasters.get(name, [folder / f"{name}.tif"])
        if table and table.file:
            files = [folder / table.file]
        elif not table and not (files := [file for file in files if file not in claimed]):
            continue
        try:
            settings = table.settings if table else RasterSettings()
            rasters[name] = Raster(only_file(name, files), settings)
        except InputError as error:
            plan.failures.append(str(error))
    return rasters
