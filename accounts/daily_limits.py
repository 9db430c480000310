"""Daily limits that are counted in SQL, so that they hold whatever happens to Redis."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.timesince import timeuntil
from django.utils.translation import gettext as _

from core.redis.rate_limit import RateLimited

DAY = timedelta(days=1)


class DailyLimitReached(RateLimited):
    def __init__(self, rule: str, until: datetime) -> None:
        now = timezone.now()
        super().__init__(max(math.ceil((until - now).total_seconds()), 1))
        wait = timeuntil(until + timedelta(minutes=1), now)  # It rounds down.
        self.args = (_("%(rule)s Try again in %(wait)s.") % {"rule": rule, "wait": wait},)


def check_daily_limit(used_at: Sequence[datetime], *, wanted: int, limit: int, rule: str) -> None:
    """`used_at` holds the last day's uses. Read them, and add more, under one lock."""
    if (excess := len(used_at) + wanted - limit) > 0:
        # The wait lasts until enough uses are a day old to make room for all that are wanted.
        last_to_go = max(sorted(used_at)[:excess], default=timezone.now())
        raise DailyLimitReached(rule, last_to_go + DAY)
