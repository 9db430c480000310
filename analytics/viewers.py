"""Tells viewers apart without giving guests a cookie or keeping their addresses."""

from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from accounts.models import Member
from accounts.requests import signed_in


def member_viewer(member: Member) -> str:
    return f"m{member.pk}"


def page_viewer(request: HttpRequest) -> str:
    if member := signed_in(request):
        return member_viewer(member)
    client = f"{request.META.get('REMOTE_ADDR')} {request.headers.get('User-Agent')}"
    # Salted by the day, so that a guest cannot be followed from one day to the next.
    salt = f"guest-viewer {timezone.localdate()}"
    return "g" + salted_hmac(salt, client, algorithm="sha256").hexdigest()[:16]
