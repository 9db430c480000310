"""The one-time link that gives a new site its owner."""

import secrets
from datetime import timedelta

from allauth.account.models import EmailAddress
from django.utils.translation import gettext as _

from accounts import services
from accounts.models import Member
from core.db import atomic_write
from core.errors import Forbidden
from core.redis.client import redis
from core.redis.keys import Expiring
from core.text import digest

# The link that creates the owner. If it is lost, the next `up` prints another.
LINK = Expiring("accounts:owner-link:{digest}", ttl=timedelta(days=7))


def has_owner() -> bool:
    return Member.objects.filter(is_superuser=True, is_active=True).exists()


def new_owner_link_secret() -> str | None:
    """Returns None once there is an owner. Earlier links stop working either way."""
    for earlier in LINK.existing():
        redis().unlink(LINK.name(earlier))
    if has_owner():
        return None
    secret = secrets.token_urlsafe(24)
    redis().set(LINK.name(digest(secret)), 1, ex=LINK.seconds)
    return secret


def is_link_valid(secret: str) -> bool:
    return bool(redis().exists(LINK.name(digest(secret)))) and not has_owner()


def redeem_link(secret: str) -> None:
    """GETDEL is atomic, so of any number of simultaneous claims one passes."""
    if redis().getdel(LINK.name(digest(secret))) is None or has_owner():
        raise Forbidden(_("This link has been used, or has expired."))


@atomic_write
def appoint_owner(member: Member) -> None:
    member.is_staff = member.is_superuser = True
    member.save(update_fields=["is_staff", "is_superuser"])
    services.confirm_member(member)
    # Whoever holds the link runs the server, and needs no mail to prove it.
    EmailAddress.objects.filter(user=member).update(verified=True)
