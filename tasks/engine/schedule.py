"""Submit a graph of jobs to a runner, and keep what came of each."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from topolocate.schemas.request import STAGES, Request, Stage
from topolocate.tasks.engine.cache import Call, Entry
from topolocate.tasks.engine.provenance import provenance
from topolocate.tasks.engine.runner import Link, Outcome, Runner, Work, substitute
from topolocate.tasks.engine.sources import signature, source_digest
from topolocate.tasks.engine.step import Each, Job, Output

Node = Job | Each


def _leaves(node: Node) -> list[Any]:
    leaves: list[Any] = [node.source] if isinstance(node, Each) else []
    substitute(node.arguments, leaves.append)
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
    runner: Runner = field(default_factory=Runner)
    dry_run: bool = False
    arriving: frozenset[Path] = frozenset()
    nodes: dict[str, Node] = field(default_factory=dict)  # all that was asked for
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    #: The job behind each path of results/. A job that reads the path depends on it.
    makers: dict[Path, Job] = field(default_factory=dict)
    _submitted: set[str] = field(default_factory=set)
    _forced: set[str] = field(default_factory=set)
    _running: int = 0
    _shards: dict[str, dict[str, Job]] = field(default_factory=dict)
    _sources: dict[Path, tuple[str, str]] = field(default_factory=dict)

    def wants(self, stage: Stage) -> bool:
        until, only = self.request.until or STAGES[-1], self.request.only or STAGES
        return stage in only and STAGES.index(stage) <= STAGES.index(until)

    def complete(
        self, goals: Iterable[Node], after_each: Callable[[str], None] = lambda id: None
    ) -> None:
        """Do what --only and --until leave of the goals, with all that it needs."""
        waiting = ancestry(node for node in ancestry(goals) if self.wants(node.step.stage))
        self.nodes |= {node.id: node for node in waiting}
        while True:
            # Only what follows an `Each` has to wait here: its jobs are not known before.
            waiting = [node for node in waiting if not self._submit(node)]
            if not self._running:
                return
            id, self.outcomes[id] = self.runner.next_finished()
            self._running -= 1
            after_each(id)

    def redo(self, jobs: list[Job]) -> None:
        """Do again, as with --force, finished jobs on which none depends yet."""
        for job in jobs:
            del self.outcomes[job.id]
            self._submitted.remove(job.id)
            self._forced.add(job.id)
        self.complete(jobs)

    def _submit(self, node: Node) -> bool:
        if node.id in self._submitted or node.id in self.outcomes:
            return True
        if any(needed.id not in self._submitted for needed in upstream(node)):
            return False
        if isinstance(node, Each):
            if not (self.done(node.source) and all(list(map(self._submit, self.jobs(node))))):
                return False
        elif any(isinstance(leaf, Path) and leaf in self.arriving for leaf in _leaves(node)):
            self.outcomes[node.id] = Outcome("blocked")
            return True
        else:
            try:
                work = self._work(node)
            except OSError as error:
                self.outcomes[node.id] = Outcome("failed", error=error)
                return True
            self.runner.submit(work)
            self._running += 1
        self._submitted.add(node.id)
        return True

    def _work(self, job: Job) -> Work:
        sources: dict[Path, str] = {}

        def linked(value: Any) -> Any:
            match value:
                case Job():
                    return Link(value.id)
                case Output():
                    return Link(value.job.id, value.name)
                case Each():
                    return {stem: Link(shard.id) for stem, shard in self._shards[value.id].items()}
            return value

        def hashed(value: Any) -> Any:
            if isinstance(value, Path):
                sources[value], digest = self.source(value)
                return digest
            return value.model_dump(mode="json") if isinstance(value, BaseModel) else value

        arguments = substitute(job.arguments, linked)
        recipe = substitute(arguments, hashed) | provenance(job.step)
        needs = [needed for node in upstream(job) for needed in self.jobs(node)]
        needs += [self.makers[p] for s in sources for p in (s, *s.parents) if p in self.makers]
        stage, only = job.step.stage, self.request.only
        force = stage in self.request.force or job.id in self._forced
        held = bool(only) and stage not in only
        call = Call(job.step, job.label, arguments, recipe, sources, self.cache, force)
        ids = list(dict.fromkeys(needed.id for needed in needs))
        return Work(job.id, call, ids, held=held, dry=self.dry_run)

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
        return {outcome.key for outcome in outcomes if outcome and outcome.key}

    def source(self, path: Path) -> tuple[str, str]:
        """The signature and the digest of a user's file or folder."""
        state = signature(path)
        if path not in self._sources or self._sources[path][0] != state:
            digest = source_digest(path, self.cache / "sources", quick=self.dry_run)
            self._sources[path] = state, digest
        return self._sources[path]
