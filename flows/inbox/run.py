"""Run the inbox's jobs, and publish each result as soon as it is written."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import cast

from topolocate.flows.inbox.entries import InboxGroup, groups_in
from topolocate.flows.inbox.jobs import InboxJobs
from topolocate.flows.inbox.results import InboxResults
from topolocate.schemas.summary import Summary
from topolocate.tasks.engine.progress import progress
from topolocate.tasks.engine.schedule import Schedule
from topolocate.tasks.engine.step import Job, Output
from topolocate.tasks.io.remote import any_readable
from topolocate.tasks.io.store import read_json
from topolocate.tasks.resolve.corrections import unmatched
from topolocate.tasks.resolve.inbox import Cut
from topolocate.tasks.workspace import Workspace

SHOWN_WARNINGS = 10


class Inbox:
    """`writing` guards a change to the results, and makes its failure one of the summary's."""

    def __init__(
        self,
        workspace: Workspace,
        gazetteer: Job | None,
        schedule: Schedule,
        summary: Summary,
        writing: Callable[[str], AbstractContextManager[None]],
    ) -> None:
        self.schedule, self.summary, self.writing = schedule, summary, writing
        self.source = workspace.config.inbox.source
        self.jobs = InboxJobs(workspace, gazetteer)
        self.results = InboxResults(workspace, schedule, summary)
        self.groups = groups_in(workspace, schedule.arriving, summary.notes)
        #: By its id, each job that writes results, and its files by their published names.
        self._writers: dict[str, tuple[Job, dict[str, Output]]] = {}
        self._shards: dict[str, tuple[Job, int]] = {}  # by its id, each with its documents
        self._corrections: list[str] = []
        self._warnings: list[str] = []

    def run(self) -> bool:
        """Returns whether all was done, so that every shard in use is known."""
        if self.source and not self.groups:  # a mistyped address must not cost the cache
            self.summary.notes.append(f"{self.source} holds no files.")
            return False
        cuts = self._cut()
        if cuts and not self.schedule.dry_run:
            with self.writing("inbox"):
                self.results.destination.tidy()
        for group, cut in cuts:
            self._wire(group, cut)
        self.summary.notes += self._warnings[:SHOWN_WARNINGS]
        if more := self._warnings[SHOWN_WARNINGS:]:
            self.summary.notes.append(
                f"{len(more):,} more such notes are left out. `topolocate resolve` shows them."
            )
        written = self._resolve()
        if not written or len(cuts) < len(self.groups):
            return False
        self._note_unused_corrections()
        names = {name for group in self.groups for name in group.names}
        possible = {n for group in self.groups for e in group.entries for n in (e.name, e.stem)}
        with self.writing("inbox"):
            self.results.note_former(map(self.jobs.result, sorted(possible - names)))
        return True

    def _made(self, cut: Job) -> Cut:
        return cast(Cut, read_json(self.schedule.path(cut) / "cut.json"))

    def _cut(self) -> list[tuple[InboxGroup, Job]]:
        """The groups that could be cut."""
        schedule, cuts = self.schedule, [self.jobs.cut(group) for group in self.groups]
        schedule.complete(cuts)
        if self.source:
            # An object's version stays the same when it is restored, or the right to it is given.
            cached = (
                c for c in cuts if schedule.done(c) and schedule.outcomes[c.id].state == "cached"
            )
            schedule.redo([c for c in cached if any_readable(self.source, self._made(c)["denied"])])
        return [(g, cut) for g, cut in zip(self.groups, cuts, strict=True) if schedule.done(cut)]

    def _wire(self, group: InboxGroup, cut: Job) -> None:
        made = self._made(cut)
        self._corrections = made["corrections"]
        self._warnings += [note for tally in made["sources"] for note in tally["warnings"]]
        shards = [self.jobs.shard(group, cut, number) for number in range(len(made["shards"]))]
        for job, shard in zip(shards, made["shards"], strict=True):
            self._shards[job.id] = job, shard["documents"]
        writers = list(self.jobs.writers(group, cut, made, self.schedule.entry(cut).files, shards))
        for job, names in writers:
            # A job that reads no shard may be another group's too.
            _, files = self._writers.setdefault(job.id, (job, {}))
            files |= {name: job / str(number) for number, name in names.items()}
        with self.writing(group.label):
            self.results.expect(name for _, names in writers for name in names.values())
            for number, (name, tally) in enumerate(zip(group.names, made["sources"], strict=True)):
                self.results.reject(name, tally, cut / f"{number}.rejects")

    def _resolve(self) -> bool:
        """Returns whether every result was written."""
        schedule, writers, shards = self.schedule, self._writers, self._shards
        total = sum(documents for _, documents in shards.values())
        bar = progress("Resolving the inbox", total=total, unit="document")

        def finished(id: str) -> None:
            if id in shards and schedule.outcomes[id].state == "computed":
                bar.update(shards[id][1])
            elif id in shards:
                bar.total -= shards[id][1]
            elif id in writers and schedule.done(writers[id][0]):
                with self.writing("inbox"):
                    self.results.publish(writers[id][1])

        with bar:
            schedule.complete([job for job, _ in writers.values()], finished)
        return all(schedule.done(job) for job, _ in writers.values())

    def _note_unused_corrections(self) -> None:
        unused = dict(enumerate(self._corrections))
        for shard, _ in self._shards.values() if unused else ():
            for number in read_json(self.schedule.path(shard / "used.json"))["rules"]:
                unused.pop(number, None)
        if unused:
            self.summary.notes.append(unmatched(list(unused.values()), len(self._corrections)))
