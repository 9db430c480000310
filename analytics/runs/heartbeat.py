import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import DatabaseError, connection

from analytics.runs import ledger
from analytics.runs.models import Run

logger = logging.getLogger(__name__)

INTERVAL = timedelta(seconds=5)


@contextmanager
def heartbeat(run: Run) -> Iterator[None]:
    """Lets the watchdog tell a long part, such as a large archive, from a lost one."""
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(INTERVAL.total_seconds()):
            try:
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
