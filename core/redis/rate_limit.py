"""A fixed-window rate limiter: exactly N calls pass, however many arrive at once."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from ipaddress import IPv6Address, IPv6Network
from typing import Self

from django.utils.translation import gettext as _
from redis import RedisError
from redis.client import Pipeline

from core.errors import Refusal
from core.redis.client import redis
from core.redis.keys import Expiring

# The number of calls in a rate limit's window.
WINDOW = Expiring("core:rate:{caller}", ttl=timedelta(days=1))
PERIODS = {"minute": 60, "hour": 3600, "day": WINDOW.seconds}


@dataclass(frozen=True)
class Rate:
    calls: int
    seconds: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(rf"\s*([0-9]+)\s*/\s*({'|'.join(PERIODS)})\s*", text)
        if not match:
            raise ValueError(f"{text!r} is not a rate such as 10000/day, 500/hour or 60/minute.")
        return cls(int(match[1]), PERIODS[match[2]])


class RateLimited(Refusal):
    status = 429

    def __init__(self, retry_after: int) -> None:
        super().__init__(_("Too many requests. Try again in %(wait)d s.") % {"wait": retry_after})
        self.retry_after = retry_after

    @property
    def headers(self) -> dict[str, str]:
        return {"Retry-After": str(self.retry_after)}


@dataclass(frozen=True)
class WindowUsage:
    """The state of a caller's window just after a call."""

    limit: int
    calls: int
    seconds_left: int

    @property
    def remaining(self) -> int:
        return max(self.limit - self.calls, 0)

    @property
    def is_over(self) -> bool:
        return self.calls > self.limit


def record_call(
    caller: str, rate: Rate, *, also: Callable[[Pipeline], None] | None = None
) -> WindowUsage | None:
    """Counts a call, in one MULTI with whatever `also` queues. A window opens at its first call.

    Returns None if Redis is down: an outage should not also lock members out.
    """
    window = WINDOW.name(f"{caller}:{rate.seconds}")
    try:
        with redis().pipeline() as pipe:
            pipe.incr(window)
            pipe.expire(window, rate.seconds, nx=True)
            pipe.pttl(window)
            if also:
                also(pipe)
            calls, _started, milliseconds_left, *_others = pipe.execute()
    except RedisError:
        return None
    # Rounded up, so that whoever waits this long finds the window over.
    return WindowUsage(rate.calls, calls, max(math.ceil(milliseconds_left / 1000), 1))


def count_call(caller: str, rate: Rate) -> None:
    """Counts a call, and raises `RateLimited` if it is over the limit."""
    if (usage := record_call(caller, rate)) and usage.is_over:
        raise RateLimited(usage.seconds_left)


def require_calls_left(caller: str, rate: Rate) -> None:
    """As `count_call`, without counting: for a limit that only failures count towards."""
    window = WINDOW.name(f"{caller}:{rate.seconds}")
    with suppress(RedisError), redis().pipeline() as pipe:
        pipe.get(window)
        pipe.ttl(window)
        calls, seconds_left = pipe.execute()
        if int(calls or 0) >= rate.calls:
            raise RateLimited(max(seconds_left, 1))


def client_network(address: str) -> str:
    """What an IP address is counted as. With IPv6, one customer has a whole /64 to choose from."""
    if ":" not in address:
        return address
    try:
        parsed = IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))
