"""What streams read from SQL, including who may have one, and the threads that they read in.

Most functions serve many members with the same few queries.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, ParamSpec, TypeVar

from django.contrib.auth import get_user
from django.db import InterfaceError, OperationalError, close_old_connections
from django.db.models import Q, Subquery
from django.db.models.expressions import RawSQL
from django.http import HttpRequest
from redis import RedisError

from accounts import scopes, tokens
from accounts.models import Member
from accounts.sessions import SESSION, SessionStore
from core.redis.client import redis
from core.text import digest
from messenger.conversations.models import Conversation, Message, Participant
from messenger.conversations.queries import blocked_readers
from messenger.inbox.queries import inbox_of, items_for_client, must_hide_orders, stored_deliveries
from social.graph.models import Block

Params = ParamSpec("Params")
Result = TypeVar("Result")

PAGE_SIZE = 100
SQL_OUTAGES = (OperationalError, InterfaceError)

# Separate pools, so that a crowd that reconnects or catches up delays neither club posts nor the
# ending of streams whose access is over. None is shared with the threads that serve pages.
AUTH_POOL = ThreadPoolExecutor(2, "live-auth")
CATCH_UP_POOL = ThreadPoolExecutor(1, "live-catch-up")
HUB_POOL = ThreadPoolExecutor(2, "live-hub")


async def in_thread(
    pool: ThreadPoolExecutor,
    read: Callable[Params, Result],
    *args: Params.args,
    **kwargs: Params.kwargs,
) -> Result:
    def run() -> Result:
        close_old_connections()
        return read(*args, **kwargs)

    return await asyncio.get_running_loop().run_in_executor(pool, run)


def _in_list(values: Collection[int | str]) -> Any:
    """For `__in`. Django takes as long to prepare hundreds of values as the query takes to run."""
    return RawSQL(", ".join(["%s"] * len(values)), list(values)) if values else []


# Who may open a stream, and keep it

# Where a stream starts: after a delivery's number, now, or (None) after the last acknowledged.
Start = int | Literal["now"] | None


class Credential(NamedTuple):
    member: int
    token_digest: str = ""
    session_key: str = ""
    # A session is valid only while the member's password and session epoch stay the same.
    password_hash: str = ""
    epoch: int = 0


@dataclass(frozen=True)
class InitialState:
    """What a new `Stream` starts from."""

    credential: Credential
    cursor: int
    last_seq: int
    clubs: dict[int, int]
    hide_orders: bool


def authenticate(
    *, token: str | None, session_key: str | None, start: Start
) -> InitialState | None:
    """If a token is sent it must be valid, even when there is a session too."""
    if token is not None:
        if not (member := tokens.member_for_token(token)):
            return None
        scopes.require_scope(member.token_scopes, "messages:read")
        credential = Credential(member.pk, token_digest=digest(token))
    else:
        if not session_key or not (member := _session_member(session_key)):
            return None
        credential = Credential(member.pk, "", session_key, member.password, member.session_epoch)
    inbox = inbox_of(member)
    if start is None:
        start = inbox.acknowledged_seq
    # A client may have a number past the end if a backup was restored.
    cursor = inbox.last_seq if start == "now" else min(start, inbox.last_seq)
    clubs = last_posts([member.pk])[member.pk]
    return InitialState(credential, cursor, inbox.last_seq, clubs, must_hide_orders(member))


def _session_member(session_key: str) -> Member | None:
    request = HttpRequest()
    request.session = SessionStore(session_key)
    user = get_user(request)
    return user if isinstance(user, Member) else None


def still_valid(credentials: Collection[Credential], *, ask_redis: bool) -> dict[Credential, int]:
    """The credentials that still give access, each with its member's last delivery number."""
    ids = _in_list({c.member for c in credentials})
    active = Member.objects.filter(pk__in=ids, is_active=True)
    rows = active.values_list("pk", "password", "session_epoch", "inbox__last_seq")
    members = {pk: ((password, epoch), last_seq or 0) for pk, password, epoch, last_seq in rows}
    digests = _in_list({c.token_digest for c in credentials if c.token_digest})
    unexpired = set(
        tokens.unexpired_tokens().filter(digest__in=digests).values_list("digest", flat=True)
    )
    keys = [c.session_key for c in credentials if c.session_key]
    ended = _ended_sessions(keys) if keys and ask_redis else set()

    def is_valid(credential: Credential) -> bool:
        if credential.token_digest:
            return credential.token_digest in unexpired
        is_current = (credential.password_hash, credential.epoch) == members[credential.member][0]
        return is_current and credential.session_key not in ended

    return {c: members[c.member][1] for c in credentials if c.member in members and is_valid(c)}


def _ended_sessions(keys: list[str]) -> set[str]:
    with suppress(RedisError):  # An outage signs nobody out.
        sessions = redis().mget([SESSION.name(key) for key in keys])
        return {key for key, session in zip(keys, sessions, strict=True) if session is None}
    return set()


# Deliveries and club posts


def next_deliveries(member: int, after: int, upto: int, hide_orders: bool) -> list[dict[str, Any]]:
    items = stored_deliveries(member, after=after, upto=upto, limit=PAGE_SIZE)
    return items_for_client(member, items, hide_orders=hide_orders)


def last_posts(members: Collection[int]) -> defaultdict[int, dict[int, int]]:
    """For each member, the number of the last post in each of their clubs."""
    rows = Participant.objects.filter(
        member__in=_in_list(members), conversation__kind=Conversation.Kind.CLUB
    )
    found: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for member, club, seq in rows.values_list("member", "conversation", "conversation__last_seq"):
        found[member][club] = seq
    return found


def last_post_before_joining(member: int, club: int) -> int:
    joined_at = Participant.objects.filter(member=member, conversation=club).values("joined_at")
    earlier = Message.objects.filter(conversation=club).exclude(sent_at__gte=Subquery(joined_at))
    return earlier.order_by("-seq").values_list("seq", flat=True).first() or 0


class Post(NamedTuple):
    data: dict[str, Any]
    hidden_from: set[int]  # The members from whom a block hides it.


def next_posts(club: int, after: int) -> list[Post]:
    """Applies the rule of `as_seen_by` for all of the club's readers at once."""
    rows = Message.objects.filter(conversation=club, seq__gt=after).select_related("sender")
    messages = list(rows.defer("search_text").order_by("seq")[:PAGE_SIZE])
    senders = {message.sender_id for message in messages if message.sender_id}
    pairs = Block.objects.filter(Q(blocker__in=senders) | Q(blocked__in=senders))
    blocks: defaultdict[int, set[int]] = defaultdict(set)
    for blocker, blocked in pairs.values_list("blocker", "blocked"):
        blocks[blocker].add(blocked)
        blocks[blocked].add(blocker)
    hidden_from: dict[int | None, set[int]] = {
        sender: blocked_readers(sender, club, blocks[sender]) for sender in senders
    }
    return [Post(m.as_dict(), hidden_from.get(m.sender_id, set())) for m in messages]


def still_in_club(club: int, members: Collection[int]) -> set[int]:
    rows = Participant.objects.filter(conversation=club, member__in=_in_list(members))
    return set(rows.values_list("member", flat=True))
