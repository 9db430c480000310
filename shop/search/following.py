"""This process's search index, kept level with the journal."""

import logging
import time
from threading import Lock, Thread

from django.db import Error, connection

from shop.search import journal
from shop.search.index import Index

logger = logging.getLogger(__name__)

LOOK_EVERY_SECONDS = 2

_index = Index()
_updating = Lock()


def current() -> Index:
    """An index that holds every write committed before this call."""
    global _index
    if (index := _index).stamp == journal.latest():
        return index
    with _updating:
        # Books are read after the stamp, so they are at least as new as it says.
        stamp = journal.latest()
        if _index.stamp != stamp:
            changed = journal.between(_index.stamp, stamp) if _index.stamp else None
            _index = _index.updated(stamp, changed) if changed else Index.built(stamp)
        return _index


def follow_in_background() -> None:
    """For a web process, so that no visitor waits for the index after a start or an import."""
    Thread(target=_follow, name="search-index", daemon=True).start()


def _follow() -> None:
    seen = None
    while True:
        try:
            before, seen = seen, journal.latest()
            # While an import is still writing, the processor is better left to it.
            if before in (None, seen):
                current()
        except Error as error:
            logger.debug("The search index waits for the database: %s", error)
            connection.close()
        time.sleep(LOOK_EVERY_SECONDS)
