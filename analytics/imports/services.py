"""Starting, cancelling, running and saving an import, and removing a site. It loads no Polars."""

import secrets
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext as _

from analytics.imports.models import LogImport, imports_folder
from analytics.logs.files import TOPOLOGY_FOLDER, log_folder
from analytics.sessionizer.allocator import limit_polars_to_one_thread
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.sources import display_name
from analytics.visits.models import Site
from analytics.visits.services import discard_build, site_locked, start_build
from core.db import atomic_write
from core.errors import Conflict, Forbidden, Refusal
from core.files import locked
from core.jobs import JobStatus
from core.text import digest, tidy


def start_log_import(
    logs: Sequence[UploadedFile[bytes]], topology: Mapping[str, UploadedFile[bytes]], **fields: Any
) -> LogImport:
    """Stores an upload for a worker. `topology` has each table by its file name."""
    folder = _new_folder()
    files = {str(folder / f"upload-{n:03}"): log for n, log in enumerate(logs)}
    tables = {str(folder / TOPOLOGY_FOLDER / name): table for name, table in topology.items()}
    for path, given in (files | tables).items():
        Path(path).parent.mkdir(exist_ok=True)
        with Path(path).open("wb") as file:
            file.writelines(given.chunks())
    names = {path: tidy(log.name or "") for path, log in files.items()}
    job = LogImport.objects.create(files=names, folder_name=folder.name, total=100, **fields)
    job.start()
    return job


def create_local_import(
    paths: Sequence[str], topology: Sequence[Path] = (), **fields: Any
) -> LogImport:
    """For files on this machine, which are left as they are. The caller runs the job."""
    folder = _new_folder()
    for table in topology:
        (folder / TOPOLOGY_FOLDER).mkdir(exist_ok=True)
        shutil.copyfile(table, folder / TOPOLOGY_FOLDER / table.name)
    names = {path: display_name(path) for path in paths}
    return LogImport.objects.create(files=names, folder_name=folder.name, total=100, **fields)


def _new_folder() -> Path:
    folder = imports_folder() / secrets.token_hex(16)
    folder.mkdir(parents=True)
    return folder


@atomic_write
def start_undoing(job: LogImport) -> LogImport:
    """A line that a later import held too goes as well, since it was stored only once."""
    if not LogImport.objects.select_for_update().get(pk=job.pk).can_be_undone:
        raise Conflict(_("This import is undone already, added nothing, or replaced lines."))
    undoing = LogImport.objects.create(
        files={}, folder_name=_new_folder().name, total=100, host=job.host, undoes=job
    )
    undoing.start()
    return undoing


def cancel_import(job: LogImport) -> None:
    if not job.cancel():
        raise Conflict(_("It is too late to cancel: this import has ended."))


def remove_site(site: Site) -> None:
    """Deletes it with its lines, visits, totals, topology and imports."""
    if site.is_own:
        raise Forbidden(_("This site's own traffic cannot be removed."))
    imports = LogImport.objects.filter(host=site.host)
    for job in imports.filter(status=JobStatus.WORKING):
        job.cancel()
    with imports_locked(site.host), site_locked(site):
        finish_saving(site.host)
        discard_build(site)
        for job in imports:
            job.delete_files()
        imports.delete()
        # The folder first, or the builder would find it and make the site again.
        shutil.rmtree(site.logs, ignore_errors=True)
        days = site.days_folder
        site.delete()
        shutil.rmtree(days, ignore_errors=True)


def imports_locked(host: str) -> AbstractContextManager[bool]:
    """Held to change a site's imported files. It outlasts the site's own folder."""
    return locked(settings.ANALYTICS_FOLDER / "import-locks" / digest(host))


def run_import(
    job: LogImport,
    *,
    on_percent: Callable[[int], object] = lambda percent: None,
    starts_build: bool = True,
) -> None:
    """The job's runner. Each attempt reads from the start, unless only the saving is left."""
    if job.is_saving:
        with imports_locked(job.host):
            finish_saving(job.host)
    else:
        try:
            _read_and_save(job, on_percent)
        except SessionizerError as error:
            raise Refusal(_without_server_paths(str(error), job)) from error
        except OSError as error:
            raise Refusal(f"The import cannot be stored: {error.strerror or error}.") from error
        finally:
            # If it was cancelled meanwhile, this attempt may have written files since.
            if not LogImport.objects.filter(pk=job.pk, status=JobStatus.WORKING).exists():
                job.delete_files()
    if starts_build and (site := Site.objects.filter(host=job.host).first()):
        start_build(site)  # Even with no new line: an earlier build may have been stopped.


def _read_and_save(job: LogImport, on_percent: Callable[[int], object]) -> None:
    # Polars is loaded only here, in the worker's child: a process that has used it cannot fork.
    limit_polars_to_one_thread()
    from analytics.imports.importer import Importer, stage_undoing

    if job.undoes_id:
        stage: Callable[[], dict[str, object]] = partial(stage_undoing, job, job.undoes_id)
    else:
        (importer := Importer(job, on_percent)).read()
        stage = importer.stage
    with imports_locked(job.host):
        finish_saving(job.host)  # The lines of an interrupted import must count as seen.
        job.report(is_saving=True, **stage())
        finish_saving(job.host)


def _without_server_paths(message: str, job: LogImport) -> str:
    for path in sorted(job.files, key=len, reverse=True):
        message = message.replace(path, job.files[path])
    message = message.replace(f"topology {job.folder / TOPOLOGY_FOLDER}", "topology")
    return message.replace(f"{job.folder}/", "")


def finish_saving(host: str) -> None:
    """Moves the staged files of the site's imports in. Call it under `imports_locked`.

    It is safe to repeat, so an import whose worker died halfway is completed by the next caller.
    """
    for job in LogImport.objects.filter(host=host, status=JobStatus.WORKING, is_saving=True):
        has_changes = job.new > 0 or (job.folder / TOPOLOGY_FOLDER).is_dir()
        if has_changes or log_folder(host).is_dir():
            _move_in(job.staged_folder, log_folder(host))
        if has_changes:
            Site.objects.get_or_create(host=host)
        LogImport.objects.filter(pk=job.pk).update(status=JobStatus.DONE, is_saving=False)
        job.delete_files()


def _move_in(source: Path, logs: Path) -> None:
    logs.mkdir(parents=True, exist_ok=True)
    # The whole folder is replaced, since the old tables may be in the other format.
    if (source / TOPOLOGY_FOLDER).is_dir():
        shutil.rmtree(logs / TOPOLOGY_FOLDER, ignore_errors=True)
        (source / TOPOLOGY_FOLDER).rename(logs / TOPOLOGY_FOLDER)
    for file in sorted(source.rglob("*.*")):
        target = logs / file.relative_to(source)
        target.parent.mkdir(exist_ok=True)
        file.replace(target)
