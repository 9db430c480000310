"""Each member's API calls by day, in the shop's time zone."""

from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from django.utils import timezone
from redis import RedisError
from redis.client import Pipeline

from accounts.models import Member
from core.redis.client import redis
from core.redis.keys import Expiring

DAYS = 30
USAGE = Expiring("accounts:api-usage:{member_and_day}", ttl=timedelta(days=DAYS))


class Day(NamedTuple):
    day: date
    calls: int  # The refused ones too.
    refused: int


def queue_call(member: Member, pipe: Pipeline) -> None:
    _queue(member, "calls", pipe)


def note_refusal(member: Member) -> None:
    with suppress(RedisError), redis().pipeline() as pipe:
        _queue(member, "refused", pipe)
        pipe.execute()


def by_day(member: Member) -> list[Day]:
    """Today first."""
    today = timezone.localdate()
    days = [today - timedelta(ago) for ago in range(DAYS)]
    with redis().pipeline(transaction=False) as pipe:
        for day in days:
            pipe.hmget(_name(member, day), ["calls", "refused"])
        counts = zip(days, pipe.execute(), strict=True)
    return [Day(day, int(calls or 0), int(refused or 0)) for day, (calls, refused) in counts]


def keys_of(member: Member) -> list[str]:
    today = timezone.localdate()
    return [_name(member, today - timedelta(ago)) for ago in range(DAYS + 1)]


def _queue(member: Member, field: str, pipe: Pipeline) -> None:
    name = _name(member, timezone.localdate())
    pipe.hincrby(name, field)
    pipe.expire(name, USAGE.seconds)


def _name(member: Member, day: date) -> str:
    return USAGE.name(f"{member.pk}:{day}")
