"""Who may open a stream, and who may keep it."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

from django.contrib.auth import get_user
from django.http import HttpRequest
from redis import RedisError

from accounts import scopes, tokens
from accounts.models import Member
from accounts.sessions import SESSION, SessionStore
from core.redis.client import redis
from core.text import digest
from messenger import seats
from messenger.inbox.deliveries import inbox_of
from messenger.live.reading import among, clubs_of

# A delivery's number, the present, or None for the last one acknowledged.
Start = int | Literal["now"] | None


class Credential(NamedTuple):
    member: int
    token_digest: str = ""
    session_key: str = ""
    # A session lasts only as long as the password and the epoch that it began with.
    password_hash: str = ""
    epoch: int = 0


@dataclass(frozen=True)
class Admission:
    credential: Credential
    cursor: int
    last_seq: int
    clubs: dict[int, int]
    is_kept_from_buyers: bool = False


def admit(*, token: str | None, session_key: str | None, start: Start) -> Admission | None:
    """A token that is sent must be good, whatever the session."""
    if token is not None:
        if not (member := tokens.member_for_token(token)):
            return None
        scopes.require_scope(member.token_scopes, "messages:read")
        credential = Credential(member.pk, token_digest=digest(token))
    else:
        if not session_key or not (member := _signed_in(session_key)):
            return None
        credential = Credential(member.pk, "", session_key, member.password, member.session_epoch)
    inbox = inbox_of(member)
    if start is None:
        start = inbox.acknowledged_seq
    # A number past the end dates from before a backup was restored.
    cursor = inbox.last_seq if start == "now" else min(start, inbox.last_seq)
    clubs = clubs_of([member.pk])[member.pk]
    return Admission(credential, cursor, inbox.last_seq, clubs, seats.is_kept_from_buyers(member))


def _signed_in(session_key: str) -> Member | None:
    request = HttpRequest()
    request.session = SessionStore(session_key)
    user = get_user(request)
    return user if isinstance(user, Member) else None


def still_good(credentials: Collection[Credential], *, ask_redis: bool) -> dict[Credential, int]:
    """Those that still give access, each with the number of its member's last delivery."""
    active = Member.objects.filter(pk__in=among({c.member for c in credentials}), is_active=True)
    rows = active.values_list("pk", "password", "session_epoch", "inbox__last_seq")
    members = {pk: ((password, epoch), last_seq or 0) for pk, password, epoch, last_seq in rows}
    digests = among({c.token_digest for c in credentials if c.token_digest})
    kept = set(
        tokens.unexpired_tokens().filter(digest__in=digests).values_list("digest", flat=True)
    )
    keys = [c.session_key for c in credentials if c.session_key]
    signed_out = _signed_out(keys) if keys and ask_redis else set()

    def is_good(credential: Credential) -> bool:
        if credential.token_digest:
            return credential.token_digest in kept
        is_current = (credential.password_hash, credential.epoch) == members[credential.member][0]
        return is_current and credential.session_key not in signed_out

    return {c: members[c.member][1] for c in credentials if c.member in members and is_good(c)}


def _signed_out(keys: list[str]) -> set[str]:
    with suppress(RedisError):  # An outage signs nobody out.
        sessions = redis().mget([SESSION.name(key) for key in keys])
        return {key for key, session in zip(keys, sessions, strict=True) if session is None}
    return set()
