"""Beginning and cancelling imports, and removing a site."""

import secrets
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext as _

from analytics.intake import saving, tasks, working
from analytics.intake.locks import imports_locked
from analytics.intake.models import LogImport, Stage, imports_folder
from analytics.logs.files import TOPOLOGY_FOLDER
from analytics.sessionizer.sources import display_name
from analytics.visits.models import Site
from analytics.visits.services import discard_build, site_locked
from core.errors import Conflict, Forbidden
from core.jobs import start_soon
from core.text import tidy


def upload(
    logs: Sequence[UploadedFile[bytes]], topology: Mapping[str, UploadedFile[bytes]], **fields: Any
) -> LogImport:
    """`topology` is by the name that each table is stored under. `fields` are the import's."""
    folder = _new_folder()
    files = {str(folder / f"upload-{n:03}"): log for n, log in enumerate(logs)}
    tables = {str(folder / TOPOLOGY_FOLDER / name): table for name, table in topology.items()}
    for path, given in (files | tables).items():
        Path(path).parent.mkdir(exist_ok=True)
        with Path(path).open("wb") as file:
            file.writelines(given.chunks())
    names = {path: tidy(log.name or "") for path, log in files.items()}
    job = LogImport.objects.create(files=names, folder_name=folder.name, **fields)
    start_soon(tasks.import_logs, job.pk)
    return job


def begin_in_place(paths: Sequence[str], topology: Sequence[Path] = (), **fields: Any) -> LogImport:
    """For files on this machine, which are left as they are. The caller does the work."""
    folder = _new_folder()
    for table in topology:
        (folder / TOPOLOGY_FOLDER).mkdir(exist_ok=True)
        shutil.copyfile(table, folder / TOPOLOGY_FOLDER / table.name)
    names = {path: display_name(path) for path in paths}
    return LogImport.objects.create(files=names, folder_name=folder.name, **fields)


def _new_folder() -> Path:
    folder = imports_folder() / secrets.token_hex(16)
    folder.mkdir(parents=True)
    return folder


def cancel(job: LogImport) -> None:
    this = LogImport.objects.filter(pk=job.pk)
    this.filter(stage=Stage.READING).update(stage=Stage.CANCELLED)
    if not this.filter(stage=Stage.CANCELLED).exists():
        raise Conflict(_("It is too late to cancel: this import has ended."))
    working.discard_files(job)


def remove_site(site: Site) -> None:
    """With its lines, visits, totals, topology and imports."""
    if site.is_own:
        raise Forbidden(_("This site's own traffic cannot be removed."))
    imports = LogImport.objects.filter(host=site.host)
    imports.filter(stage=Stage.READING).update(stage=Stage.CANCELLED)
    with imports_locked(site.host), site_locked(site):
        saving.finish_saving(site.host)
        discard_build(site)
        for job in imports:
            working.discard_files(job)
        imports.delete()
        # The folder first, or the builder would find it and make the site again.
        shutil.rmtree(site.logs, ignore_errors=True)
        days = site.days_folder
        site.delete()
        shutil.rmtree(days, ignore_errors=True)
