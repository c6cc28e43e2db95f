"""What was dropped into a folder of a workspace, less the stray files. It need not exist."""

from pathlib import Path

from topolocate.tasks.io.files import files_in, is_stray


def entries_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if not is_stray(path))


def files_under(folder: Path) -> list[Path]:
    return list(files_in(folder)) if folder.is_dir() else []
