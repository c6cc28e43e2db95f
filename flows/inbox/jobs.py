"""The jobs that cut a group of inputs into shards, resolve each shard and write the results."""

from collections import Counter
from collections.abc import Iterator
from glob import escape
from pathlib import Path
from typing import Any

from topolocate.flows.gazetteer import keeps_own_index
from topolocate.flows.inbox.entries import InboxGroup
from topolocate.schemas.formats import ENDINGS
from topolocate.schemas.resolve import AnswerSettings
from topolocate.tasks.engine.step import Job, fingerprint
from topolocate.tasks.families.table import SHIPPED
from topolocate.tasks.network.encoders import find_encoder
from topolocate.tasks.resolve.corrections import default_file, files_of
from topolocate.tasks.resolve.inbox import (
    Cut,
    cut_shards,
    join_parts,
    resolve_shard,
    write_resolved,
)
from topolocate.tasks.workspace import Workspace

#: A job that writes results, and the name under which each source's file is published.
Writer = tuple[Job, dict[int, str]]


def _model_alone(source: str | Path | None) -> str | Path | None:
    """Of a result's folder, the model. A new report beside it must not redo every shard."""
    if isinstance(source, Path) and (source / "model" / "model.json").is_file():
        return source / "model"
    return source


def _with_sidecars(path: Path) -> list[Path]:
    """A shapefile, or MapInfo's, keeps its columns and its projection in other files."""
    parted = path.suffix.lower() in (".shp", ".tab", ".mif")
    beside = path.parent.glob(f"{escape(path.stem)}.*") if parted else ()
    return [path, *sorted(file for file in beside if file != path)]


class InboxJobs:
    def __init__(self, workspace: Workspace, gazetteer: Job | None) -> None:
        self.config = config = workspace.config.inbox
        root = workspace.root
        self.model = root / Path(config.model).expanduser() if config.model else SHIPPED
        given = root / config.corrections.expanduser() if config.corrections else None
        corrections = default_file(root, given)
        self._resources = {
            "model": _model_alone(self.model),
            "gazetteer": None if keeps_own_index(self.model, root) else gazetteer,
            "ner": _model_alone(config.ner and find_encoder(workspace.locate(config.ner))),
            "corrections": corrections,
            "additions": files_of(corrections)[1:],
        }
        self._areas = _with_sidecars(root / config.areas.expanduser()) if config.areas else []
        self._rows = AnswerSettings(**config.model_dump(include=set(AnswerSettings.model_fields)))
        # Counts are made of the same answers as toponyms' rows, so only the writer is told.
        plain = {"by": "toponym", "count": "toponym"} if config.counts else {}
        self._answers = self._rows.model_copy(update=plain)

    def result(self, name: str) -> str:
        return name + ENDINGS[self.config.format]

    def cut(self, group: InboxGroup) -> Job:
        return cut_shards.job(
            f"{group.label} cut",
            sources=[entry.source for entry in group.entries],
            characters=self.config.shard_characters,
            resources=self._resources,
            settings=self._answers,
        )

    def shard(self, group: InboxGroup, cut: Job, number: int) -> Job:
        return resolve_shard.job(
            f"{group.label} shard {number}",
            documents=cut / f"{number}.documents",
            explain=self.config.format == "html" and self.config.by == "toponym",
            resources=self._resources,
            settings=self._answers,
        )

    def writers(
        self, group: InboxGroup, cut: Job, made: Cut, digests: dict[str, str], shards: list[Job]
    ) -> Iterator[Writer]:
        """`made` is what the cut counted, and `digests` has the hash of each of its files."""
        config, results = self.config, [self.result(name) for name in group.names]
        inputs = [(cut / f"{n}.ids", shard / "answers") for n, shard in enumerate(shards)]

        def write(label: str, shards: list[Any], empty: list[int]) -> Job:
            return write_resolved.job(
                f"{group.label} {label}",
                shards=shards,
                empty=empty,
                format=config.format,
                areas=self._areas,
                resources=self._resources,
                settings=self._rows,
            )

        # A source of which nothing could be read keeps its last answers.
        tallies = list(enumerate(made["sources"]))
        empty = [n for n, tally in tallies if not (tally["documents"] or tally["rejects"])]
        # Whether a shard's rows are the same lines, whatever the other shards hold.
        by_lines = config.format in ("jsonl", "csv") and not (config.counts or "all" in config.keep)
        if config.partitioned:
            seen = Counter[str]()
            for number, shard in enumerate(made["shards"]):
                # Named by its content, a part keeps its name when shards come or go before it.
                content = digests[f"{number}.documents"] + digests[f"{number}.ids"]
                part = f"part-{fingerprint([content, seen[content]])}.parquet"
                seen[content] += 1
                names = {n: f"{results[n]}/{part}" for n in shard["sources"]}
                yield write(f"part {number}", [inputs[number]], []), names
            if empty:
                names = {n: f"{results[n]}/part-empty.parquet" for n in empty}
                yield write("empty", [], empty), names
        elif len(results) == 1 and len(shards) > 1 and by_lines:
            parts = [write(f"part {n}", [shard], []) / "0" for n, shard in enumerate(inputs)]
            header = write("header", [], [0]) / "0"
            yield join_parts.job(f"{group.label} rows", header=header, parts=parts), {0: results[0]}
        else:
            read = {n: results[n] for n, tally in tallies if tally["documents"] or n in empty}
            yield write("rows", inputs, empty), read
