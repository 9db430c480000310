"""Starts, cancels and watches a site's build, and expires its raw data. It loads no Polars."""

import shutil
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from analytics.logs.files import (
    BACKGROUND_FOLDER,
    OWN_HOST,
    LogFile,
    hosts_with_logs,
    list_log_files,
)
from analytics.sessionizer.cli import ACTIVITY
from analytics.sessionizer.pipeline import Stage
from analytics.visits import ledger
from analytics.visits.models import FILTERED_FOLDER, Build, Site
from analytics.visits.plan import DAY, day_states, next_build_plan
from core.files import locked
from core.jobs import JobStatus

RETRY_AFTER = timedelta(minutes=30)
KEEP_REPLACED_DAYS = timedelta(minutes=30)  # A report may still be reading one.
KEEP_FILTERED_DAYS = timedelta(hours=12)


def all_sites() -> list[Site]:
    """The collector makes a new site's folder without a database, so its row is made here."""
    for host in (OWN_HOST, *hosts_with_logs()):
        Site.objects.get_or_create(host=host)
    return list(Site.objects.order_by("pk"))


def site_locked(site: Site, *, wait: bool = True) -> AbstractContextManager[bool]:
    """Keeps builds, expiry, removal and backups from using a site's files at the same time."""
    return locked(settings.ANALYTICS_FOLDER / "build-locks" / str(site.pk), wait=wait)


def start_build(site: Site) -> None:
    """Has a worker build the days that changed. A failed or cancelled build is tried again."""
    build = Build.objects.get_or_create(site=site)[0]
    ended = Build.objects.filter(site=site).exclude(status=JobStatus.WORKING)
    ended.update(status=JobStatus.WORKING, error="", attempts=0, heartbeat_at=None)
    build.start()


def start_build_if_due(site: Site) -> None:
    """A failed build waits for RETRY_AFTER, and a cancelled one for `start_build`."""
    unfinished = Build.objects.filter(site=site).exclude(status=JobStatus.DONE)
    long_ago = timezone.now() - RETRY_AFTER
    may_retry = unfinished.filter(status=JobStatus.FAILED, heartbeat_at__lte=long_ago)
    if may_retry.exists() or (not unfinished.exists() and next_build_plan(site)):
        start_build(site)


def cancel_build(site: Site) -> None:
    """Days that were published stay. The rest wait for the next `start_build`."""
    with site_locked(site):
        unfinished = Build.objects.filter(site=site).exclude(status=JobStatus.DONE)
        if unfinished.exists() or next_build_plan(site):
            error = _("It was stopped. Press “Update now” on the overview to continue.")
            cancelled = {"status": JobStatus.CANCELLED, "error": error}
            Build.objects.update_or_create(site=site, defaults=cancelled)[0].discard_work()


def discard_build(site: Site) -> None:
    """Forgets the site's build, whatever its state. Beat starts another if days are stale."""
    Build(site=site).discard_work()
    Build.objects.filter(site=site).update(status=JobStatus.DONE, error="")


@dataclass(frozen=True)
class BuildProgress:
    stage: str = ""
    done: int = 0
    total: int = 0
    failure: str = ""


def build_progress(site: Site) -> BuildProgress | None:
    """None when there is nothing to wait for."""
    builds = Build.objects.exclude(status=JobStatus.DONE).select_related("run_in_progress")
    build = builds.filter(site=site).first()
    if build and (run := build.run_in_progress):
        return BuildProgress(ACTIVITY[Stage(run.stage)], *ledger.stage_progress(run), run.error)
    if build and (build.error or build.heartbeat_at):
        return BuildProgress(ACTIVITY[Stage.PREPARE], failure=build.error)
    # A log that is still growing always has new lines, so nobody is asked to wait for those.
    plan = None if site.is_own else next_build_plan(site)
    is_awaited = plan and not any(file.is_growing for file in plan.files)
    return BuildProgress(_("Waiting for a worker")) if is_awaited else None


def expire_site_data(site: Site) -> None:
    """Deletes log files and single visits RAW_DAYS after they were written. Totals stay.

    Call it with the site locked. A day whose lines have not been counted yet waits.
    """
    files = list_log_files(site.logs)
    stale = {state.day for state in day_states(site, files) if state.is_stale}
    expired = [day for day in files if day not in stale and _are_old(files[day])]
    # The demo's lines go first, and their days are built again from the real lines alone.
    # Otherwise the totals would mix the two, and removing the demo could not separate them.
    if simulated := [file for day in expired for file in files[day] if file.is_simulated]:
        for file in simulated:
            (site.logs / file.name).unlink(missing_ok=True)
        expired = []
    for day in expired:
        # After a change of zone, a day with no file of its own may have its visits from this one.
        beside = [other for other in (day - DAY, day + DAY) if other not in files]
        site.days.filter(day__in=[day, *beside]).update(has_visits=False)
        for file in files[day]:
            (site.logs / file.name).unlink(missing_ok=True)
    for totals_only in site.days.filter(has_visits=False):
        for table in ("visits", "steps", "actions"):
            totals_only.file(table).unlink(missing_ok=True)
    background = site.logs / BACKGROUND_FOLDER
    for old_files in filter(_are_old, list_log_files(background).values()):
        for file in old_files:
            (background / file.name).unlink(missing_ok=True)
    _delete_replaced_days(site)
    for folder in site.days_folder.glob(f"*/{FILTERED_FOLDER}/*"):
        with suppress(FileNotFoundError):
            if folder.stat().st_mtime < time.time() - KEEP_FILTERED_DAYS.total_seconds():
                shutil.rmtree(folder, ignore_errors=True)


def _are_old(files: Iterable[LogFile]) -> bool:
    oldest = time.time() - timedelta(days=settings.RAW_DAYS).total_seconds()
    return all(file.written_ns < oldest * 1e9 for file in files)


def _delete_replaced_days(site: Site) -> None:
    """A folder is marked when it is first found unused, and deleted by a later call."""
    in_use = {day.folder for day in site.days.all()}
    for folder in set(site.days_folder.glob("*")) - in_use:
        mark = folder / "unused"
        if not mark.exists():
            mark.touch()
        elif mark.stat().st_mtime < time.time() - KEEP_REPLACED_DAYS.total_seconds():
            shutil.rmtree(folder, ignore_errors=True)
