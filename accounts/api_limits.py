"""Every API call counts against one limit: its member's, or else one of its address's."""

import math
import time
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase

from accounts import api_usage
from accounts.models import Member
from core.redis.rate_limit import RateLimited, WindowUsage, client_network, count_call, record_call

LIMIT, REMAINING, RESET = "X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset"
TALLY = "bookhall.tally"

View = Callable[..., HttpResponseBase]


def count_member(request: HttpRequest, member: Member) -> None:
    found = record_call(
        f"api:{member.pk}", settings.API_RATE, also=partial(api_usage.queue_call, member)
    )
    if found and found.is_over:
        api_usage.note_refusal(member)
    _apply(request, found)


def count_guest(request: HttpRequest) -> None:
    network = client_network(_address(request))
    _apply(request, record_call(f"api-guest:{network}", settings.GUEST_API_RATE))


def count_bad_token(request: HttpRequest) -> None:
    """Good tokens still work from that address, which many may share."""
    _apply(request, record_call(_guesser(_address(request)), settings.BAD_TOKEN_RATE))


def count_bad_token_from(address: str) -> None:
    """The same count, for `/events`, which has no Django request."""
    count_call(_guesser(address), settings.BAD_TOKEN_RATE)


def with_limit_headers(view: View) -> View:
    @wraps(view)
    def answer(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        response = view(request, **arguments)
        if found := request.META.get(TALLY):
            response[LIMIT], response[REMAINING] = found.limit, found.remaining
            response[RESET] = math.ceil(time.time()) + found.seconds_left
        return response

    return answer


def _address(request: HttpRequest) -> str:
    # Behind a trusted proxy, uvicorn has already put the client's address here.
    return str(request.META.get("REMOTE_ADDR", ""))


def _guesser(address: str) -> str:
    return f"api-bad-token:{client_network(address)}"


def _apply(request: HttpRequest, found: WindowUsage | None) -> None:
    request.META[TALLY] = found
    if found and found.is_over:
        raise RateLimited(found.seconds_left)
