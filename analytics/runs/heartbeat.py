import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection

from analytics.runs import ledger
from analytics.runs.models import Run

logger = logging.getLogger(__name__)

BEATS_PER_PATIENCE = 6


@contextmanager
def heartbeat(run: Run, number: int) -> Iterator[None]:
    """Lets the watchdog tell a long part, such as a large archive, from a lost one.

    A part that is stuck would beat for ever, so at its limit this fails the run instead.
    """
    finished = threading.Event()
    limit = settings.RUN_PART_LIMIT.total_seconds()
    deadline = time.monotonic() + limit
    overdue = (
        f"Part {number} of the {run.stage} stage took more than {limit:,.0f} seconds. "
        "If it was not stuck, raise BOOKHALL_RUN_PART_LIMIT."
    )

    def beat() -> None:
        while not finished.wait(settings.RUN_PATIENCE.total_seconds() / BEATS_PER_PATIENCE):
            try:
                if time.monotonic() > deadline:
                    ledger.fail_part(run, number, overdue)
                    return
                ledger.note_life(run)
            except DatabaseError as error:
                logger.warning("Run %s missed a heartbeat: %s", run.pk, error)
            finally:
                connection.close()

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
