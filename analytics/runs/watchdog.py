"""A chord hangs if Redis loses a message or its count. The ledger shows what is missing."""

import shutil
import time
from contextlib import suppress
from datetime import timedelta

from celery import current_app
from django.conf import settings
from django.db.models import Q

from analytics.runs import ledger
from analytics.runs.chords import send_unfinished
from analytics.runs.clock import DatabaseNow
from analytics.runs.models import Run, work_folder

MAX_RESENDS = 10
MAX_RESENDS_TO_NOBODY = 3
# While workers are busy, a silent run is probably only waiting its turn.
PATIENCE_WHEN_BUSY = 10
KEEP_UNCLAIMED = timedelta(days=1)


def revive_stalled_runs() -> None:
    patience = settings.RUN_PATIENCE
    busy = ledger.running().filter(heard_at__gt=DatabaseNow() - patience).exists()
    long_ago = DatabaseNow() - patience * (PATIENCE_WHEN_BUSY if busy else 1)
    silent = Q(heard_at=None) | Q(heard_at__lte=long_ago)
    for run in ledger.running().filter(silent, sent_at__lte=long_ago):
        cause = _reason_to_give_up(run)
        if cause and not ledger.exhausted(run).exists() and _workers_have_other_work():
            ledger.claim_resend(run, counted=False)  # It waits its turn, so nothing is sent.
        elif cause:
            ledger.fail_stage(run, cause)
        elif ledger.claim_resend(run, counted=not busy):
            send_unfinished(run)


def sweep_work_folder() -> None:
    """Remove what a crash left behind, and results that nobody came for.

    A young folder with no run is spared: input is copied in before the run is recorded.
    """
    # Listed before the runs are read, so that a run which starts meanwhile is not judged.
    folders = {folder.name: folder for folder in work_folder().glob("*")}
    in_use = {str(pk) for pk in ledger.running().values_list("pk", flat=True)}
    recent = Run.objects.filter(ended_at__gt=DatabaseNow() - KEEP_UNCLAIMED)
    ended = {str(pk): status for pk, status in recent.values_list("pk", "status")}
    for name, folder in folders.items():
        if name in in_use or ended.get(name) == Run.Status.DONE:
            continue
        with suppress(FileNotFoundError):
            age = timedelta(seconds=time.time() - folder.stat().st_mtime)
            if name in ended or age > KEEP_UNCLAIMED:
                shutil.rmtree(folder, ignore_errors=True)


def _workers_have_other_work() -> bool:
    """Such as an import of books, on the queue that runs use."""
    try:
        with current_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            active = current_app.control.inspect(connection=broker).active() or {}
    except Exception:  # Kombu, redis-py and Celery each have their own for an outage.
        return False
    return any(
        task["delivery_info"]["routing_key"] == current_app.conf.task_default_queue
        and not task["name"].startswith("analytics.runs.")
        for tasks in active.values()
        for task in tasks
    )


def _reason_to_give_up(run: Run) -> str | None:
    if part := ledger.exhausted(run).order_by("number").first():
        return (
            f"Part {part.number} of the {run.stage} stage lost its worker {part.attempts} times. "
            "Is memory running out?"
        )
    if run.heard_at is None and run.resends >= MAX_RESENDS_TO_NOBODY:
        return (
            "No worker took up the run. Are Redis and a Celery worker running, "
            "and has the worker the same REDIS_URL and DATABASE_URL?"
        )
    if run.resends >= MAX_RESENDS:
        return (
            f"No worker finished the {run.stage} stage, though it was sent again "
            f"{run.resends} times. Are Redis and a Celery worker running?"
        )
    return None
