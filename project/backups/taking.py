"""Writes a site, running or not, to one archive."""

from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db import connection
from rich.progress import Progress

from core.errors import Refusal
from core.files import replacing
from core.progress import progress_bar
from project.backups.archive import Writer
from project.backups.holding import FOLDERS, Hold
from project.backups.snapshot import Snapshot
from project.home import Home

TABLES, SECRET_KEY, ENV_FILE = "tables", "secret-key", "env-from-backup"


class Contents(NamedTuple):
    rows: int
    files: int

    def __str__(self) -> str:
        return f"{self.rows:,} rows and {self.files:,} {'file' if self.files == 1 else 'files'}"


def folder_of(file: Path) -> Path | None:
    """None for a pipe."""
    return None if file.exists() and not file.is_file() else file.resolve().parent


def back_up(home: Home, file: Path) -> Contents:
    _refuse_own_place(home, file)
    hold = Hold(home)
    try:
        with ExitStack() as stack:
            output = stack.enter_context(replacing(file, mode=0o600))
            progress = stack.enter_context(progress_bar())
            stack.enter_context(hold.for_one_backup())
            with hold.beginning():
                snapshot = stack.enter_context(closing(Snapshot(connection.settings_dict)))
            archive = Writer(output, snapshot.manifest(), folder_of(file))
            rows = _add_rows(archive, snapshot, progress)
            snapshot.close()  # While it is open, the database keeps every row's old versions.
            files = _add_files(archive, progress.track(hold.files(), description="Copying files"))
            archive.add_bytes(SECRET_KEY, settings.SECRET_KEY.encode())
            _add_files(archive, [(ENV_FILE, home.path / ".env")])
            archive.finish()
    except OSError as error:
        place = Path(error.filename or file).resolve()
        is_ours = file.resolve().parent not in (place, place.parent)
        cause = f"{error.filename}: {error.strerror}" if is_ours else error.strerror
        raise Refusal(f"Cannot write {file}: {cause}.") from error
    return Contents(rows, files)


def _refuse_own_place(home: Home, file: Path) -> None:
    own = [home.shared / name for name in (*FOLDERS, SECRET_KEY)]
    own += [home.path / name for name in (connection.settings_dict["NAME"], "mysql", ".env")]
    if any(file.resolve().is_relative_to(place.resolve()) for place in own):
        raise Refusal(f"{file} is among the site's own data. Name a file somewhere else.")


def _add_rows(archive: Writer, snapshot: Snapshot, progress: Progress) -> int:
    task = progress.add_task("Copying rows", total=None if progress.disable else snapshot.count())
    count = 0
    with closing(snapshot.parts()) as parts:
        for number, (table, lines) in enumerate(parts):
            archive.add_bytes(f"{TABLES}/{table}/{number:06}.jsonl", lines)
            count += lines.count(b"\n")
            progress.update(task, completed=count)
    return count


def _add_files(archive: Writer, files: Iterable[tuple[str, Path]]) -> int:
    count = 0
    for name, path in files:
        with suppress(FileNotFoundError), path.open("rb") as file:
            archive.add_file(name, file)
            count += 1
    return count
