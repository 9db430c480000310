from datetime import datetime
from typing import Any

from ninja import Field, Query, Router, Schema, Status

from accounts.members import active_member
from accounts.models import Member
from accounts.requests import TokenRequest
from core.paging import Window
from messenger import conversations, inbox, sending
from messenger.models import Message

router = Router(tags=["messages"])


class MessageIn(Schema):
    to: str = Field(max_length=40)
    text: str
    key: str = Field(min_length=1)


class MessageOut(Schema):
    conversation: int = Field(alias="conversation_id")
    seq: int
    sender: str | None = Field(None, alias="sender.username")
    text: str
    sent_at: datetime


class MessageList(Schema):
    items: list[MessageOut]


class InboxItemOut(Schema):
    seq: int
    conversation: int
    sender: str | None
    text: str
    sent_at: datetime


class InboxOut(Schema):
    items: list[InboxItemOut]


class AcknowledgeIn(Schema):
    upto: int = Field(ge=0)


class ConversationOut(Schema):
    id: int = Field(alias="conversation.pk")
    member: str | None = Field(None, alias="other.username")
    last: MessageOut
    unread: int


class ConversationList(Schema):
    items: list[ConversationOut]


class Cursor(Schema):
    after: int = Field(0, ge=0, le=2**53)
    limit: int = Field(100, ge=1, le=500)


@router.post("/messages", response={201: MessageOut})
def send_message(request: TokenRequest, body: MessageIn) -> Status[Message]:
    """Answers once the message is stored. Safe to retry with the same `key`; 403 if blocked."""
    recipient = active_member(body.to)
    message = sending.send(sender=request.auth, recipient=recipient, text=body.text, key=body.key)
    return Status(201, message)


@router.get("/inbox", response=InboxOut)
def read_inbox(request: TokenRequest, cursor: Query[Cursor]) -> dict[str, Any]:
    """Unacknowledged messages, oldest first. Ask again with `after` until it is empty."""
    items = inbox.waiting(request.auth, after=cursor.after, limit=cursor.limit)
    senders = Member.objects.filter(pk__in={item["sender_id"] or 0 for item in items})
    names: dict[int | None, str] = dict(senders.values_list("pk", "username"))
    return {"items": [{**item, "sender": names.get(item["sender_id"])} for item in items]}


@router.post("/inbox/ack", response={204: None})
def acknowledge(request: TokenRequest, body: AcknowledgeIn) -> Status[None]:
    """Messages up to this inbox number leave the inbox, and stay in their conversations."""
    inbox.acknowledge(request.auth, body.upto)
    return Status(204, None)


@router.get("/conversations", response=ConversationList)
def list_conversations(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    newest = list(conversations.newest_first(request.auth)[window.rows])
    return {"items": conversations.summaries(request.auth, newest)}


@router.get("/conversations/{int:pk}/messages", response=MessageList)
def list_messages(request: TokenRequest, pk: int, cursor: Query[Cursor]) -> dict[str, Any]:
    """Oldest first. Here `seq` numbers the conversation, not the inbox."""
    conversation = conversations.conversation_for(request.auth, pk)
    return {"items": conversations.messages_after(conversation, cursor.after, cursor.limit)}
