"""Tells viewers apart without giving guests a cookie or keeping their addresses."""

from datetime import date
from functools import lru_cache
from hmac import HMAC

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from accounts.models import Member
from core.redis.rate_limit import client_network


def member_viewer(member: Member) -> str:
    return f"m{member.pk}"


def member_id_of(viewer: str) -> int | None:
    return int(viewer[1:]) if viewer[:1] == "m" and viewer[1:].isdecimal() else None


def viewer_and_network(request: HttpRequest, member: Member | None) -> tuple[str, str]:
    """Anyone can fake user agents or unconfirmed accounts, so those are also limited by network."""
    if member and member.is_confirmed:
        return member_viewer(member), ""
    network = "n" + _digest(client_network(request.META.get("REMOTE_ADDR", "")))
    return member_viewer(member) if member else guest_viewer(request), network


def guest_viewer(request: HttpRequest) -> str:
    return "g" + _digest(
        f"{request.META.get('REMOTE_ADDR', '')} {request.META.get('HTTP_USER_AGENT')}"
    )


def _digest(text: str) -> str:
    today = timezone.now().astimezone(timezone.get_default_timezone()).date()
    digest = _hasher(today, settings.SECRET_KEY).copy()
    digest.update(text.encode())
    return digest.hexdigest()[:16]


@lru_cache(maxsize=1)
def _hasher(day: date, secret: str | bytes) -> HMAC:
    """Salted by the day, so that a guest cannot be followed from one day to the next."""
    return salted_hmac(f"guest-viewer {day}", "", secret, algorithm="sha256")
