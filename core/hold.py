"""After a restore, nothing leaves the site (mail, refunds) until the owner releases it.

The copy may be a trial, or older than what the live site has already sent.
"""

from pathlib import Path

from django.conf import settings


def _marker() -> Path:
    return Path(settings.HOME.shared) / "on-hold"


def is_on() -> bool:
    return _marker().exists()


def begin() -> None:
    _marker().touch()


def release() -> None:
    _marker().unlink(missing_ok=True)
