"""Runs the sessionizer on Celery, and keeps the run going when a worker or Redis fails.

Each stage is a chord: its parts, then one ordinary task that starts the next stage. A message
carries a run's id, a stage and a number; everything else is in SQL or the work folder. A chord
hangs if Redis loses a message or its count, so the `ledger` in SQL records which parts are done.
Workers send heartbeats, and when a run has had none for the lease timeout, the watchdog sends its
unfinished parts again. Any part can be repeated, even twice at once.
"""

import logging
import shutil
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from celery import chord, current_app, shared_task
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import InterfaceError, OperationalError, connection
from django.db.models import Q

from analytics.sessionizer import pipeline
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import Options
from analytics.sessionizer.pipeline import OnProgress, Stage
from analytics.sessionizer.workspace import Summary, make_output_folder, read_summary
from analytics.visits import ledger
from analytics.visits.ledger import DatabaseNow
from analytics.visits.models import Build, Run
from analytics.visits.run_folder import runs_folder

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.2
HEARTBEATS_PER_TIMEOUT = 6
MAX_RESENDS = 10
MAX_RESENDS_TO_NOBODY = 3
# While workers are busy, a silent run is probably only queued, so it gets this many timeouts.
TIMEOUTS_WHEN_BUSY = 10
KEEP_UNCOLLECTED = timedelta(days=1)
# The heartbeat thread fails the run at the part's limit. Celery kills the process a little later.
_KILL_AFTER = int((settings.RUN_PART_LIMIT + settings.RUN_LEASE_TIMEOUT).total_seconds())

# Starting a run, and waiting for it


def start_run(options: Options) -> Run:
    """Call this outside a transaction: the workers must be able to see the run."""
    make_output_folder(options)
    run = Run(options=options.to_json(), stage=Stage.PREPARE)
    try:
        run.folder.fill()
        ledger.open_run(run)
    except BaseException as error:
        run.folder.remove()
        if isinstance(error, OSError):
            raise SessionizerError(f"Cannot put the input in the work folder: {error}.") from error
        raise
    run.refresh_from_db()
    send_unfinished(run)
    return run


def wait_for_run(run: Run, on_progress: OnProgress = lambda *_: None) -> Summary:
    """Brings a finished run's files to its output folder. A failed run raises its error."""
    longest_outage = (settings.RUN_LEASE_TIMEOUT * MAX_RESENDS).total_seconds()
    down_since = None
    while True:
        try:
            run.refresh_from_db()
            if run.status != Run.Status.RUNNING:
                break
            on_progress(Stage(run.stage), *ledger.stage_progress(run))
            revive_stalled_runs()  # Beat may not be running.
            down_since = None
        except (OperationalError, InterfaceError) as error:
            connection.close()
            down_since = down_since or time.monotonic()
            if time.monotonic() - down_since > longest_outage:
                raise SessionizerError(
                    f"The database has been away for {longest_outage:,.0f} seconds: {error}."
                ) from error
        time.sleep(POLL_SECONDS)
    if run.status == Run.Status.FAILED:
        raise SessionizerError(run.error)
    try:
        run.folder.collect()
    except OSError as error:
        message = f"Cannot bring the result to {run.options['out']}: {error}."
        ledger.fail_to_collect(run, message)
        raise SessionizerError(message) from error
    run.folder.remove()
    return read_summary(run.options["out"])


def send_unfinished(run: Run) -> None:
    """What cannot be sent now is left to the watchdog, like any other lost message."""
    run_id, stage = str(run.pk), str(run.stage)
    numbers = ledger.unfinished(run).order_by("number").values_list("number", flat=True)
    parts = [run_part.si(run_id, stage, number) for number in numbers]
    try:
        # With Redis down, a chord would spend 20 seconds reconnecting before it gave up.
        with current_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
        chord(parts, finish_stage.si(run_id, stage)).delay()
    except Exception as error:  # Kombu, redis-py and Celery each raise their own in an outage.
        logger.warning("The %s stage of run %s could not be sent: %s", stage, run_id, error)


# On the workers. A task that loses the database or Redis simply ends, and is sent again.


# When its process is killed, Celery retries a task; by default only after three minutes.
@shared_task(time_limit=_KILL_AFTER, max_retries=ledger.MAX_ATTEMPTS - 1, default_retry_delay=0)
def run_part(run_id: str, stage: str, number: int) -> None:
    run = ledger.running().filter(pk=run_id, stage=stage).first()
    if run is None or not ledger.begin_part(run, number):
        return
    try:
        folder, current = run.folder, Stage(stage)
        with sending_heartbeats(run, number):
            if not folder.root.is_dir():
                raise SessionizerError(
                    f"The worker on {socket.gethostname()} cannot see {folder.root}. "
                    "Its BOOKHALL_WORK must be the work folder of the machine that starts runs."
                )
            pipeline.run_part(folder.options_here(), folder.workspace_for(current), current, number)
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
        message = f"The worker on {socket.gethostname()} could not plan the stage after {stage}"
        ledger.fail_stage(run, f"{message}: {error}.")
        return
    if advanced:
        run.refresh_from_db()
        send_unfinished(run)
        return
    # If a build waits for this run, it goes on now. Otherwise the sweep of jobs would start it.
    for build in Build.objects.filter(run_in_progress=run, run_in_progress__status=Run.Status.DONE):
        build.start()


@contextmanager
def sending_heartbeats(run: Run, number: int) -> Iterator[None]:
    """Lets the watchdog tell a long part, such as a large archive, from a lost one.

    A stuck part would send heartbeats for ever, so at RUN_PART_LIMIT this fails the run instead.
    """
    finished = threading.Event()
    limit = settings.RUN_PART_LIMIT.total_seconds()
    deadline = time.monotonic() + limit
    interval = settings.RUN_LEASE_TIMEOUT.total_seconds() / HEARTBEATS_PER_TIMEOUT
    overdue = (
        f"Part {number} of the {run.stage} stage took more than {limit:,.0f} seconds. "
        "If it was not stuck, raise BOOKHALL_RUN_PART_LIMIT."
    )

    def send() -> None:
        while not finished.wait(interval):
            try:
                if time.monotonic() > deadline:
                    ledger.fail_part(run, number, overdue)
                    return
                ledger.record_heartbeat(run)
            except DatabaseError as error:
                logger.warning("Run %s missed a heartbeat: %s", run.pk, error)
            finally:
                connection.close()

    thread = threading.Thread(target=send, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


# The watchdog


def revive_stalled_runs() -> None:
    timeout = settings.RUN_LEASE_TIMEOUT
    is_busy = ledger.running().filter(heartbeat_at__gt=DatabaseNow() - timeout).exists()
    long_ago = DatabaseNow() - timeout * (TIMEOUTS_WHEN_BUSY if is_busy else 1)
    is_silent = Q(heartbeat_at=None) | Q(heartbeat_at__lte=long_ago)
    for run in ledger.running().filter(is_silent, sent_at__lte=long_ago):
        reason = _reason_to_give_up(run)
        if reason and not ledger.exhausted(run).exists() and _workers_have_other_work():
            ledger.claim_resend(run, counted=False)  # It is only queued, so nothing is sent.
        elif reason:
            ledger.fail_stage(run, reason)
        elif ledger.claim_resend(run, counted=not is_busy):
            send_unfinished(run)


def _reason_to_give_up(run: Run) -> str | None:
    if part := ledger.exhausted(run).order_by("number").first():
        return (
            f"Part {part.number} of the {run.stage} stage lost its worker {part.attempts} times. "
            "Is memory running out?"
        )
    if run.heartbeat_at is None and run.resends >= MAX_RESENDS_TO_NOBODY:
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


def _workers_have_other_work() -> bool:
    """Whether something else, such as an import of books, is using the same queue."""
    try:
        with current_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            active = current_app.control.inspect(connection=broker).active() or {}
    except Exception:  # As in `send_unfinished`.
        return False
    return any(
        task["delivery_info"]["routing_key"] == current_app.conf.task_default_queue
        and not task["name"].startswith(f"{__package__}.")
        for tasks in active.values()
        for task in tasks
    )


def delete_abandoned_folders() -> None:
    """Deletes what a crash left behind, and results that nobody collected.

    A young folder with no run is spared, because input is copied in before the run is recorded.
    """
    # Folders are listed before runs are read, so that a run which starts meanwhile is left alone.
    folders = {folder.name: folder for folder in runs_folder().glob("*")}
    in_use = {str(pk) for pk in ledger.running().values_list("pk", flat=True)}
    recent = Run.objects.filter(ended_at__gt=DatabaseNow() - KEEP_UNCOLLECTED)
    ended = {str(pk): status for pk, status in recent.values_list("pk", "status")}
    for name, folder in folders.items():
        if name in in_use or ended.get(name) == Run.Status.DONE:
            continue
        with suppress(FileNotFoundError):
            age = timedelta(seconds=time.time() - folder.stat().st_mtime)
            if name in ended or age > KEEP_UNCOLLECTED:
                shutil.rmtree(folder, ignore_errors=True)
