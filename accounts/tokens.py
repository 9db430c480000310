"""API tokens. Only a hash is stored; the secret is too random to need a slow one."""

import secrets

from accounts.models import ApiToken, Member
from core.text import digest

PREFIX = "bh_"
# Every API call asks, and building this query would take longer than running it.
HOLDER = f"""
    SELECT holder.* FROM {Member._meta.db_table} holder
    JOIN {ApiToken._meta.db_table} token ON token.member_id = holder.id
    WHERE token.digest = %s AND holder.is_active"""


def issue(member: Member) -> str:
    secret = PREFIX + secrets.token_urlsafe(32)
    ApiToken.objects.create(member=member, digest=digest(secret), hint=secret[:9])
    return secret


def revoke(member: Member, pk: int) -> None:
    member.tokens.filter(pk=pk).delete()


def holder(secret: str) -> Member | None:
    return next(iter(Member.objects.raw(HOLDER, [digest(secret)])), None)
