"""Publish the inbox's results and rejects, or in a dry run say which would be."""

from collections.abc import Iterable

from topolocate.schemas.summary import ABSENT, Summary
from topolocate.tasks.engine.destinations import destination_at
from topolocate.tasks.engine.schedule import Schedule
from topolocate.tasks.engine.step import Output
from topolocate.tasks.io.files import printable
from topolocate.tasks.resolve.inbox import SourceTally
from topolocate.tasks.workspace import Workspace


def _result_of(name: str) -> str:
    """A partitioned result is a folder of files."""
    return name.partition("/")[0]


class InboxResults:
    """Its methods need `results_lock`."""

    def __init__(self, workspace: Workspace, schedule: Schedule, summary: Summary) -> None:
        self.schedule, self.summary = schedule, summary
        self.destination = destination_at(
            workspace.config.inbox.results or workspace.results / "inbox",
            workspace.cache / "uploads",
        )
        self._superseded: dict[str, list[str]] = {}

    def expect(self, names: Iterable[str]) -> None:
        """These are all the files of their results. Any others go when the first of these comes."""
        names = set(names)
        for result in set(map(_result_of, names)):
            self._superseded[result] = [n for n in self.destination.under(result) if n not in names]

    def publish(self, files: dict[str, Output]) -> None:
        for name, output in files.items():
            # Old parts go before a new one comes, so that no reader sees a row twice.
            if self._superseded.get(result := _result_of(name)):
                if self.schedule.dry_run:
                    self._pending(result)
                else:
                    self.destination.remove(self._superseded[result])
                del self._superseded[result]
            self._put(name, output)

    def reject(self, source: str, tally: SourceTally, rejects: Output) -> None:
        name = f"rejects/{source}.jsonl"
        self.summary.failures += tally["reasons"]
        if more := tally["rejects"] - len(tally["reasons"]):
            where = self._address(name)
            self.summary.failures.append(f"{more:,} more were left out. {where} lists them all.")
        if tally["rejects"]:
            self._put(name, rejects)
        elif not self.schedule.dry_run:
            self.destination.remove(self.destination.under(name))

    def note_former(self, results: Iterable[str]) -> None:
        """A result is named by its input's stem only while no other input has that stem."""
        self.summary.notes += [
            f"{self._address(result)} is not current: inputs that share a name keep their own "
            "endings. Delete it, or its rows may be counted twice."
            for result in results
            if self.destination.under(result)
        ]

    def _address(self, name: str) -> str:
        return printable(f"{self.destination}/{name}")

    def _pending(self, name: str) -> None:
        self.summary.pending.append((f"publish inbox/{printable(name)}", ABSENT))

    def _put(self, name: str, output: Output) -> None:
        file = self.schedule.path(output), self.schedule.entry(output.job).digest(output.name)
        if self.destination.holds(name, *file):
            return
        if self.schedule.dry_run:
            self._pending(name)
        else:
            self.destination.put(name, *file)
