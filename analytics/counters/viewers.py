"""Tells viewers apart without giving guests a cookie or keeping their addresses."""

import re
from datetime import date
from functools import cache, lru_cache
from hmac import HMAC

from crawlerdetect import CrawlerDetect
from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from accounts.models import Member
from core.redis.rate_limit import client_network

PURPOSE_HEADERS = ("HTTP_SEC_PURPOSE", "HTTP_PURPOSE", "HTTP_X_PURPOSE", "HTTP_X_MOZ")
PREFETCH = re.compile("prefetch|prerender|preview", re.IGNORECASE)
# Robot detection is slower on long text, and no browser's user agent is longer than this.
MAX_AGENT = 300


def member_viewer(member: Member) -> str:
    return f"m{member.pk}"


def member_id_of(viewer: str) -> int | None:
    return int(viewer[1:]) if viewer[:1] == "m" and viewer[1:].isdecimal() else None


def viewer_and_network(request: HttpRequest, member: Member | None) -> tuple[str, str]:
    """Anyone can fake user agents or unconfirmed accounts, so those are also limited by network."""
    if member and member.is_confirmed:
        return member_viewer(member), ""
    address = request.META.get("REMOTE_ADDR", "")
    network = "n" + _digest(client_network(address))
    if member:
        return member_viewer(member), network
    return "g" + _digest(f"{address} {request.META.get('HTTP_USER_AGENT')}"), network


def _digest(text: str) -> str:
    today = timezone.now().astimezone(timezone.get_default_timezone()).date()
    digest = _hasher(today, settings.SECRET_KEY).copy()
    digest.update(text.encode())
    return digest.hexdigest()[:16]


@lru_cache(maxsize=1)
def _hasher(day: date, secret: str | bytes) -> HMAC:
    """Salted by the day, so that a guest cannot be followed from one day to the next."""
    return salted_hmac(f"guest-viewer {day}", "", secret, algorithm="sha256")


def is_prefetch(request: HttpRequest) -> bool:
    """Whether the browser asked ahead of time, for a page that may never be seen."""
    meta = request.META
    return any(PREFETCH.search(meta[name]) for name in PURPOSE_HEADERS if name in meta)


def is_human_view(request: HttpRequest) -> bool:
    agent = request.META.get("HTTP_USER_AGENT", "")[:MAX_AGENT]
    return request.method == "GET" and not is_prefetch(request) and not _is_robot(agent)


@lru_cache(maxsize=10_000)
def _is_robot(agent: str) -> bool:
    return bool(_detector().is_crawler(agent))


@cache
def _detector() -> CrawlerDetect:
    return CrawlerDetect()
