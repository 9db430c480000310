"""The API's rate limits, and each member's calls by day.

Every call counts against one limit: its member's, or else one of its IP address's.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from functools import partial, wraps
from typing import Any, NamedTuple

from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils import timezone
from redis import RedisError
from redis.client import Pipeline

from accounts.models import Member
from core.redis.client import redis
from core.redis.keys import Expiring
from core.redis.rate_limit import RateLimited, WindowUsage, client_network, count_call, record_call

LIMIT_HEADER, REMAINING_HEADER, RESET_HEADER = (
    "X-RateLimit-Limit",
    "X-RateLimit-Remaining",
    "X-RateLimit-Reset",
)
WINDOW_USAGE = "bookhall.window_usage"  # In `request.META`.
USAGE_DAYS = 30
# A hash of a member's API calls on one day.
USAGE = Expiring("accounts:api-usage:{member_and_day}", ttl=timedelta(days=USAGE_DAYS))

View = Callable[..., HttpResponseBase]


def count_member_call(request: HttpRequest, member: Member) -> None:
    also = partial(_queue_usage, member, "calls")
    usage = record_call(f"api:{member.pk}", settings.API_RATE, also=also)
    if usage and usage.is_over:
        with suppress(RedisError), redis().pipeline() as pipe:
            _queue_usage(member, "refused", pipe)
            pipe.execute()
    _enforce(request, usage)


def count_guest_call(request: HttpRequest) -> None:
    network = client_network(_address(request))
    _enforce(request, record_call(f"api-guest:{network}", settings.GUEST_API_RATE))


def count_bad_token(request: HttpRequest) -> None:
    """Good tokens still work from that address, which many may share."""
    _enforce(request, record_call(_bad_token_caller(_address(request)), settings.BAD_TOKEN_RATE))


def count_bad_token_from(address: str) -> None:
    """The same count, for `/events`, which has no Django request."""
    count_call(_bad_token_caller(address), settings.BAD_TOKEN_RATE)


def with_limit_headers(view: View) -> View:
    @wraps(view)
    def wrapper(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        response = view(request, **arguments)
        if usage := request.META.get(WINDOW_USAGE):
            response[LIMIT_HEADER], response[REMAINING_HEADER] = usage.limit, usage.remaining
            response[RESET_HEADER] = math.ceil(time.time()) + usage.seconds_left
        return response

    return wrapper


def _address(request: HttpRequest) -> str:
    # Behind a trusted proxy, uvicorn has already put the client's address here.
    return str(request.META.get("REMOTE_ADDR", ""))


def _bad_token_caller(address: str) -> str:
    return f"api-bad-token:{client_network(address)}"


def _enforce(request: HttpRequest, usage: WindowUsage | None) -> None:
    request.META[WINDOW_USAGE] = usage
    if usage and usage.is_over:
        raise RateLimited(usage.seconds_left)


class DailyUsage(NamedTuple):
    day: date
    calls: int  # The refused ones too.
    refused: int


def usage_by_day(member: Member) -> list[DailyUsage]:
    """By the days of the shop's time zone, today first."""
    today = timezone.localdate()
    days = [today - timedelta(ago) for ago in range(USAGE_DAYS)]
    with redis().pipeline(transaction=False) as pipe:
        for day in days:
            pipe.hmget(_usage_key(member, day), ["calls", "refused"])
        counts = zip(days, pipe.execute(), strict=True)
    return [DailyUsage(day, int(calls or 0), int(refused or 0)) for day, (calls, refused) in counts]


def usage_keys(member: Member) -> list[str]:
    today = timezone.localdate()
    return [_usage_key(member, today - timedelta(ago)) for ago in range(USAGE_DAYS + 1)]


def _queue_usage(member: Member, field: str, pipe: Pipeline) -> None:
    name = _usage_key(member, timezone.localdate())
    pipe.hincrby(name, field)
    pipe.expire(name, USAGE.seconds)


def _usage_key(member: Member, day: date) -> str:
    return USAGE.name(f"{member.pk}:{day}")
