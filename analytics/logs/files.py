"""Where daily log files are, and what they are called. The collector uses this without a database.

A site's folder holds `DAY.log`, which the collector appends to, and files named `DAY.ORIGIN.log`
or `DAY.ORIGIN.log.gz`, which are written whole. DAY is a date in the shop's time zone. The lines
are in combined format, and may end with fields such as `country=DE`.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import timezone

from analytics.sessionizer import validators

OWN_HOST = ""  # Stands for this site wherever a host is expected.
# In a site's folder: its pages and links, and this site's requests that are not page views.
TOPOLOGY_FOLDER, BACKGROUND_FOLDER = "topology", "background"
SIMULATED = "simulated"  # The ORIGIN of the demo's files.

# A status code does not tell a sale from a refusal, so this site's log marks what succeeded. The
# mark replaces the request's query: `POST /cart/add/SKU/?outcome=added`. An order's also has
# its number: `?outcome=ordered&order=12`.
OUTCOME_PARAMETER = "outcome"
ADDED, ORDERED = "added", "ordered"

# The month names of strftime and strptime follow the locale, and a log's must not.
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")

_FOLDER_NAME = re.compile(r"(?!\.)[^\s/\\\x00]+")
_MAX_HOST_BYTES = 253
_FILE_NAME = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(\.[\w-]+)?\.log(\.gz)?")
_USUAL_COMPRESSION = 8


def own_host() -> str:
    """The host that is logged in a referrer from this site, whatever name the browser used."""
    return urlsplit(settings.SITE_URL).hostname or "localhost"


def checked_host(host: str) -> str:
    """The host as a safe folder name. Raises ValueError if it is not a host."""
    if host == OWN_HOST:
        return host
    bare = validators.host(host)
    if not _FOLDER_NAME.fullmatch(bare) or len(bare.encode()) > _MAX_HOST_BYTES:
        raise ValueError(f"{host!r} is not a host such as shop.example")
    return bare


def log_folder(host: str) -> Path:
    """`host` must have passed `checked_host`."""
    logs = settings.ANALYTICS_FOLDER / "logs"
    return logs / "this-site" if host == OWN_HOST else logs / "others" / host


def hosts_with_logs() -> list[str]:
    others = settings.ANALYTICS_FOLDER / "logs" / "others"
    return sorted(folder.name for folder in others.glob("*") if folder.is_dir())


class LogFile(NamedTuple):
    """A daily file as it was when its folder was listed."""

    name: str
    size: int
    written_ns: int

    @property
    def day(self) -> date:
        return date.fromisoformat(self.name[:10])

    @property
    def text_bytes(self) -> int:
        """An estimate of its size when unpacked."""
        return self.size * (_USUAL_COMPRESSION if self.name.endswith(".gz") else 1)

    @property
    def is_growing(self) -> bool:
        return self.name == f"{timezone.localdate()}.log"

    @property
    def is_simulated(self) -> bool:
        return self.name.split(".")[1] == SIMULATED


FilesByDay = dict[date, list[LogFile]]


def list_log_files(folder: Path) -> FilesByDay:
    found = []
    for path in folder.glob("*.log*"):
        with suppress(FileNotFoundError, ValueError):
            name = path.name
            if _FILE_NAME.fullmatch(name) and 1 < date.fromisoformat(name[:10]).year < 9999:
                status = path.stat()
                found.append(LogFile(name, status.st_size, status.st_mtime_ns))
    return group_by_day(found)


def group_by_day(files: Iterable[LogFile]) -> FilesByDay:
    by_day: FilesByDay = {}
    for file in sorted(files):
        by_day.setdefault(file.day, []).append(file)
    return by_day
