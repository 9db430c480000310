"""One attempt at an import, by a worker or by the command."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from analytics.intake import saving
from analytics.intake.locks import imports_locked
from analytics.intake.models import OPEN, LogImport, Stage, imports_folder
from analytics.logs.files import TOPOLOGY_FOLDER
from analytics.sessionizer.allocator import limit_polars_to_one_thread
from analytics.sessionizer.errors import SessionizerError
from core.files import locked

MAX_ATTEMPTS = 3
HISTORY = timedelta(days=365)
# A folder comes before its row, for as long as an upload takes to store.
ORPHAN_SECONDS = 3600


def work(pk: int, *, wait: bool = False, on_percent: Callable[[int], None] | None = None) -> None:
    """Does nothing if another process is at it, unless told to wait for that one."""
    job = LogImport.objects.filter(pk=pk, stage__in=OPEN).first()
    if job is None:
        return
    with locked(job.folder / "lock", wait=wait) as is_held:
        if not is_held:
            return
        reading = LogImport.objects.filter(pk=pk, stage=Stage.READING)
        if reading.filter(attempts__lt=MAX_ATTEMPTS).update(attempts=F("attempts") + 1):
            _attempt(job, on_percent or (lambda _: None))
        else:
            _fail(job, f"The work broke off {MAX_ATTEMPTS} times. The worker's log may say why.")
        for host in LogImport.objects.filter(pk=pk, stage=Stage.SAVING).values_list("host"):
            with imports_locked(*host):
                saving.finish_saving(*host)
        shutil.rmtree(job.folder, ignore_errors=True)


def _attempt(job: LogImport, on_percent: Callable[[int], None]) -> None:
    # Polars is first imported in the process that does the work: it does not survive a fork.
    limit_polars_to_one_thread()
    from analytics.intake import preparing

    try:
        preparing.prepare(job, on_percent)
    except preparing.Cancelled:
        pass
    except SessionizerError as error:
        _fail(job, str(error))
    except OSError as error:
        _fail(job, f"The import cannot be stored: {error.strerror or error}.")


def _fail(job: LogImport, why: str) -> None:
    for path in sorted(job.files, key=len, reverse=True):
        why = why.replace(path, job.files[path])
    why = why.replace(f"topology {job.folder / TOPOLOGY_FOLDER}", "topology")
    why = why.replace(f"{job.folder}/", "")
    LogImport.objects.filter(pk=job.pk, stage=Stage.READING).update(stage=Stage.FAILED, failure=why)


def discard_files(job: LogImport) -> None:
    """Of an import that has ended. Whoever is still at work on it does so on noticing."""
    with locked(job.folder / "lock", wait=False) as is_held:
        if is_held:
            shutil.rmtree(job.folder, ignore_errors=True)


def clear_leftovers() -> None:
    wanted = set(LogImport.objects.filter(stage__in=OPEN).values_list("folder_name", flat=True))
    for folder in imports_folder().glob("*"):
        with suppress(FileNotFoundError):
            if folder.name not in wanted and time.time() - folder.stat().st_mtime > ORPHAN_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
    LogImport.objects.exclude(stage__in=OPEN).filter(began_at__lt=timezone.now() - HISTORY).delete()
