"""Which file a queued line belongs in."""

import re
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from pathlib import Path
from zoneinfo import ZoneInfo

from django.conf import settings

from analytics.sessionizer import validators
from analytics.traffic.folders import BACKGROUND_FOLDER, OWN_HOST, log_folder

# In a host's place: this site's requests that are no page view.
BACKGROUND = "/background"
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")

_FOLDER_NAME = re.compile(r"(?!\.)[^\s/\\\x00]+")
_LONGEST_NAME_BYTES = 253
_STAMP = re.compile(rb" \[(\d\d/\w{3}/\d{4}:\d\d:\d\d):\d\d ([+-]\d{4})\] ")


def checked_host(host: str) -> str:
    """The name of a site's folder. Raises ValueError for what is no host."""
    if host == OWN_HOST:
        return host
    bare = validators.host(host)
    if not _FOLDER_NAME.fullmatch(bare) or len(bare.encode()) > _LONGEST_NAME_BYTES:
        raise ValueError(f"{host!r} is not a host such as shop.example")
    return bare


def by_file(entries: list[bytes]) -> tuple[dict[Path, list[bytes]], int]:
    """Each file's lines in order, and the number that lack a proper site or time."""
    grouped: dict[tuple[bytes, str], list[bytes]] = {}
    zone = settings.TIME_ZONE
    for entry in entries:
        site, _, line = entry.partition(b" ")
        stamp = _STAMP.search(line)
        if stamp and (day := _local_day(stamp[1], stamp[2], zone)):
            grouped.setdefault((site, day), []).append(line)
    files: dict[Path, list[bytes]] = {}
    for (site, day), lines in grouped.items():
        if folder := _folder(site):
            files.setdefault(folder / f"{day}.log", []).extend(lines)
    return files, len(entries) - sum(map(len, files.values()))


def _folder(site: bytes) -> Path | None:
    try:
        name = site.decode()
        if name == BACKGROUND:
            return log_folder(OWN_HOST) / BACKGROUND_FOLDER
        return log_folder(checked_host(name))
    except ValueError:
        return None


@lru_cache(maxsize=4096)
def _local_day(minute: bytes, offset: bytes, zone: str) -> str | None:
    # Not strptime, whose month names follow the locale.
    day, month, year, hour, minutes = re.split("[/:]", minute.decode())
    ahead = timedelta(hours=int(offset[:3]), minutes=int(offset[:1] + offset[3:]))
    try:
        date = int(year), MONTHS.index(month.title()) + 1, int(day)
        moment = datetime(*date, int(hour), int(minutes), tzinfo=timezone(ahead))
        return moment.astimezone(ZoneInfo(zone)).date().isoformat()
    except (ValueError, OverflowError):
        return None
