"""API tokens. Only a hash is stored; the secret is too random to need a slow one."""

import secrets
from collections.abc import Collection, Iterable
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from accounts import services
from accounts.models import MAX_TOKEN_NAME, ApiToken, Member
from accounts.scopes import ALL, serialize_scopes
from core import db
from core.db import atomic_write
from core.errors import Conflict, Invalid
from core.forms import name_within
from core.text import digest

PREFIX = "bh_"
MAX_DAYS = 3650
MAX_OWN = 100
RECORD_USE_EVERY = timedelta(minutes=10)
# Raw SQL: every API call runs it, and building the query would take longer than running it.
MEMBER_BY_TOKEN = f"""
    SELECT m.*, token.id AS token_id, token.scopes AS token_scopes,
        token.used_at > %s AS token_used_recently
    FROM {Member._meta.db_table} m
    JOIN {ApiToken._meta.db_table} token ON token.member_id = m.id
    WHERE token.digest = %s AND m.is_active
        AND (token.expires_at IS NULL OR token.expires_at > %s)"""
RECORD_USE = f"UPDATE {ApiToken._meta.db_table} SET used_at = %s WHERE id = %s"


def issue_token(
    member: Member,
    *,
    name: str = "",
    scopes: Iterable[str] = (ALL,),
    days: int | None = None,
    key: str = "",
) -> str:
    """Without `days`, it lasts until it is revoked."""
    name = name_within(MAX_TOKEN_NAME, name)
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise Invalid(_("A token lasts from 1 to %(limit)d days.") % {"limit": MAX_DAYS})
    hint = PREFIX + secrets.token_urlsafe(6)[:6]
    secret = _secret(hint, key or secrets.token_urlsafe(32))
    ApiToken.objects.create(
        member=member,
        digest=digest(secret),
        hint=hint,
        name=name,
        scopes=serialize_scopes(scopes),
        expires_at=timezone.now() + timedelta(days) if days else None,
    )
    return secret


@atomic_write
def issue_own_token(
    member: Member, *, name: str, scopes: Collection[str], days: int | None, key: str = ""
) -> str:
    """For members themselves, who unlike the site's owner have a limit.

    The same request with the same `key`, as after a double click, gets the same token again.
    """
    key = key and repr([key, name, serialize_scopes(scopes), days])
    services.lock_members(member)
    member.tokens.filter(expires_at__lte=timezone.now()).delete()
    for token in member.tokens.all():
        if digest(secret := _secret(token.hint, key)) == token.digest:
            return secret
    if member.tokens.count() >= MAX_OWN:
        raise Conflict(_("You can have %(limit)d tokens. Revoke one first.") % {"limit": MAX_OWN})
    return issue_token(member, name=name, scopes=scopes, days=days, key=key)


def _secret(hint: str, key: str) -> str:
    """The key is not stored. The hint is random, so a revoked token is never made again."""
    return hint + salted_hmac("accounts.tokens", hint + key, algorithm="sha256").hexdigest()[:37]


def unexpired_tokens() -> QuerySet[ApiToken]:
    return ApiToken.objects.exclude(expires_at__lte=timezone.now())


def tokens_of(member: Member) -> QuerySet[ApiToken]:
    return unexpired_tokens().filter(member=member).order_by("-pk")


def revoke_token(member: Member, pk: int) -> None:
    member.tokens.filter(pk=pk).delete()


def revoke_all_tokens(member: Member, *, but: int | None = None) -> None:
    member.tokens.exclude(pk__in=[] if but is None else [but]).delete()


def member_for_token(secret: str) -> Member | None:
    """The member comes with `token_id` and `token_scopes`."""
    now = timezone.now()
    for member in Member.objects.raw(
        MEMBER_BY_TOKEN, [now - RECORD_USE_EVERY, digest(secret), now]
    ):
        if not member.token_used_recently:
            db.execute(RECORD_USE, now, member.token_id)
        return member
    return None
