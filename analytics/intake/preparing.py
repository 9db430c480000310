"""An import up to the moment it is saved. Whatever imports this loads Polars."""

import os
import shutil
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from analytics.intake import reading, saving
from analytics.intake.locks import imports_locked
from analytics.intake.models import LogImport, Stage
from analytics.intake.reasons import EXPIRED
from analytics.intake.sifting import Account
from analytics.intake.spill import Spill
from analytics.intake.staging import Staging
from analytics.logs.files import TOPOLOGY_FOLDER, log_folder
from analytics.sessionizer.options import UNKNOWN_SITE, Options
from analytics.visits.models import Day

_READING_PERCENT = 80


class Cancelled(Exception):
    pass


def prepare(job: LogImport, on_percent: Callable[[int], None]) -> None:
    """From the start, whatever an earlier attempt left. Raises Cancelled or SessionizerError."""
    work = saving.staged(job).parent
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    options, notices = reading.find_site(_options(job))
    options = replace(options, keep_query=_kept_query(job, options.site))
    _note(job, host=options.site, notices=notices, keep_query=options.keep_query)
    if (topology := job.folder / TOPOLOGY_FOLDER).is_dir():
        reading.check_topology(topology, options, work)

    spill, account = Spill(work / "spill", options), Account()

    def reach(percent: float) -> None:
        _note(job, percent=int(percent), lines=account.lines)
        on_percent(int(percent))

    extents = reading.read(options, spill, account, lambda share: reach(share * _READING_PERCENT))
    with imports_locked(options.site):
        saving.finish_saving(options.site)  # The ledger must hold all that is counted.
        only_totals = Day.objects.filter(site__host=options.site, has_visits=False)
        staging = Staging(
            saving.staged(job),
            log_folder(options.site),
            set(only_totals.values_list("day", flat=True)),
        )
        for done, utc_day in enumerate(sorted(spill.days)):
            reach(_READING_PERCENT + (99 - _READING_PERCENT) * done / len(spill.days))
            staging.add_day(spill, utc_day, extents)
        staging.finish()
        if topology.is_dir():
            shutil.copytree(topology, saving.staged(job) / TOPOLOGY_FOLDER)
        _write_through(saving.staged(job))
        _note(job, stage=Stage.SAVING, **_results(job, account, staging))
        saving.finish_saving(options.site)


def _options(job: LogImport) -> Options:
    return Options(
        logs=tuple(job.files),
        site=job.host or UNKNOWN_SITE,
        out="",
        log_format=job.log_format or None,
        trusted_proxies=tuple(job.trusted_proxies),
        exclude=tuple(job.exclude),
    )


def _kept_query(job: LogImport, host: str) -> tuple[str, ...]:
    """If none is named, as last time: a line that was stored without them is not read again."""
    earlier = LogImport.objects.filter(host=host, stage=Stage.DONE).order_by("pk").last()
    return tuple(job.keep_query or (earlier.keep_query if earlier else ()))


def _note(job: LogImport, **fields: object) -> None:
    if not LogImport.objects.filter(pk=job.pk, stage=Stage.READING).update(**fields):
        raise Cancelled


def _write_through(folder: Path) -> None:
    """So that a power cut cannot leave lines that are counted but empty."""
    for path in folder.rglob("*.*"):
        with path.open("rb") as file:
            os.fsync(file.fileno())


def _results(job: LogImport, account: Account, staging: Staging) -> dict[str, object]:
    return {
        "percent": 100,
        "lines": account.lines,
        "new": staging.new,
        "seen": staging.seen,
        "filtered": account.filtered + Counter({EXPIRED: staging.expired}),
        "rejected": account.rejected,
        "first_rejected": [(job.files[path], *rest) for path, *rest in account.first_rejected],
        "first_day": min(staging.days, default=None),
        "last_day": max(staging.days, default=None),
    }
