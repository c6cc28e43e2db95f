"""Wire the inbox: cut, resolve each shard, write and publish."""

import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from topolocate.flows.gazetteer import keeps_own_index
from topolocate.schemas.formats import ENDINGS
from topolocate.schemas.resolve import AnswerSettings
from topolocate.schemas.summary import ABSENT, Summary
from topolocate.tasks.engine.destinations import LocalDestination, RemoteDestination
from topolocate.tasks.engine.progress import progress
from topolocate.tasks.engine.schedule import Schedule
from topolocate.tasks.engine.step import Job, Output, fingerprint
from topolocate.tasks.families.table import SHIPPED
from topolocate.tasks.io.files import printable, stem
from topolocate.tasks.io.folders import entries_in
from topolocate.tasks.io.remote import Remote, remote_entries
from topolocate.tasks.io.store import read_json
from topolocate.tasks.network.encoders import find_encoder
from topolocate.tasks.resolve.corrections import default_file, unmatched
from topolocate.tasks.resolve.inbox import cut_shards, join_parts, resolve_shard, write_resolved
from topolocate.tasks.workspace import Workspace

#: About so many small files share their jobs.
GROUP_FILES = 128


@dataclass(frozen=True)
class InboxEntry:
    """A file, folder or archive of the inbox."""

    name: str
    stem: str
    source: Path | Remote
    size: int | None  # of a plain file that can be read now


def _entries(workspace: Workspace, arriving: frozenset[Path]) -> Iterator[InboxEntry]:
    if url := workspace.config.inbox.source:
        for name, remote in remote_entries(url).items():
            size = remote["files"][name][0] if list(remote["files"]) == [name] else None
            yield InboxEntry(name, name if size is None else stem(Path("/", name)), remote, size)
    else:
        for path in entries_in(workspace.root / "inbox"):
            plain = path not in arriving and path.is_file() and os.access(path, os.R_OK)
            yield InboxEntry(path.name, stem(path), path, path.stat().st_size if plain else None)


def _model_alone(source: str | Path | None) -> str | Path | None:
    """Of a result's folder, the model. A new report beside it must not redo every shard."""
    if isinstance(source, Path) and (source / "model" / "model.json").is_file():
        return source / "model"
    return source


def _groups(entries: list[InboxEntry], small: int) -> Iterator[list[InboxEntry]]:
    """A group ends at a name with a certain hash, so that a new file changes no other group."""
    group: list[InboxEntry] = []
    for entry in entries:
        if entry.size is None or entry.size >= small:
            yield [entry]
            continue
        group.append(entry)
        if len(group) > 1 and zlib.crc32(os.fsencode(entry.name)) % GROUP_FILES == 0:
            yield group
            group = []
    if group:
        yield group


@dataclass(frozen=True)
class InboxGroup:
    label: str
    names: list[str]  # of each source's results, with no ending
    cut: Job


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
        self.config = config = workspace.config.inbox
        self.destination: LocalDestination | RemoteDestination = (
            RemoteDestination(config.results, workspace.cache / "uploads")
            if config.results
            else LocalDestination(workspace.results / "inbox")
        )
        root = workspace.root
        self.model = root / Path(config.model).expanduser() if config.model else SHIPPED
        given = root / Path(config.corrections).expanduser() if config.corrections else None
        self.resources = {
            "model": _model_alone(self.model),
            "gazetteer": None if keeps_own_index(self.model, root) else gazetteer,
            "ner": _model_alone(config.ner and find_encoder(workspace.locate(config.ner))),
            "corrections": default_file(root, given),
        }
        self.settings = AnswerSettings(
            **config.model_dump(include=set(AnswerSettings.model_fields))
        )
        # Whether a shard's rows are the same lines, whatever the other shards hold.
        self._by_lines = config.format in ("jsonl", "csv") and not (
            config.counts or "all" in config.keep
        )
        self._entries = list(_entries(workspace, schedule.arriving))
        self.groups = list(self._cuts(self._entries))
        #: By its id, each job that writes results, and its files by their published names.
        self._writers: dict[str, tuple[Job, dict[str, Output]]] = {}
        self._corrections: list[str] = []
        self._sizes: dict[str, int] = {}  # the documents of each shard, by its job's id
        self._used: list[Output] = []  # each shard's list of the corrections that it applied
        self._superseded: dict[str, list[str]] = {}

    def _job(self, step: Any, label: str, /, *, rows: bool = False, **arguments: Any) -> Job:
        """Counts are made of the same answers as toponyms' rows, so only the writer is told."""
        plain = self.settings.counts and not rows
        settings = self.settings.model_copy(update={"by": "toponym"}) if plain else self.settings
        return step.job(label, resources=self.resources, settings=settings, **arguments)

    def _cuts(self, entries: list[InboxEntry]) -> Iterator[InboxGroup]:
        # "scan.pdf.txt" and "scan.pdf" may not both give "scan.pdf.jsonl".
        stems, taken = Counter(entry.stem for entry in entries), {entry.name for entry in entries}
        characters = self.config.shard_characters
        # A context does not reach from one file to another.
        for group in _groups(entries, 0 if self.settings.context else characters):
            names = [e.name if stems[e.stem] > 1 or e.stem in taken else e.stem for e in group]
            label = f"inbox/{printable(group[0].name)}"
            label += f" and {len(group) - 1} more" * (len(group) > 1)
            sources = [entry.source for entry in group]
            cut = self._job(cut_shards, f"{label} cut", sources=sources, characters=characters)
            yield InboxGroup(label, names, cut)

    def run(self) -> bool:
        """Returns whether all was done, so that every shard in use is known."""
        schedule, writers = self.schedule, self._writers
        if self.config.source and not self.groups:  # a mistyped address must not cost the cache
            self.summary.notes.append(f"{self.config.source} holds no files.")
            return False
        schedule.complete([group.cut for group in self.groups])
        cut = [group for group in self.groups if schedule.done(group.cut)]
        if cut and not schedule.dry_run:
            with self.writing("inbox"):
                self.destination.tidy()
        for group in cut:
            self._wire(group)
        bar = progress("Resolving the inbox", total=sum(self._sizes.values()), unit="document")

        def finished(id: str) -> None:
            if id in self._sizes and schedule.outcomes[id].state == "computed":
                bar.update(self._sizes[id])
            elif id in self._sizes:
                bar.total -= self._sizes[id]
            elif id in writers and schedule.done(writers[id][0]):
                self._publish(writers[id][1])

        with bar:
            schedule.complete([job for job, _ in writers.values()], finished)
        whole = len(cut) == len(self.groups) and all(schedule.done(j) for j, _ in writers.values())
        if whole:
            self._note_unused_corrections()
            with self.writing("inbox"):
                self._note_former_names()
        return whole

    def _note_unused_corrections(self) -> None:
        unused = dict(enumerate(self._corrections))
        for used in self._used if unused else ():
            for number in read_json(self.schedule.path(used))["rules"]:
                unused.pop(number, None)
        if unused:
            self.summary.notes.append(unmatched(list(unused.values()), len(self._corrections)))

    def _note_former_names(self) -> None:
        """A result is named by its input's stem only while no other input has that stem."""
        names = {name for group in self.groups for name in group.names}
        for name in sorted({n for e in self._entries for n in (e.name, e.stem)} - names):
            if self.destination.under(result := name + ENDINGS[self.config.format]):
                where = printable(f"{self.destination}/{result}")
                self.summary.notes.append(
                    f"{where} is not current: inputs that share a name keep their own endings. "
                    "Delete it, or its rows may be counted twice."
                )

    def _wire(self, group: InboxGroup) -> None:
        counts, format = read_json(self.schedule.path(group.cut) / "cut.json"), self.config.format
        results = [name + ENDINGS[format] for name in group.names]
        self._corrections, shards, wanted = counts["corrections"], [], defaultdict(set)
        for number, shard in enumerate(counts["shards"]):
            job = self._job(
                resolve_shard,
                f"{group.label} shard {number}",
                documents=group.cut / f"{number}.documents",
                explain=format == "html",
            )
            self._sizes[job.id] = shard["documents"]
            self._used.append(job / "used.json")
            shards.append((group.cut / f"{number}.ids", job / "answers"))

        def write(label: str, shards: list[Any], empty: list[int]) -> Job:
            arguments = {"format": format, "shards": shards, "empty": empty}
            return self._job(write_resolved, f"{group.label} {label}", rows=True, **arguments)

        def publish(job: Job, names: dict[int, str]) -> None:
            # A job that reads no shard may be another group's too.
            _, files = self._writers.setdefault(job.id, (job, {}))
            for number, name in names.items():
                files[name] = job / str(number)
                wanted[results[number]].add(name)

        # A source of which nothing could be read keeps its last answers.
        tallies = list(enumerate(counts["sources"]))
        empty = [n for n, tally in tallies if not (tally["documents"] or tally["rejects"])]
        if self.config.partitioned:
            files, seen = self.schedule.entry(group.cut).files, Counter[str]()
            for number, shard in enumerate(counts["shards"]):
                # Named by its content, a part keeps its name when shards come or go before it.
                content = files[f"{number}.documents"] + files[f"{number}.ids"]
                part = f"part-{fingerprint([content, seen[content]])}.parquet"
                seen[content] += 1
                names = {n: f"{results[n]}/{part}" for n in shard["sources"]}
                publish(write(f"part {number}", [shards[number]], []), names)
            if empty:
                names = {n: f"{results[n]}/part-empty.parquet" for n in empty}
                publish(write("empty", [], empty), names)
        elif len(results) == 1 and len(shards) > 1 and self._by_lines:
            parts = [write(f"part {n}", [shard], []) / "0" for n, shard in enumerate(shards)]
            header = write("header", [], [0]) / "0"
            publish(
                join_parts.job(f"{group.label} rows", header=header, parts=parts), {0: results[0]}
            )
        else:
            read = {n: results[n] for n, tally in tallies if tally["documents"] or n in empty}
            publish(write("rows", shards, empty), read)
        with self.writing(group.label):
            for result, own in wanted.items():
                self._superseded[result] = [
                    n for n in self.destination.under(result) if n not in own
                ]
            for number, tally in tallies:
                self._rejects(group, number, tally)

    def _rejects(self, group: InboxGroup, number: int, tally: dict[str, Any]) -> None:
        name = f"rejects/{group.names[number]}.jsonl"
        self.summary.failures += tally["reasons"]
        if more := tally["rejects"] - len(tally["reasons"]):
            where = printable(f"{self.destination}/{name}")
            self.summary.failures.append(f"{more:,} more were left out. {where} lists them all.")
        if tally["rejects"]:
            self._put(name, group.cut / f"{number}.rejects")
        elif not self.schedule.dry_run:
            self.destination.remove(self.destination.under(name))

    def _publish(self, files: dict[str, Output]) -> None:
        with self.writing("inbox"):
            for name, output in files.items():
                result = name.partition("/")[0]
                # Old parts go before a new one comes, so that no reader sees a row twice.
                if self._superseded.get(result):
                    if self.schedule.dry_run:
                        self.summary.pending.append((f"publish inbox/{printable(result)}", ABSENT))
                    else:
                        self.destination.remove(self._superseded[result])
                    del self._superseded[result]
                self._put(name, output)

    def _put(self, name: str, output: Output) -> None:
        file = self.schedule.path(output), self.schedule.entry(output.job).digest(output.name)
        if self.destination.holds(name, *file):
            return
        if self.schedule.dry_run:
            self.summary.pending.append((f"publish inbox/{printable(name)}", ABSENT))
        else:
            self.destination.put(name, *file)
