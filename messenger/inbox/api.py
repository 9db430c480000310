from datetime import datetime
from typing import Any

from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest
from accounts.models import Member
from core.api import NO_CONTENT
from messenger import seats, unread
from messenger.api import Cursor, UptoIn
from messenger.inbox import deliveries, items

router = ScopedRouter("messages", tags=["messages"])


class DeliveryOut(Schema):
    seq: int
    kind: str = Field(description="`message`, or the kind of notice.")
    conversation: int | None
    conversation_seq: int | None
    sender: str | None
    text: str
    book: str | None
    url: str | None
    is_deleted: bool
    sent_at: datetime


class DeliveryList(Schema):
    items: list[DeliveryOut]


class UnreadOut(Schema):
    count: int


def _listed(member: Member, found: list[items.Item]) -> dict[str, Any]:
    if seats.is_kept_from_buyers(member):
        found = items.without_buyers_words(member.pk, found)
    return {"items": items.with_senders(found)}


@router.get("/inbox", response=DeliveryList)
def read_inbox(request: TokenRequest, cursor: Query[Cursor]) -> dict[str, Any]:
    """Unacknowledged deliveries, oldest first. Ask again with `after` until it is empty."""
    found = deliveries.waiting(request.auth, after=cursor.after, limit=cursor.limit)
    return _listed(request.auth, found)


@router.post("/inbox/ack", response={204: None})
def acknowledge(request: TokenRequest, body: UptoIn) -> Status[None]:
    """Deliveries up to this number leave the inbox. Messages stay in their conversations."""
    deliveries.acknowledge(request.auth, body.upto)
    return NO_CONTENT


@router.get("/deliveries", response=DeliveryList)
def list_deliveries(request: TokenRequest, cursor: Query[Cursor]) -> dict[str, Any]:
    """As the inbox, with what has been acknowledged too: how a second device catches up."""
    found = items.from_sql(request.auth.pk, after=cursor.after, limit=cursor.limit)
    return _listed(request.auth, found)


@router.get("/unread", response=UnreadOut)
def count_unread(request: TokenRequest) -> dict[str, int]:
    """The number on the site's badge."""
    return {"count": unread.unread_count(request.auth)}
