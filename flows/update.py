"""Bring a workspace's results up to date: experiments, then tables and inbox, then reports."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from topolocate.flows.experiment import Result
from topolocate.flows.gazetteer import index_for_run
from topolocate.flows.inbox.run import Inbox
from topolocate.flows.plan import make_plan
from topolocate.flows.reports import report_jobs
from topolocate.schemas.errors import TopolocateError
from topolocate.schemas.request import STAGES, Request
from topolocate.schemas.summary import ABSENT, Summary
from topolocate.tasks.engine.cache import in_use, sweep
from topolocate.tasks.engine.publish import (
    Files,
    Published,
    holds,
    listing,
    mirror,
    published,
    results_lock,
)
from topolocate.tasks.engine.runner import Outcome, Runner, explain
from topolocate.tasks.engine.schedule import Schedule, upstream
from topolocate.tasks.engine.step import Job, Output, fingerprint
from topolocate.tasks.families.cells import cells_table, samples
from topolocate.tasks.io.files import printable
from topolocate.tasks.io.store import read_json
from topolocate.tasks.workspace import Workspace


class Update:
    """One pass over a workspace. Without a runner it is a dry run, and writes nothing."""

    def __init__(
        self, workspace: Workspace, request: Request, runner: Runner | None, *, settle: bool = True
    ) -> None:
        self.workspace, self.request, self.runner = workspace, request, runner
        self.plan = make_plan(workspace, request)
        arriving = workspace.arriving(wait=settle)
        self.schedule = Schedule(
            workspace.cache, request, runner or Runner(), runner is None, arriving
        )
        self.summary = Summary(failures=[*self.plan.failures], notes=[*self.plan.notes])
        self.summary.notes += [
            printable(f"{path} is still being written, so what reads it waits for the next run.")
            for path in sorted(arriving)
        ]
        self.gazetteer: Job | None = None
        self.unpublished: list[Result] = []
        self.in_place: list[Result] = []  # in a dry run, those that results/ holds
        self.shards_known = False

    def run(self) -> Summary:
        with in_use(self.workspace.cache) if self.runner else nullcontext():
            self._gazetteer()
            self._experiments()
            self._cells()
            self._inbox()
            with self._writing("reports"):
                self._reports()
        if self.runner and self.shards_known:
            with suppress(TopolocateError):  # another run is using the cache
                self.sweep(["resolve"], set(), dry_run=False)
        return self._summarise()

    def _gazetteer(self) -> None:
        """The experiments are wired to it only now: it depends on whether the dump can be read."""
        root, needed = self.workspace.root, self.plan.trains_on_links
        job = index_for_run(root, self.schedule, self.summary.notes, trains_on_links=needed)
        if job:
            self.gazetteer, self.plan = job, make_plan(self.workspace, self.request, job)

    def _experiments(self) -> None:
        self.unpublished = list(self.plan.results)
        goals = [job for result in self.plan.results for job in result.jobs]
        # `resolve -w` uses the index, so a run that names no experiments builds it in any case.
        if self.gazetteer and not self.request.experiments:
            goals.append(self.gazetteer)
        self.schedule.complete(goals, self._publish_finished)

    def _cells(self) -> None:
        nside = self.workspace.config.run.nside
        sampled = [(corpus, samples(corpus, nside)) for corpus in self.plan.corpora]
        self.schedule.complete([job for _, properties in sampled for job in properties.values()])
        for corpus, properties in sampled:
            # A bad raster loses its own column and no other.
            good = {n: job for n, job in properties.items() if not self.schedule.failed(job)}
            table = cells_table(corpus, nside, good)
            self.schedule.complete([table])
            with self._writing(f"{corpus.name}/cells.parquet"):
                self._copy(table / "cells.parquet", Path(corpus.name, "cells.parquet"))

    def _inbox(self) -> None:
        if not self.schedule.wants("resolve"):
            return
        try:
            inbox = Inbox(
                self.workspace, self.gazetteer, self.schedule, self.summary, self._writing
            )
        except TopolocateError as error:  # its address
            self.summary.failures.append(str(error))
            return
        if self.runner is None and (maker := self._due_to_replace(inbox.jobs.model)):
            why = f"after evaluate {maker}"
            self.summary.pending += [(f"resolve {group.label}", why) for group in inbox.groups]
        else:
            self.shards_known = inbox.run()

    def sweep(self, stages: Iterable[str], keep: set[str], *, dry_run: bool) -> tuple[int, int]:
        """Drop the entries of these stages that this pass did not use, but for `keep`."""
        keep = keep | self.schedule.keys(self.schedule.nodes.values())
        # Until a changed file has been cut again, any shard may be one that it still needs.
        known = [stage for stage in stages if stage != "resolve" or self.shards_known]
        return sweep(self.workspace.cache, keep, known, dry_run=dry_run)

    def _due_to_replace(self, path: Path) -> Result | None:
        """The result of this run that is yet to be written where `path` is."""
        for result in self.plan.results:
            due = result.evaluation.id in self.schedule.nodes and result not in self.in_place
            if due and path.is_relative_to(self.workspace.results / str(result)):
                return result
        return None

    def _reports(self) -> None:
        reports, notes = report_jobs(self.workspace, self.schedule)
        self.summary.notes += notes
        self.schedule.complete([output.job for output in reports.values()])
        for target, output in reports.items():
            self._copy(output, target)

    @contextmanager
    def _writing(self, what: str) -> Iterator[None]:
        try:
            with results_lock(self.workspace.results) if self.runner else nullcontext():
                yield
        except (OSError, TopolocateError) as error:
            self.summary.failures.append(explain(error, f"publish {what}"))

    def _copy(self, output: Output, target: Path) -> None:
        if not self.schedule.done(output.job):
            return
        files = {target.name: self.schedule.path(output)}
        folder = self.workspace.results / target.parent
        self.schedule.makers[folder / target.name] = output.job
        if holds(files, folder):
            return
        if self.runner:
            mirror(files, folder)
        else:
            self.summary.pending.append((f"publish {printable(target.as_posix())}", ABSENT))

    def _publish_finished(self, _: str) -> None:
        for result in [r for r in self.unpublished if all(map(self.schedule.done, r.jobs))]:
            self.unpublished.remove(result)
            with self._writing(str(result)):
                self._publish(result)

    def _publish(self, result: Result) -> None:
        schedule = self.schedule
        files: Files = listing(schedule.path(result.evaluation))
        for folder, job in result.model.items():
            files |= listing(schedule.path(job), folder)
        target = Published(self.workspace.results / result.corpus.name / result.experiment.name)
        schedule.makers[target.folder] = result.evaluation
        if self.runner:
            models = [schedule.path(job).name for job in result.model.values()]
            record = {
                "run": fingerprint([schedule.entry(result.evaluation).digest(), models])[:12],
                "source": schedule.source(result.corpus.job.arguments["source"])[1],
                "uses": sorted(schedule.keys(result.jobs)),
            }
            target.update(files, record)
        elif not target.holds(files):
            self.summary.pending.append((f"publish {result}", ABSENT))
        else:
            self.in_place.append(result)
        self.summary.results.append(read_json(files["metrics.json"]))

    def _summarise(self) -> Summary:
        summary, schedule = self.summary, self.schedule
        coming: set[str] = set()
        for node in self.schedule.nodes.values():
            for job in schedule.jobs(node):
                name, outcome = str(job), schedule.outcomes.get(job.id, Outcome("blocked"))
                if outcome.state == "cached":
                    summary.cached.append(name)
                elif outcome.state == "computed":
                    summary.computed.append(name)
                elif outcome.error:
                    summary.failures.append(explain(outcome.error, name))
                elif outcome.state == "stale":
                    summary.pending.append((name, outcome.why))
                    coming.add(node.id)
            needed = [job for job in upstream(node) if job.id in coming]
            if needed and node.id not in coming:
                summary.pending.append((str(node), f"after {needed[0]}"))
                coming.add(node.id)
        changing = [str(r) for r in self.plan.results if r.evaluation.id in coming]
        if schedule.wants("report"):
            summary.pending += [(f"report {name}", f"after evaluate {name}") for name in changing]
        summary.notes += self._idle_flags()
        summary.failures = list(dict.fromkeys(summary.failures))
        return summary

    def _idle_flags(self) -> list[str]:
        stages: set[str] = {node.step.stage for node in self.schedule.nodes.values()}
        stages.update(job.split()[0] for job, _ in self.summary.pending)
        request = self.schedule.request
        return [
            f"--{flag} {stage} does nothing: this run has no such step."
            for flag, named in (("force", request.force), ("only", request.only))
            for stage in named
            if stage not in stages
        ]


def clean(workspace: Workspace, *, dry_run: bool = False) -> tuple[int, int]:
    """Drop what neither a current result nor a bare run uses. Returns the entries and bytes."""
    if not workspace.cache.is_dir():
        return 0, 0
    update = Update(workspace, Request(), None, settle=False)
    update.run()
    keep = set()
    for result in published(workspace.results):
        if result.corpus in workspace.corpora:
            keep.update(result.record["uses"])
    return update.sweep(STAGES, keep, dry_run=dry_run)
