from datetime import datetime
from typing import Annotated, Any

from ninja import Field, Path, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest
from accounts.queries import active_member
from core.api import NO_CONTENT, Flag, Integer, Window
from messenger import conversations, deleting, groups, history, seats, sending, unread
from messenger.drafts import MAX_LENGTH, Draft
from messenger.inbox.items import described
from messenger.models import Conversation, Seat

router = ScopedRouter("messages", tags=["messages"])

MAX_NUMBER = 2**53
Number = Annotated[int, Path(ge=0, le=MAX_NUMBER)]
Username = Annotated[str, Field(max_length=40)]


class DraftIn(Schema):
    text: str = Field("", description=f"Up to {MAX_LENGTH:,} characters; empty only with a `book`.")
    key: str = Field(min_length=1)
    book: str = Field("", max_length=64, description="The SKU of a book to share as a card.")

    def draft(self) -> Draft:
        return Draft(self.text, self.key, self.book)


class MessageIn(DraftIn):
    to: Username


class MembersIn(Schema):
    members: list[Username] = Field(max_length=groups.MAX_MEMBERS)


class GroupIn(DraftIn, MembersIn):
    title: str = ""


class ChangeIn(Schema):
    title: str | None = None
    is_muted: Flag | None = None


class UptoIn(Schema):
    upto: Integer = Field(ge=0, le=MAX_NUMBER)


class Cursor(Schema):
    after: int = Field(0, ge=0, le=MAX_NUMBER)
    limit: int = Field(100, ge=1, le=500)


class MessageOut(Schema):
    conversation: int
    seq: int
    sender: str | None
    text: str
    book: str | None
    is_event: bool
    is_deleted: bool
    is_hidden: bool
    sent_at: datetime


class MessageList(Schema):
    items: list[MessageOut]


class ConversationOut(Schema):
    id: int
    kind: Conversation.Kind
    title: str
    members: list[str]
    last: MessageOut | None
    read_seq: int
    unread: int
    is_muted: bool


class ConversationList(Schema):
    items: list[ConversationOut]


def _listed(request: TokenRequest, own_seats: list[Seat]) -> list[dict[str, Any]]:
    return [
        {
            "id": summary.conversation.pk,
            "kind": summary.conversation.kind,
            "title": summary.title,
            "members": [member.username for member in summary.others],
            "last": summary.last and described(summary.last),
            "read_seq": summary.seat.read_seq,
            "unread": summary.seat.unread,
            "is_muted": summary.seat.is_muted,
        }
        for summary in conversations.summaries(request.auth, own_seats)
    ]


@router.post("/messages", response={201: MessageOut})
def send_message(request: TokenRequest, body: MessageIn) -> Status[Any]:
    """Answers once the message is stored. Safe to retry with the same `key`; 403 if blocked."""
    return Status(201, described(sending.send_to(request.auth, body.to, body.draft())))


@router.post("/groups", response={201: MessageOut})
def start_group(request: TokenRequest, body: GroupIn) -> Status[Any]:
    """Starts a group with its first message."""
    others = [active_member(username) for username in body.members]
    return Status(
        201, described(groups.start(request.auth, others, body.draft(), title=body.title))
    )


@router.get("/conversations", response=ConversationList)
def list_conversations(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """Latest first, clubs included."""
    return {"items": _listed(request, list(conversations.newest_first(request.auth)[window.rows]))}


@router.get("/conversations/{int:pk}", response=ConversationOut)
def get_conversation(request: TokenRequest, pk: Number) -> dict[str, Any]:
    return _listed(request, [seats.seat_for(request.auth, pk)])[0]


@router.patch("/conversations/{int:pk}", response=ConversationOut)
def change_conversation(request: TokenRequest, pk: Number, body: ChangeIn) -> dict[str, Any]:
    """Mutes it for you, or renames a group."""
    seat = seats.seat_for(request.auth, pk)
    if body.title is not None:
        groups.rename(seat, body.title)
    if body.is_muted is not None:
        seats.set_muted(seat, body.is_muted)
    return get_conversation(request, pk)


@router.get("/conversations/{int:pk}/messages", response=MessageList)
def list_messages(request: TokenRequest, pk: Number, cursor: Query[Cursor]) -> dict[str, Any]:
    """Oldest first. Here `seq` numbers the conversation, not the inbox."""
    found = history.after(seats.seat_for(request.auth, pk), cursor.after, cursor.limit)
    return {"items": [described(message) for message in found]}


@router.post("/conversations/{int:pk}/messages", response={201: MessageOut})
def post_message(request: TokenRequest, pk: Number, body: DraftIn) -> Status[Any]:
    return Status(201, described(sending.post_to(request.auth, pk, body.draft())))


@router.delete("/conversations/{int:pk}/messages/{int:seq}", response={204: None})
def delete_message(request: TokenRequest, pk: Number, seq: Number) -> Status[None]:
    deleting.delete(seats.seat_for(request.auth, pk), seq)
    return NO_CONTENT


@router.post("/conversations/{int:pk}/read", response={204: None})
def mark_read(request: TokenRequest, pk: Number, body: UptoIn) -> Status[None]:
    unread.mark_read(seats.seat_for(request.auth, pk), body.upto)
    return NO_CONTENT


@router.post("/conversations/{int:pk}/members", response={204: None})
def add_members(request: TokenRequest, pk: Number, body: MembersIn) -> Status[None]:
    groups.add_members(seats.seat_for(request.auth, pk), list(map(active_member, body.members)))
    return NO_CONTENT


@router.delete("/conversations/{int:pk}/members/{username}", response={204: None})
def remove_member(request: TokenRequest, pk: Number, username: str) -> Status[None]:
    """For the group's maker."""
    groups.remove_member(seats.seat_for(request.auth, pk), username)
    return NO_CONTENT


@router.post("/conversations/{int:pk}/leave", response={204: None})
def leave_group(request: TokenRequest, pk: Number) -> Status[None]:
    groups.leave(seats.seat_for(request.auth, pk))
    return NO_CONTENT
