"""The time zone that the owner chooses in the admin. BOOKHALL_TIME_ZONE comes before it.

Settings load before the database can be read, so it is kept in a file, where backups include it.
"""

import os
import time
from pathlib import Path
from zoneinfo import ZoneInfo

from django.conf import settings
from django.utils import timezone

from core.files import replacing

VARIABLE = "BOOKHALL_TIME_ZONE"
CHECK_SECONDS = 1

_checked_at = 0.0


def file_in(shared: Path) -> Path:
    return shared / "files" / "time-zone"


def stored(shared: Path) -> str:
    try:
        return ZoneInfo(file_in(shared).read_text().strip()).key
    except (OSError, ValueError, KeyError):
        return ""


def is_fixed() -> bool:
    return bool(os.environ.get(VARIABLE, "").strip())


def store(name: str) -> None:
    file = file_in(settings.HOME.shared)
    file.parent.mkdir(exist_ok=True)
    with replacing(file, mode=0o600) as written:
        written.write(name.encode())
    _apply(name)


def follow(**_signal: object) -> None:
    """Each process calls it before a piece of work, so that a change needs no restart."""
    global _checked_at
    if time.monotonic() > _checked_at + CHECK_SECONDS and not is_fixed():
        _checked_at = time.monotonic()
        _apply(stored(settings.HOME.shared) or settings.TIME_ZONE)


def _apply(name: str) -> None:
    if name != settings.TIME_ZONE:
        settings.TIME_ZONE = os.environ["TZ"] = name  # As Django does when it starts.
        time.tzset()
        timezone.get_default_timezone.cache_clear()  # type: ignore[attr-defined]
