"""Each stage is a chord: its parts, then one ordinary task that starts the next stage.

Messages carry a run's id, a stage and a number. Everything else is in SQL or the work folder.
A task that loses the database or Redis simply ends, and the watchdog sends it again.
"""

import logging
import socket

from celery import chord, current_app, shared_task
from django.conf import settings
from django.db import Error as DatabaseError
from django.dispatch import Signal

from analytics.runs import ledger
from analytics.runs.heartbeat import heartbeat
from analytics.runs.models import Run
from analytics.sessionizer import pipeline
from analytics.sessionizer.errors import SessionizerError

logger = logging.getLogger(__name__)

# Sent with `run`, perhaps twice, or not at all if the worker dies.
run_done = Signal()

# The heartbeat fails the run at the part's limit. This frees the process a little later.
_KILL_AFTER = int((settings.RUN_PART_LIMIT + settings.RUN_PATIENCE).total_seconds())


def send_unfinished(run: Run) -> None:
    """What cannot be sent now is left to the watchdog, like any other lost message."""
    run_id, stage = str(run.pk), str(run.stage)
    numbers = ledger.unfinished(run).order_by("number").values_list("number", flat=True)
    parts = [run_part.si(run_id, stage, number) for number in numbers]
    try:
        # With Redis away, a chord would spend 20 seconds reconnecting before it gave up.
        with current_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
        chord(parts, finish_stage.si(run_id, stage)).delay()
    except Exception as error:  # Kombu, redis-py and Celery each have their own for an outage.
        logger.warning("The %s stage of run %s could not be sent: %s", stage, run_id, error)


# A killed child's task is retried, by default only after three minutes.
@shared_task(time_limit=_KILL_AFTER, max_retries=ledger.MAX_ATTEMPTS - 1, default_retry_delay=0)
def run_part(run_id: str, stage: str, number: int) -> None:
    run = ledger.running().filter(pk=run_id, stage=stage).first()
    if run is None or not ledger.begin_part(run, number):
        return
    try:
        with heartbeat(run, number):
            _work(run, pipeline.Stage(stage), number)
    except SessionizerError as error:
        ledger.fail_part(run, number, run.folder.in_given_names(str(error)))
    except (SystemExit, KeyboardInterrupt):
        raise  # The worker is stopping, and another will do the part.
    except BaseException as error:  # A panic in Polars is not an Exception.
        logger.exception("Run %s failed in %s part %s", run_id, stage, number)
        ledger.fail_part(run, number, f"Part {number} of the {stage} stage raised {error!r}.")
    else:
        ledger.finish_part(run, number)


@shared_task(ignore_result=True, default_retry_delay=0)
def finish_stage(run_id: str, stage: str) -> None:
    run = ledger.running().filter(pk=run_id, stage=stage).first()
    if run is None:
        return
    try:
        advanced = ledger.advance(run)
    except DatabaseError:
        raise
    except Exception as error:
        cause = f"The worker on {socket.gethostname()} could not plan the stage after {stage}"
        ledger.fail_stage(run, f"{cause}: {error}.")
        return
    if advanced:
        run.refresh_from_db()
        send_unfinished(run)
    elif Run.objects.filter(pk=run_id, status=Run.Status.DONE).exists():
        run_done.send(Run, run=run)


def _work(run: Run, stage: pipeline.Stage, number: int) -> None:
    folder = run.folder
    if not folder.root.is_dir():
        raise SessionizerError(
            f"The worker on {socket.gethostname()} cannot see {folder.root}. "
            "Its BOOKHALL_WORK must be the work folder of the machine that starts runs."
        )
    pipeline.run_part(folder.options_here(), folder.workspace_for(stage), stage, number)
