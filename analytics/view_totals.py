"""Every book's counted views over a range of days, as an array that the book's id indexes."""

from contextlib import suppress
from datetime import date, timedelta

import numpy as np
from django.db.models import Sum
from django.utils.encoding import force_bytes
from numpy.typing import NDArray
from redis import RedisError

from analytics.models import DailyViews
from core.redis.client import redis
from core.redis.keys import Expiring

Totals = NDArray[np.int64]

TOTALS = Expiring("analytics:totals:{days}", ttl=timedelta(hours=2))
# SQL adds up fewer views than this as fast as it is asked, so a small shop keeps no copy.
WORTH_KEEPING = 2000


def between(first: date, last: date) -> Totals:
    with suppress(RedisError):
        if packed := redis().get(TOTALS.name(f"{first}:{last}")):
            return _spread(
                np.frombuffer(force_bytes(packed), "<u4").reshape(-1, 2).astype(np.int64)
            )
    return refresh(first, last)


def refresh(first: date, last: date) -> Totals:
    days = DailyViews.objects.filter(day__range=(first, last))
    rows = days.values_list("book_id").annotate(total=Sum("views")).order_by()
    pairs = np.array(list(rows), np.int64).reshape(-1, 2)
    name = TOTALS.name(f"{first}:{last}")
    with suppress(RedisError):
        if pairs[:, 1].sum() >= WORTH_KEEPING:
            redis().set(name, pairs.astype("<u4").tobytes(), ex=TOTALS.seconds)
    return _spread(pairs)


def forget() -> None:
    for days in TOTALS.existing():
        redis().unlink(TOTALS.name(days))


def resized(totals: Totals, size: int) -> Totals:
    return np.pad(totals[:size], (0, max(0, size - len(totals))))


def _spread(pairs: Totals) -> Totals:
    return np.bincount(pairs[:, 0], pairs[:, 1]).astype(np.int64)
