"""A chord hangs if Redis loses a message or its count. The ledger shows what is missing."""

import logging
import shutil

from django.utils import timezone
from kombu.exceptions import OperationalError
from redis import RedisError

from analytics.runs import heartbeat, ledger
from analytics.runs.chords import send_unfinished
from analytics.runs.models import Run, work_folder

logger = logging.getLogger(__name__)

PATIENCE = 6 * heartbeat.INTERVAL
MAX_RESENDS = 10


def revive_stalled_runs() -> None:
    long_ago = timezone.now() - PATIENCE
    if ledger.running().filter(heard_at__gt=long_ago).exists():
        return  # The workers are busy, so a silent run may only be waiting its turn.
    for run in ledger.running().filter(sent_at__lte=long_ago):
        if run.resends >= MAX_RESENDS:
            ledger.fail(
                run,
                f"No worker finished the {run.stage} stage, though it was sent again "
                f"{run.resends} times. Are Redis and a Celery worker running?",
            )
        elif ledger.claim_resend(run):
            _resend(run)


def sweep_work_folder() -> None:
    """Remove what a crash, or a part that outlived its run, left behind."""
    # Listed before the runs are read, since a run's row is made before its folder.
    folders = list(work_folder().glob("*"))
    in_use = {run.workspace.root for run in ledger.running()}
    for folder in set(folders) - in_use:
        shutil.rmtree(folder, ignore_errors=True)


def _resend(run: Run) -> None:
    try:
        send_unfinished(run)
    except (OperationalError, RedisError) as error:
        logger.warning("Run %s could not be sent again: %s", run.pk, error)
