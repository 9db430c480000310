"""Moves a prepared import into its site's folder. Safe to repeat, so a death leaves no half."""

import shutil
from pathlib import Path

from analytics.intake.models import LogImport, Stage
from analytics.logs.files import TOPOLOGY_FOLDER, log_folder
from analytics.visits.models import Site


def staged(job: LogImport) -> Path:
    return job.folder / "work" / "staged"


def finish_saving(host: str) -> None:
    """Call it under `imports_locked`."""
    for job in LogImport.objects.filter(host=host, stage=Stage.SAVING):
        has_news = job.new > 0 or (job.folder / TOPOLOGY_FOLDER).is_dir()
        if has_news or log_folder(host).is_dir():
            _move_in(staged(job), log_folder(host))
        if has_news:
            Site.objects.get_or_create(host=host)
        LogImport.objects.filter(pk=job.pk).update(stage=Stage.DONE)


def _move_in(source: Path, logs: Path) -> None:
    logs.mkdir(parents=True, exist_ok=True)
    # Whole, since the old tables may be of the other kind.
    if (source / TOPOLOGY_FOLDER).is_dir():
        shutil.rmtree(logs / TOPOLOGY_FOLDER, ignore_errors=True)
        (source / TOPOLOGY_FOLDER).rename(logs / TOPOLOGY_FOLDER)
    for file in sorted(source.rglob("*.*")):
        target = logs / file.relative_to(source)
        target.parent.mkdir(exist_ok=True)
        file.replace(target)
