"""The site's own tasks: repairing Redis from SQL, and the weekly mail."""

import logging
import os
from importlib import import_module
from pathlib import Path

from billiard.pool import EX_RECYCLE
from celery import shared_task
from celery.signals import worker_process_init, worker_process_shutdown, worker_ready
from django.conf import settings

from accounts.sessions import repair_sessions
from core.cache.versions import EVERYTHING, expire
from core.cache.writes import expire_after_crash
from core.redis import repair as redis_repair
from core.redis.repair import RepairResult, repair_derived_keys

logger = logging.getLogger(__name__)


def repair_site(*, check_only: bool = False) -> list[RepairResult]:
    # A key is declared where it is used, and the URLs lead to every such module.
    import_module(settings.ROOT_URLCONF)
    results = [repair_sessions(check_only=check_only), *repair_derived_keys(check_only=check_only)]
    if not check_only:
        expire(EVERYTHING)
    return results


def _repair_and_log() -> None:
    for finding in repair_site():
        if finding.drifted:
            logger.warning("Repaired %d of the keys %s", len(finding.drifted), finding.pattern)


@shared_task(ignore_result=True)
def repair_keys() -> None:
    redis_repair.run_repair(_repair_and_log)


@shared_task(ignore_result=True)
def repair_if_needed() -> None:
    expire_after_crash()
    if redis_repair.needs_repair():
        repair_keys()


@shared_task(ignore_result=True)
def send_weekly_mail() -> None:
    from project import weekly  # It loads Polars; see `staff_page`.

    weekly.send_weekly_mail()


@worker_ready.connect
def request_repair_at_start(**_signal: object) -> None:
    """It may have been killed between a commit and its write to Redis."""
    redis_repair.repair_request.start()


@worker_process_shutdown.connect
def note_orderly_end(exitcode: int, **_signal: object) -> None:
    if exitcode == EX_RECYCLE:  # It has finished a task that took much memory.
        _retired_marker().touch()


@worker_process_init.connect
def request_repair_after_crash(**_signal: object) -> None:
    try:
        _retired_marker().unlink()
    except FileNotFoundError:
        request_repair_at_start()


def _retired_marker() -> Path:
    return settings.HOME.run / f"retired-{os.getppid()}"
