"""Starting a run on the workers, and waiting for it."""

import time

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection

from analytics.runs import ledger, watchdog
from analytics.runs.chords import send_unfinished
from analytics.runs.models import Run
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import Options
from analytics.sessionizer.pipeline import OnProgress, Stage
from analytics.sessionizer.workspace import Summary, make_output_folder, read_summary

POLL_SECONDS = 0.2


def start(options: Options) -> Run:
    """Call this outside a transaction: the workers must be able to see the run."""
    make_output_folder(options)
    run = Run(options=options.to_json(), stage=Stage.PREPARE)
    try:
        _fill_folder(run)
        ledger.open_run(run)
    except BaseException:
        run.folder.remove()
        raise
    run.refresh_from_db()
    send_unfinished(run)
    return run


def wait(run: Run, on_progress: OnProgress = lambda *_: None) -> Summary:
    """Brings a finished run's files to its output folder. A failed run raises its cause."""
    longest_outage = (settings.RUN_PATIENCE * watchdog.MAX_RESENDS).total_seconds()
    away_since = None
    while True:
        try:
            if _has_ended(run, on_progress):
                break
            away_since = None
        except (OperationalError, InterfaceError) as error:
            connection.close()
            away_since = away_since or time.monotonic()
            if time.monotonic() - away_since > longest_outage:
                raise SessionizerError(
                    f"The database has been away for {longest_outage:,.0f} seconds: {error}."
                ) from error
        time.sleep(POLL_SECONDS)
    if run.status == Run.Status.FAILED:
        raise SessionizerError(run.cause)
    return _collect(run)


def _fill_folder(run: Run) -> None:
    try:
        run.folder.fill()
    except OSError as error:
        raise SessionizerError(f"Cannot put the input in the work folder: {error}.") from error


def _has_ended(run: Run, on_progress: OnProgress) -> bool:
    run.refresh_from_db()
    if run.status != Run.Status.RUNNING:
        return True
    parts = run.parts.filter(stage=run.stage)
    on_progress(Stage(run.stage), parts.exclude(finished_at=None).count(), parts.count())
    watchdog.revive_stalled_runs()  # Beat may not be running.
    return False


def _collect(run: Run) -> Summary:
    try:
        run.folder.collect()
    except OSError as error:
        cause = f"Cannot bring the result to {run.options['out']}: {error}."
        ledger.fail_to_collect(run, cause)
        raise SessionizerError(cause) from error
    run.folder.remove()
    return read_summary(run.options["out"])
