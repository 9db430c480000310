"""Deletes log lines and single visits RAW_DAYS after they were written. Totals stay."""

import shutil
import time
from collections.abc import Iterable
from datetime import timedelta

from django.conf import settings

from analytics.daily import log_files, planning
from analytics.daily.log_files import LogFile
from analytics.traffic.folders import BACKGROUND_FOLDER
from analytics.traffic.models import Site

RAW_TABLES = ("visits", "steps", "actions")
# A report may still be reading a day that was replaced.
KEEP_UNUSED = timedelta(minutes=30)


def expire(site: Site) -> None:
    """Call it with the site locked. A day whose lines are not counted yet waits."""
    listing = log_files.list_files(site.logs)
    stale = {state.day for state in planning.states(site, listing) if state.is_stale}
    over = [day for day, files in listing.items() if day not in stale and _are_old(files)]
    # The demo's lines go first, and their days are built again from the real lines alone. Once
    # only totals were left, the two could not be told apart when the demo is removed.
    if simulated := [file for day in over for file in listing[day] if file.is_simulated]:
        for file in simulated:
            (site.logs / file.name).unlink(missing_ok=True)
        over = []
    for day in over:
        # After a change of zone, a day with no file of its own may have its visits from this one.
        beside = [d for d in (day - log_files.DAY, day + log_files.DAY) if d not in listing]
        site.days.filter(day__in=[day, *beside]).update(has_visits=False)
        for file in listing[day]:
            (site.logs / file.name).unlink(missing_ok=True)
    for totals in site.days.filter(has_visits=False):
        for table in RAW_TABLES:
            totals.file(table).unlink(missing_ok=True)
    background = site.logs / BACKGROUND_FOLDER
    for files in log_files.list_files(background).values():
        for file in files if _are_old(files) else ():
            (background / file.name).unlink(missing_ok=True)
    _sweep_replaced_days(site)


def _are_old(files: Iterable[LogFile]) -> bool:
    oldest = time.time() - timedelta(days=settings.RAW_DAYS).total_seconds()
    return all(file.written_ns < oldest * 1e9 for file in files)


def _sweep_replaced_days(site: Site) -> None:
    """A folder is marked when first found unused, and removed if found so again later."""
    in_use = {day.folder for day in site.days.all()}
    for folder in set(site.days_folder.glob("*")) - in_use:
        mark = folder / "unused"
        if not mark.exists():
            mark.touch()
        elif mark.stat().st_mtime < time.time() - KEEP_UNUSED.total_seconds():
            shutil.rmtree(folder, ignore_errors=True)
