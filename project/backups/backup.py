"""Writes a site, running or not, to one archive."""

import os
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db import connection
from django.utils import timezone
from rich.progress import Progress

from core.errors import Refusal
from core.files import replacing
from core.progress import progress_bar
from project.backups.archive import Writer
from project.backups.database import Snapshot
from project.backups.files import FOLDERS, FileSnapshot
from project.home import Home

TABLES, SECRET_KEY, ENV_FILE = "tables", "secret-key", "env-from-backup"


class Contents(NamedTuple):
    rows: int
    files: int

    def __str__(self) -> str:
        return f"{self.rows:,} rows and {self.files:,} {'file' if self.files == 1 else 'files'}"


def _folder_of(file: Path) -> Path | None:
    """None for a pipe."""
    return None if file.exists() and not file.is_file() else file.resolve().parent


def back_up(home: Home, file: Path) -> Contents:
    _refuse_site_folder(home, file)
    kept_files = FileSnapshot(home)
    try:
        with ExitStack() as stack:
            output = stack.enter_context(replacing(file, mode=0o600))
            progress = stack.enter_context(progress_bar())
            stack.enter_context(kept_files.for_one_backup())
            with kept_files.starting():
                snapshot = stack.enter_context(closing(Snapshot(connection.settings_dict)))
            archive = Writer(output, snapshot.manifest(), _folder_of(file))
            rows = _add_rows(archive, snapshot, progress)
            snapshot.close()  # While it is open, the database keeps every row's old versions.
            files = _add_files(
                archive, progress.track(kept_files.files(), description="Copying files")
            )
            archive.add_bytes(SECRET_KEY, settings.SECRET_KEY.encode())
            _add_files(archive, [(ENV_FILE, home.path / ".env")])
            archive.finish()
    except OSError as error:
        place = Path(error.filename or file).resolve()
        is_ours = file.resolve().parent not in (place, place.parent)
        cause = f"{error.filename}: {error.strerror}" if is_ours else error.strerror
        raise Refusal(f"Cannot write {file}: {cause}.") from error
    return Contents(rows, files)


def _refuse_site_folder(home: Home, file: Path) -> None:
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


# Two nights, and time for the second to finish.
OVERDUE_AFTER = timedelta(hours=50)


def last_backup_file() -> Path:
    """Its time is that of the last backup, so that a nightly one cannot stop unnoticed."""
    return Path(settings.HOME.shared) / "backups" / "last-backup"


def record_backup(at: datetime) -> None:
    last_backup_file().parent.mkdir(exist_ok=True)
    last_backup_file().touch()
    os.utime(last_backup_file(), (at.timestamp(),) * 2)


def last_backup_at() -> datetime | None:
    return (
        datetime.fromtimestamp(last_backup_file().stat().st_mtime, UTC)
        if last_backup_file().exists()
        else None
    )


def is_overdue(at: datetime) -> bool:
    return timezone.now() - at > OVERDUE_AFTER
