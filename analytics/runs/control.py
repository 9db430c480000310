"""Starting a run on the workers, and waiting for it."""

import time

from kombu.exceptions import OperationalError
from redis import RedisError

from analytics.runs import ledger, watchdog
from analytics.runs.chords import send_unfinished
from analytics.runs.models import Run
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.options import Options
from analytics.sessionizer.stages import OnProgress, Stage, make_output_folder
from analytics.sessionizer.summary import Summary, read_summary

POLL_SECONDS = 0.2


def start(options: Options) -> Run:
    """Call this outside a transaction: the workers must be able to see the run."""
    make_output_folder(options)
    run = ledger.open_run(options)
    try:
        run.workspace.root.mkdir(parents=True)
        send_unfinished(run)
    except (OSError, OperationalError, RedisError) as error:
        ledger.fail(run, f"The run could not be started: {error}.")
    return run


def wait(run: Run, on_progress: OnProgress = lambda *_: None) -> Summary:
    """The summary of a finished run. A failed one raises its cause."""
    while True:
        run.refresh_from_db()
        if run.status == Run.Status.DONE:
            return read_summary(run.options["out"])
        if run.status == Run.Status.FAILED:
            raise SessionizerError(run.cause)
        parts = run.parts.filter(stage=run.stage)
        on_progress(Stage(run.stage), parts.exclude(finished_at=None).count(), parts.count())
        watchdog.revive_stalled_runs()  # Beat may not be running.
        time.sleep(POLL_SECONDS)
