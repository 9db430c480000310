"""When `bookhall backup` last succeeded, so that a nightly one cannot stop unnoticed."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.utils import timezone

# Two nights, and time for the second to finish.
OVERDUE_AFTER = timedelta(hours=50)


def marker() -> Path:
    return Path(settings.HOME.shared) / "backups" / "last-backup"


def record(at: datetime) -> None:
    marker().parent.mkdir(exist_ok=True)
    marker().touch()
    os.utime(marker(), (at.timestamp(),) * 2)


def taken_at() -> datetime | None:
    return datetime.fromtimestamp(marker().stat().st_mtime, UTC) if marker().exists() else None


def is_overdue(at: datetime) -> bool:
    return timezone.now() - at > OVERDUE_AFTER
