"""Seeing where a member is signed in, and signing them out there."""

import json
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.contrib.auth import HASH_SESSION_KEY, SESSION_KEY
from django.db.models import F
from django.dispatch import Signal
from django.utils import timezone

from accounts import email_addresses, tokens
from accounts.devices import index
from accounts.devices.browsers import browser_name
from accounts.devices.ended import end_for_good
from accounts.models import Member
from core.db import after_commit
from core.redis.client import redis
from core.text import digest

# Sent with `member`, once the sessions no longer give access.
sessions_ended = Signal()


@dataclass(frozen=True)
class Session:
    key: str = field(repr=False)
    agent: str
    used_at: datetime
    expires_at: datetime

    @property
    def id(self) -> str:
        """May be shown, unlike the key."""
        return digest(self.key)[:20]

    @property
    def browser(self) -> str:
        return browser_name(self.agent)


def sessions_of(member: Member) -> list[Session]:
    """The latest used first. Those that a new password has ended are left out."""
    agents, now = index.agents(member.pk), timezone.now()
    with redis().pipeline(transaction=False) as pipe:
        for key in agents:
            pipe.get(index.SESSION.name(key))
            pipe.ttl(index.SESSION.name(key))
        replies = pipe.execute()
    good = str(member.pk), member.get_session_auth_hash()
    found, gone = [], []
    for key, stored, seconds_left in zip(agents, replies[::2], replies[1::2], strict=True):
        data = json.loads(stored or "{}")
        if (data.get(SESSION_KEY), data.get(HASH_SESSION_KEY)) == good:
            # Each use renews the lifetime, so what is left of it tells the last.
            expires_at = now + timedelta(seconds=seconds_left)
            found.append(Session(key, agents[key], expires_at - index.LIFETIME, expires_at))
        elif stored is None:
            gone.append(key)
    index.end(member.pk, gone)
    return sorted(found, key=lambda session: session.used_at, reverse=True)


def end_session(member: Member, id: str) -> None:
    end_for_good(member.pk, [session.key for session in sessions_of(member) if session.id == id])
    sessions_ended.send(Member, member=member)


def end_all_sessions(member: Member, *, but: str | None = None) -> None:
    """Decided in SQL, so it holds without Redis, and for sessions that the index never knew.

    The one that is spared needs `update_session_auth_hash`.
    """
    Member.objects.filter(pk=member.pk).update(session_epoch=F("session_epoch") + 1)
    member.refresh_from_db(fields=["session_epoch"])
    email_addresses.cancel_change(member)  # One of them may have asked for it.
    after_commit(forget_sessions, member.pk, but=but)
    sessions_ended.send(Member, member=member)


def after_new_password(member: Member, *, keep_tokens: bool = False) -> None:
    """The password ends the sessions by itself. This ends an intruder's other ways back in."""
    email_addresses.cancel_change(member)
    if not keep_tokens:
        tokens.revoke_all(member)


def forget_sessions(member: int, *, but: str | None = None) -> None:
    index.end(member, [key for key in index.agents(member) if key != but])
