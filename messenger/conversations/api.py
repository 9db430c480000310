"""The API routes for messages, conversations, groups and message settings."""

from typing import Annotated, Any

from django.http import Http404
from django.utils.translation import gettext as _
from ninja import Field, Query, Schema, Status

from accounts.auth import ScopedRouter, TokenRequest
from accounts.queries import active_member
from core.api import NO_CONTENT, Flag, Page, Window
from messenger.conversations import groups, orders, queries, search, services, unread
from messenger.conversations.models import Conversation, Participant, Preferences
from messenger.conversations.services import MAX_LENGTH, Draft
from messenger.schemas import Cursor, MessageOut, Number, UptoIn

router = ScopedRouter("messages", tags=["messages"])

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


class ConversationOut(Schema):
    id: int
    kind: Conversation.Kind
    title: str
    members: list[str]
    last: MessageOut | None
    read_seq: int
    unread: int
    is_muted: bool


class UnreadOut(Schema):
    count: int


class PreferencesIn(Schema):
    accepts: Preferences.Accepts | None = None
    mails_unread: Flag | None = None


class PreferencesOut(Schema):
    accepts: Preferences.Accepts
    mails_unread: bool


# Messages


@router.get("/messages/search", response=Page[MessageOut])
def search_messages(request: TokenRequest, q: str, window: Query[Window]) -> dict[str, Any]:
    """The messages in your conversations and clubs that contain every word, latest first."""
    found = search.search_messages(request.auth, q, window.rows)
    return {"items": [message.as_dict() for message in found]}


@router.post("/messages", response={201: MessageOut})
def send_message(request: TokenRequest, body: MessageIn) -> Status[Any]:
    """Answers once the message is stored. Safe to retry with the same `key`; 403 if blocked."""
    return Status(201, services.send_by_username(request.auth, body.to, body.draft()).as_dict())


@router.get("/conversations/{int:pk}/messages", response=Page[MessageOut])
def list_messages(request: TokenRequest, pk: Number, cursor: Query[Cursor]) -> dict[str, Any]:
    """Oldest first. Here `seq` is the number in the conversation, not in the inbox."""
    participant = queries.participant_for(request.auth, pk)
    found = queries.messages_after(participant, cursor.after, cursor.limit)
    return {"items": [message.as_dict() for message in found]}


@router.post("/conversations/{int:pk}/messages", response={201: MessageOut})
def post_message(request: TokenRequest, pk: Number, body: DraftIn) -> Status[Any]:
    return Status(201, services.post_by_id(request.auth, pk, body.draft()).as_dict())


@router.delete("/conversations/{int:pk}/messages/{int:seq}", response={204: None})
def delete_message(request: TokenRequest, pk: Number, seq: Number) -> Status[None]:
    services.delete_message(queries.participant_for(request.auth, pk), seq)
    return NO_CONTENT


# Conversations


@router.get("/conversations", response=Page[ConversationOut])
def list_conversations(request: TokenRequest, window: Query[Window]) -> dict[str, Any]:
    """Latest first, clubs included."""
    recent = queries.recent_participations(request.auth)[window.rows]
    return {"items": _conversations(request, list(recent))}


@router.get("/conversations/{int:pk}", response=ConversationOut)
def get_conversation(request: TokenRequest, pk: Number) -> dict[str, Any]:
    return _conversations(request, [queries.participant_for(request.auth, pk)])[0]


@router.patch("/conversations/{int:pk}", response=ConversationOut)
def change_conversation(request: TokenRequest, pk: Number, body: ChangeIn) -> dict[str, Any]:
    """Mutes it for you, or renames a group."""
    participant = queries.participant_for(request.auth, pk)
    if body.title is not None:
        groups.rename_group(participant, body.title)
    if body.is_muted is not None:
        services.set_muted(participant, body.is_muted)
    return get_conversation(request, pk)


@router.post("/conversations/{int:pk}/read", response={204: None})
def mark_read(request: TokenRequest, pk: Number, body: UptoIn) -> Status[None]:
    unread.mark_read(queries.participant_for(request.auth, pk), body.upto)
    return NO_CONTENT


@router.get("/unread", response=UnreadOut)
def count_unread(request: TokenRequest) -> dict[str, int]:
    """The number on the site's badge."""
    return {"count": unread.unread_count(request.auth)}


def _conversations(request: TokenRequest, own: list[Participant]) -> list[dict[str, Any]]:
    return [
        {
            "id": summary.conversation.pk,
            "kind": summary.conversation.kind,
            "title": summary.title,
            "members": [member.username for member in summary.others],
            "last": summary.last and summary.last.as_dict(),
            "read_seq": summary.participant.read_seq,
            "unread": summary.participant.unread,
            "is_muted": summary.participant.is_muted,
        }
        for summary in queries.summarise(request.auth, own)
    ]


# Groups


@router.post("/groups", response={201: MessageOut})
def start_group(request: TokenRequest, body: GroupIn) -> Status[Any]:
    """Starts a group with its first message."""
    others = [active_member(username) for username in body.members]
    first = groups.start_group(request.auth, others, body.draft(), title=body.title)
    return Status(201, first.as_dict())


@router.post("/conversations/{int:pk}/members", response={204: None})
def add_members(request: TokenRequest, pk: Number, body: MembersIn) -> Status[None]:
    participant = queries.participant_for(request.auth, pk)
    groups.add_to_group(participant, [active_member(username) for username in body.members])
    return NO_CONTENT


@router.delete("/conversations/{int:pk}/members/{username}", response={204: None})
def remove_member(request: TokenRequest, pk: Number, username: str) -> Status[None]:
    """For the group's owner."""
    groups.remove_from_group(queries.participant_for(request.auth, pk), username)
    return NO_CONTENT


@router.post("/conversations/{int:pk}/leave", response={204: None})
def leave_group(request: TokenRequest, pk: Number) -> Status[None]:
    groups.leave_group(queries.participant_for(request.auth, pk))
    return NO_CONTENT


# About an order


@router.post("/orders/{int:number}/messages", response={201: MessageOut})
def write_about_order(request: TokenRequest, number: Number, body: DraftIn) -> Status[Any]:
    """From the buyer to the shop, or from staff who handle orders to the buyer."""
    order = orders.order_for(request.auth, number)
    return Status(201, orders.write_about_order(request.auth, order, body.draft()).as_dict())


@router.get("/orders/{int:number}/conversation", response=ConversationOut)
def get_order_conversation(request: TokenRequest, number: Number) -> dict[str, Any]:
    """404 until someone has written."""
    order = orders.order_for(request.auth, number)
    if (participant := orders.open_order_conversation(request.auth, order)) is None:
        raise Http404(_("Nobody has written about this order."))
    return get_conversation(request, participant.conversation_id)


@router.post("/orders/{int:number}/conversation/dismiss", response={204: None})
def dismiss_question(request: TokenRequest, number: Number, body: UptoIn) -> Status[None]:
    """For staff who handle orders: the buyer's messages up to this `seq` need no answer."""
    orders.dismiss_question(request.auth, number, body.upto)
    return NO_CONTENT


# Settings


@router.get("/me/preferences", response=PreferencesOut, tags=["safety"])
def get_preferences(request: TokenRequest) -> Preferences:
    return Preferences.of(request.auth)


@router.patch("/me/preferences", response=PreferencesOut, tags=["safety"])
def change_preferences(request: TokenRequest, body: PreferencesIn) -> Preferences:
    """Who may write to you, and whether you get mail about unread messages."""
    return services.set_preferences(
        request.auth, accepts=body.accepts, mails_unread=body.mails_unread
    )
