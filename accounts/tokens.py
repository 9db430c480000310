"""API tokens. Only a hash is stored; the secret is too random to need a slow one."""

import secrets

from accounts.models import ApiToken, Member
from core.text import digest

PREFIX = "bh_"


def issue(member: Member) -> str:
    secret = PREFIX + secrets.token_urlsafe(32)
    ApiToken.objects.create(member=member, digest=digest(secret), hint=secret[:9])
    return secret


def revoke(member: Member, pk: int) -> None:
    member.tokens.filter(pk=pk).delete()


def holder(secret: str) -> Member | None:
    return Member.objects.filter(tokens__digest=digest(secret), is_active=True).first()
