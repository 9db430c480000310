"""This process's search index. It follows the journal, and starts from a copy on disk."""

import logging
import pickle
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache
from math import inf
from pathlib import Path
from threading import BoundedSemaphore, Lock, Thread

from django.conf import settings
from django.db import Error, connection
from django.utils.translation import gettext as _

from core import text
from core.errors import Unavailable
from core.files import replacing
from shop.search import journal
from shop.search.index import Index, TagIndex

logger = logging.getLogger(__name__)

POLL_SECONDS = 2
SAVE_SECONDS = 600
# Once an update has taken this long, only so many searches wait for it. The other threads of a
# web process stay free for the pages that need no index.
LONG_UPDATE_SECONDS = 1.0
MAX_WAITING = 4

_index = Index()
_updating = Lock()
_waiting = BoundedSemaphore(MAX_WAITING)
_update_began = 0.0


def current_index() -> Index:
    """An index that holds every write committed before this call."""
    if (index := _index).version == journal.latest_version():
        return index
    taken = time.monotonic() - _update_began if _updating.locked() else 0
    if not _waiting.acquire(timeout=max(LONG_UPDATE_SECONDS - taken, 0)):
        raise Unavailable(_("The search is being brought up to date. Try again shortly."))
    try:
        return _updated_index()
    finally:
        _waiting.release()


def _updated_index() -> Index:
    global _index, _update_began
    with _updating:
        _update_began = time.monotonic()
        # Books are read after the version, so they are at least as new as it says.
        version, index = journal.latest_version(), _index if _index.version else _saved_index()
        if index.version != version:
            changed = journal.changes_between(index.version, version) if index.version else None
            index = index.updated(version, changed) if changed else Index.built(version)
        _index = index
        return index


def _saved_file() -> Path:
    return settings.HOME.run / "search-index"


@cache
def _code_version() -> str:
    """Other code may find other words in the same books."""
    files = [*sorted(Path(__file__).parent.glob("*.py")), Path(text.__file__)]
    return text.digest("".join(file.read_text() for file in files))


def _saved_index() -> Index:
    with suppress(Exception), _saved_file().open("rb") as file:  # It is only a head start.
        if pickle.load(file) == _code_version():
            index: Index = pickle.load(file)
            return index
    return Index()


def save_index(index: Index) -> None:
    # Without what the parts have cached, which other threads may be adding to.
    tags = TagIndex(replace(index.tags.postings), index.tags.names, index.size)
    with suppress(OSError), replacing(_saved_file()) as file:
        pickle.dump(_code_version(), file)
        pickle.dump(replace(index, tags=tags, figures=replace(index.figures)), file)


def update_index_in_background() -> None:
    """A web process calls this, so that no visitor waits after a start or an import."""
    Thread(target=_poll_journal, name="search-index", daemon=True).start()


def _poll_journal() -> None:
    seen: journal.Version | None = None
    saved, saved_at = seen, -inf
    while True:
        try:
            before, seen = seen, journal.latest_version()
            # While an import is still writing, leave the CPU to it.
            if before in (None, seen):
                index = _updated_index()
                if seen.number and seen != saved and time.monotonic() > saved_at + SAVE_SECONDS:
                    save_index(index)
                    saved, saved_at = seen, time.monotonic()
        except Error as error:
            logger.debug("The search index waits for the database: %s", error)
            connection.close()
        except Exception:
            logger.exception("The search index was not updated.")
        time.sleep(POLL_SECONDS)
