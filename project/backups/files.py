"""Keeps the files that a backup needs until they are copied, while the site keeps running.

A cover or book that is deleted during the backup gets a hard link in `backups/held` first. The
analytics files change in groups, so all are linked at the start, under their writers' locks.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.core.files.storage import FileSystemStorage

from core.files import locked
from project.home import Home

STORAGE_FOLDERS, ANALYTICS = ("media", "files"), "analytics"
FOLDERS = (*STORAGE_FOLDERS, ANALYTICS)
# Whoever needs both locks takes them in this order.
ANALYTICS_LOCKS = ("import-locks", "build-locks")


class FileSnapshot:
    def __init__(self, home: Home) -> None:
        self._shared, root = home.shared, home.shared / "backups"
        self._kept = root / "held"
        self._backup_lock, self._deleting_lock = root / "backup.lock", root / "deleting.lock"

    @contextmanager
    def for_one_backup(self) -> Iterator[None]:
        with locked(self._backup_lock):
            try:
                yield
            finally:
                with locked(self._deleting_lock):
                    shutil.rmtree(self._kept, ignore_errors=True)

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Open the database's snapshot inside this. It holds locks, so do nothing else."""
        analytics = self._shared / ANALYTICS
        with ExitStack() as locks:
            for kind in ANALYTICS_LOCKS:
                for lock in sorted(analytics.glob(f"{kind}/*")):
                    locks.enter_context(locked(lock))
            with locked(self._deleting_lock):
                shutil.rmtree(self._kept, ignore_errors=True)  # Of a backup that was killed.
                self._kept.mkdir(mode=0o700)
                yield
            for name in files_in(self._shared, ANALYTICS):
                self._keep_link(name)

    def files(self) -> Iterator[tuple[str, Path]]:
        """Some may be gone by the time they are opened. Of two with one name, the later counts."""
        for folder in STORAGE_FOLDERS:
            yield from ((name, self._shared / name) for name in files_in(self._shared, folder))
        with locked(self._deleting_lock):
            deleted = [name for folder in STORAGE_FOLDERS for name in files_in(self._kept, folder)]
        yield from ((name, self._kept / name) for name in deleted)
        yield from ((name, self._kept / name) for name in files_in(self._kept, ANALYTICS))

    @contextmanager
    def deleting(self, file: Path) -> Iterator[None]:
        with locked(self._deleting_lock):
            if self._kept.is_dir() and file.is_relative_to(self._shared):
                with locked(self._backup_lock, wait=False) as backup_was_killed:
                    if backup_was_killed:
                        shutil.rmtree(self._kept, ignore_errors=True)
                    else:
                        self._keep_link(str(file.relative_to(self._shared)))
            yield

    def _keep_link(self, name: str) -> None:
        file, link = self._shared / name, self._kept / name
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            try:
                os.link(file, link)
            except FileExistsError:  # The name was used again, after the snapshot.
                pass
            except OSError:  # Another disk, or one without links.
                shutil.copy2(file, link)


class BackupAwareStorage(FileSystemStorage):
    def delete(self, name: str) -> None:
        with FileSnapshot(settings.HOME).deleting(Path(self.path(name))):
            super().delete(name)


def files_in(root: Path, folder: str) -> Iterator[str]:
    """The paths from `root` of the files worth keeping."""
    for parent, folders, files in os.walk(root / folder, onerror=_unless_gone, followlinks=True):
        folders.sort()  # An import's files move from imports/ to logs/, so look in that order.
        within = Path(parent).relative_to(root)
        yield from (f"{within}/{file}" for file in files if not _is_temporary(*within.parts, file))


def _unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


def _is_temporary(*parts: str) -> bool:
    match parts:
        case ["analytics", "imports", _, "work", kind, *_]:
            return kind != "staged"
        case ["analytics", "days", _, _, "filtered", *_]:
            return True
        case ["analytics", first, *_]:
            return first in ANALYTICS_LOCKS or parts[-1].endswith(".lock")
    return False
