"""Checks and normalises the values that a user gives. Each function raises ValueError."""

import ipaddress
import os
import re
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from analytics.sessionizer import uris

MAX_WORKERS = 256
MAX_TIMEOUT_MINUTES = 366 * 24 * 60

_DURATION = re.compile(r"([0-9]*\.?[0-9]+) ?(s|sec|m|min|h|)")
_SECONDS_IN = {"s": 1, "sec": 1, "m": 60, "min": 60, "": 60, "h": 3600}


def text(value: object) -> str:
    if not isinstance(value, str) or uris.encode_undecodable(value) != value:
        raise ValueError(f"{value!r} is not UTF-8 text")
    return value


def one_of(choices: tuple[str, ...]) -> Callable[[str], str]:
    def check(choice: str) -> str:
        if choice not in choices:
            raise ValueError(f"{choice!r} is not one of {', '.join(choices)}")
        return choice

    return check


def path(name: str | os.PathLike[str]) -> str:
    """Absolute, because a Celery worker has a working directory of its own."""
    if not os.fspath(name) or "\0" in os.fspath(name):
        raise ValueError(f"{name!r} is not a file name")
    absolute = str(Path(os.path.expanduser(name)).absolute())  # noqa: PTH111 - never raises
    if uris.encode_undecodable(absolute) != absolute:
        raise ValueError(f"the name {absolute!r} is not UTF-8; rename it")
    return absolute


def host(name: str) -> str:
    try:
        return uris.bare_host(text(name))
    except ValueError:
        raise ValueError(f"{name!r} is not a host such as shop.example") from None


def page(name: str) -> str:
    if not text(name).startswith("/"):
        raise ValueError(f"{name!r} must begin with a slash")
    return name


def workers(count: str | int) -> int:
    if not (str(count).isdecimal() and 1 <= int(count) <= MAX_WORKERS):
        raise ValueError(f"{count!r} is not a number from 1 to {MAX_WORKERS}")
    return int(count)


def minutes(duration: str | float | timedelta) -> float:
    if isinstance(duration, timedelta):
        duration = f"{duration.total_seconds():f}s"
    match = _DURATION.fullmatch(str(duration).strip().lower())
    length = float(match[1]) * _SECONDS_IN[match[2]] / 60 if match else 0
    if not 0 < length <= MAX_TIMEOUT_MINUTES:
        raise ValueError(f"{duration!r} is not a time up to a year, such as 30, 90s, 10m or 1h")
    return length


def networks(listed: object) -> list[str]:
    """One address or network, or several with commas between."""
    parts = str(listed).split(",")
    try:
        return [str(ipaddress.ip_network(part.strip(), strict=False)) for part in parts]
    except ValueError:
        raise ValueError(f"{listed!r} is not an address or a network such as 10.0.0.0/8") from None
