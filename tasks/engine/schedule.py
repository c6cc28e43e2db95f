"""Walk a graph of jobs: find which are cached, and hand out those that can run now."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from topolocate.schemas.request import STAGES, Request, Stage
from topolocate.tasks.engine.cache import Call, Entry, find
from topolocate.tasks.engine.sources import signature, source_digest
from topolocate.tasks.engine.step import Each, Job, Output

Node = Job | Each
#: "ready" is a job that was handed out and has not come back; in a dry run, one that would run.
#: "held" is a stale job that --only keeps from running; "arriving" reads a half-copied file.
State = Literal["cached", "ready", "computed", "failed", "held", "arriving"]


@dataclass
class Outcome:
    job: Job
    state: State
    call: Call | None = None
    entry: Entry | None = None
    error: BaseException | None = None


def _substitute(value: Any, leaf: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _substitute(item, leaf) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_substitute(item, leaf) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    return leaf(value)


def _leaves(node: Node) -> list[Any]:
    leaves: list[Any] = [node.source] if isinstance(node, Each) else []
    _substitute(node.arguments, leaves.append)
    return leaves


def upstream(node: Node) -> list[Node]:
    return [
        leaf.job if isinstance(leaf, Output) else leaf
        for leaf in _leaves(node)
        if isinstance(leaf, Job | Output | Each)
    ]


def ancestry(goals: Iterable[Node]) -> list[Node]:
    """The goals and all that they need, each once and after its inputs."""
    found: dict[str, Node] = {}

    def visit(node: Node) -> None:
        if node.id not in found:
            for needed in upstream(node):
                visit(needed)
            found[node.id] = node

    for goal in goals:
        visit(goal)
    return list(found.values())


@dataclass
class Schedule:
    cache: Path
    request: Request = field(default_factory=Request)
    dry_run: bool = False
    arriving: frozenset[Path] = frozenset()
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    _shards: dict[str, dict[str, Job]] = field(default_factory=dict)
    _sources: dict[Path, tuple[str, str]] = field(default_factory=dict)

    def wants(self, stage: Stage) -> bool:
        until, only = self.request.until or STAGES[-1], self.request.only or STAGES
        return stage in only and STAGES.index(stage) <= STAGES.index(until)

    def select(self, goals: Iterable[Node]) -> list[Node]:
        """What --only and --until leave of the goals, with all that it needs, in running order."""
        return ancestry(node for node in ancestry(goals) if self.wants(node.step.stage))

    def ready(self, nodes: Iterable[Node]) -> Iterator[Outcome]:
        """Each stale job among `nodes` whose inputs exist. Report it back through `finish`."""
        for node in nodes:
            for job in self.jobs(node):
                if job.id not in self.outcomes and all(map(self.done, upstream(job))):
                    outcome = self.outcomes[job.id] = self._look_up(job)
                    if outcome.state == "ready":
                        yield outcome

    def finish(self, outcome: Outcome, result: Entry | BaseException) -> None:
        if isinstance(result, Entry):
            outcome.state, outcome.entry = "computed", result
        else:
            outcome.state, outcome.error = "failed", result

    def jobs(self, node: Node) -> list[Job]:
        """The job itself, or the jobs of an `Each`, which are known once its source is done."""
        if isinstance(node, Job):
            return [node]
        if node.id not in self._shards and self.done(node.source):
            names = sorted(n for n in self.entry(node.source).files if fnmatch(n, node.pattern))
            self._shards[node.id] = {Path(name).stem: node.job(name) for name in names}
        return list(self._shards.get(node.id, {}).values())

    def done(self, node: Node) -> bool:
        if isinstance(node, Each):
            return self.done(node.source) and all(map(self.done, self.jobs(node)))
        return node.id in self.outcomes and self.outcomes[node.id].entry is not None

    def failed(self, job: Job) -> bool:
        return job.id in self.outcomes and self.outcomes[job.id].state == "failed"

    def entry(self, job: Job) -> Entry:
        entry = self.outcomes[job.id].entry
        assert entry is not None, f"{job} is not done"
        return entry

    def path(self, output: Job | Output) -> Path:
        if isinstance(output, Output):
            return self.entry(output.job).folder / output.name
        return self.entry(output).folder

    def keys(self, goals: Iterable[Node]) -> set[str]:
        """The "<stage>/<key>" of every entry, made or yet to be, known to lead to the goals."""
        outcomes = (self.outcomes.get(j.id) for node in ancestry(goals) for j in self.jobs(node))
        return {f"{o.job.step.stage}/{o.call.folder.name}" for o in outcomes if o and o.call}

    def _look_up(self, job: Job) -> Outcome:
        if any(isinstance(leaf, Path) and leaf in self.arriving for leaf in _leaves(job)):
            return Outcome(job, "arriving")
        sources: dict[Path, str] = {}

        def hashed(value: Any) -> Any:
            match value:
                case Job():
                    return self.entry(value).digest()
                case Output():
                    return self.entry(value.job).digest(value.name)
                case Each():
                    return [hashed(shard) for shard in self.jobs(value)]
                case Path():
                    sources[value], digest = self.source(value)
                    return digest
                case BaseModel():
                    return value.model_dump(mode="json")
            return value

        def located(value: Any) -> Any:
            if isinstance(value, Each):
                return {stem: self.path(shard) for stem, shard in self._shards[value.id].items()}
            return self.path(value) if isinstance(value, Job | Output) else value

        try:
            implicit = {"package data": list(job.implicit)} if job.implicit else {}
            recipe = _substitute(job.arguments | implicit, hashed)
        except OSError as error:
            return Outcome(job, "failed", error=error)
        force = job.step.stage in self.request.force
        arguments = _substitute(job.arguments, located)
        call = Call(job.step, job.label, arguments, recipe, sources, self.cache, force)
        if not force and (entry := find(call.folder)):
            return Outcome(job, "cached", call, entry)
        held = self.request.only and job.step.stage not in self.request.only
        return Outcome(job, "held" if held else "ready", call)

    def source(self, path: Path) -> tuple[str, str]:
        """The signature and the digest of a user's file or folder."""
        state = signature(path)
        if path not in self._sources or self._sources[path][0] != state:
            digest = source_digest(path, self.cache / "sources", quick=self.dry_run)
            self._sources[path] = state, digest
        return self._sources[path]
