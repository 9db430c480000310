"""Checks on the values that a person gives. Each raises ValueError with what is wrong."""

import ipaddress
import os
import re
from pathlib import Path

from analytics.sessionizer import urls

MAX_WORKERS = 256
MAX_TIMEOUT_MINUTES = 366 * 24 * 60

_DURATION = re.compile(r"([0-9]*\.?[0-9]+) ?(s|sec|m|min|h|)")
_SECONDS_IN = {"s": 1, "sec": 1, "m": 60, "min": 60, "": 60, "h": 3600}


def path(text: str | os.PathLike[str]) -> str:
    """Absolute, because a Celery worker has a working directory of its own."""
    if not os.fspath(text) or "\0" in os.fspath(text):
        raise ValueError(f"{text!r} is not a file name")
    absolute = str(Path(os.path.expanduser(text)).absolute())  # noqa: PTH111 - never raises
    if urls.encode_undecodable(absolute) != absolute:
        raise ValueError(f"the name {absolute!r} is not UTF-8; rename it")
    return absolute


def host(text: str) -> str:
    try:
        return urls.bare_host(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a host such as shop.example") from None


def page(text: str) -> str:
    if not text.startswith("/"):
        raise ValueError(f"{text!r} must begin with a slash")
    return text


def workers(count: str | int) -> int:
    if not (str(count).isdecimal() and 1 <= int(count) <= MAX_WORKERS):
        raise ValueError(f"{count!r} is not a number from 1 to {MAX_WORKERS}")
    return int(count)


def minutes(duration: str | float) -> float:
    match = _DURATION.fullmatch(str(duration).strip().lower())
    length = float(match[1]) * _SECONDS_IN[match[2]] / 60 if match else 0
    if not 0 < length <= MAX_TIMEOUT_MINUTES:
        raise ValueError(f"{duration!r} is not a time up to a year, such as 30, 90s, 10m or 1h")
    return length


def networks(text: str) -> list[str]:
    """One address or network, or several with commas between."""
    try:
        return [str(ipaddress.ip_network(part.strip(), strict=False)) for part in text.split(",")]
    except ValueError:
        raise ValueError(f"{text!r} is not an address or a network such as 10.0.0.0/8") from None
