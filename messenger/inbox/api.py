"""The inbox's API routes."""

from datetime import datetime
from typing import Any

from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest
from accounts.models import Member
from core.api import NO_CONTENT, Page
from messenger.inbox import queries, services
from messenger.inbox.models import InboxItem
from messenger.schemas import Cursor, UptoIn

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


@router.get("/inbox", response=Page[DeliveryOut])
def read_inbox(request: TokenRequest, cursor: Query[Cursor]) -> dict[str, Any]:
    """Unacknowledged deliveries, oldest first. Ask again with `after` until it is empty."""
    items = queries.waiting_deliveries(request.auth, after=cursor.after, limit=cursor.limit)
    return _page(request.auth, items)


@router.post("/inbox/ack", response={204: None})
def acknowledge(request: TokenRequest, body: UptoIn) -> Status[None]:
    """Deliveries up to this number leave the inbox. Messages stay in their conversations."""
    services.acknowledge(request.auth, body.upto)
    return NO_CONTENT


@router.get("/deliveries", response=Page[DeliveryOut])
def list_deliveries(request: TokenRequest, cursor: Query[Cursor]) -> dict[str, Any]:
    """Like the inbox, but with acknowledged deliveries too, so a second device can catch up."""
    items = queries.stored_deliveries(request.auth.pk, after=cursor.after, limit=cursor.limit)
    return _page(request.auth, items)


def _page(member: Member, items: list[InboxItem]) -> dict[str, Any]:
    hide_orders = queries.must_hide_orders(member)
    return {"items": queries.items_for_client(member.pk, items, hide_orders=hide_orders)}
