"""What the inbox holds, in groups that share their jobs."""

import os
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from topolocate.tasks.io.fields import listed
from topolocate.tasks.io.files import printable, skipped_in, stem
from topolocate.tasks.io.folders import entries_in
from topolocate.tasks.io.remote import Remote, remote_entries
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


@dataclass(frozen=True)
class InboxGroup:
    entries: list[InboxEntry]
    names: list[str]  # of each entry's results, with no ending

    @property
    def label(self) -> str:
        first, *others = self.entries
        return f"inbox/{printable(first.name)}" + f" and {len(others)} more" * bool(others)


def _entries(
    workspace: Workspace, arriving: frozenset[Path], skipped: list[str]
) -> Iterator[InboxEntry]:
    if url := workspace.config.inbox.source:
        for name, remote in remote_entries(url, skipped).items():
            size = remote["files"][name][0] if list(remote["files"]) == [name] else None
            yield InboxEntry(name, name if size is None else stem(Path("/", name)), remote, size)
    else:
        skipped += [path.name for path in skipped_in(workspace.root / "inbox")]
        for path in entries_in(workspace.root / "inbox"):
            plain = path not in arriving and path.is_file() and os.access(path, os.R_OK)
            yield InboxEntry(path.name, stem(path), path, path.stat().st_size if plain else None)


def _grouped(entries: list[InboxEntry], small: int) -> Iterator[list[InboxEntry]]:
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


def groups_in(
    workspace: Workspace, arriving: frozenset[Path], notes: list[str]
) -> list[InboxGroup]:
    """`notes` gains one that names the files which are passed over."""
    skipped: list[str] = []
    config, entries = workspace.config.inbox, list(_entries(workspace, arriving, skipped))
    if skipped:
        notes.append(
            f"{config.source or 'inbox'}: skipped, as hidden files, READMEs, backups or unfinished "
            f"downloads: {printable(listed(skipped))}. To read one, rename it."
        )
    # "scan.pdf.txt" and "scan.pdf" may not both give "scan.pdf.jsonl".
    stems, taken = Counter(entry.stem for entry in entries), {entry.name for entry in entries}
    return [
        InboxGroup(
            group, [e.name if stems[e.stem] > 1 or e.stem in taken else e.stem for e in group]
        )
        # A context does not reach from one file to another.
        for group in _grouped(entries, 0 if config.context else config.shard_characters)
    ]
