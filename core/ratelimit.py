"""A fixed-window rate limiter: exactly N calls pass, however many arrive at once."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from django.utils.translation import gettext as _
from redis import RedisError

from core.connection import redis
from core.errors import Refusal
from core.keys import Expiring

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


def count_call(caller: str, rate: Rate) -> None:
    """Raises `RateLimited` past the rate. A window opens at its first call.

    Without Redis every call passes: an outage should not also lock members out.
    """
    window = WINDOW.name(f"{caller}:{rate.seconds}")
    try:
        with redis().pipeline() as pipe:
            pipe.incr(window)
            pipe.expire(window, rate.seconds, nx=True)
            pipe.ttl(window)
            calls, _started, seconds_left = pipe.execute()
    except RedisError:
        return
    if calls > rate.calls:
        raise RateLimited(max(seconds_left, 1))
