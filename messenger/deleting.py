"""Taking a message back, for everyone."""

from collections.abc import Callable, Iterable

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.batches import grouped
from core.db import after_commit, atomic_write
from core.errors import Forbidden
from messenger import history, unread
from messenger.inbox import deliveries
from messenger.live import publishing
from messenger.models import Conversation, Delivery, Message, Seat


def message_for(seat: Seat, seq: int) -> Message:
    visible = seat.conversation.messages.filter(history.readable_from(seat.first_seq))
    return get_object_or_404(visible, seq=seq)


def may_delete(seat: Seat, message: Message) -> bool:
    moderates = seat.conversation.is_club and seat.role == Seat.Role.MODERATOR
    is_own = message.sender_id == seat.member_id
    return (is_own or moderates) and not message.is_event and not message.deleted_at


def delete(seat: Seat, seq: int) -> None:
    """One's own message, or as a club's moderator anyone's."""
    message = message_for(seat, seq)
    if not message.deleted_at and not may_delete(seat, message):
        raise Forbidden(_("You cannot delete this message."))
    erase(message)


def erase(message: Message) -> None:
    """For a caller that has authorised it."""
    empty(Message.objects.filter(pk=message.pk))


@atomic_write
def empty(messages: QuerySet[Message]) -> None:
    """Their places stay. Inboxes, unread counts and open pages follow."""
    senders = dict(messages.filter(deleted_at=None).values_list("pk", "sender"))
    lock_members(*{Member(pk=pk) for pk in senders.values() if pk})
    standing = Message.objects.filter(pk__in=senders, deleted_at=None)
    found = standing.select_for_update().only("conversation", "seq", "sender")
    emptied = grouped((message.conversation_id, message) for message in found)
    standing.update(text="", search_text="", book_sku="", deleted_at=timezone.now())
    clubs = Conversation.objects.filter(pk__in=emptied, kind=Conversation.Kind.CLUB)
    posts = {club: emptied.pop(club) for club in clubs.values_list("pk", flat=True)}
    for club, deleted in posts.items():
        unread.discount_posts(club, deleted)
    seated = Seat.objects.filter(conversation__in=emptied)
    unread.recount(seated)
    delivered = Delivery.objects.filter(message__in=senders)
    deliveries.revise(set(delivered.values_list("inbox", flat=True)))
    readers = [(member, emptied[pk]) for member, pk in seated.values_list("member", "conversation")]
    after_commit(_tell, publishing.to_club, posts.items())
    after_commit(_tell, publishing.to_member, readers)


def _tell(publish: Callable[..., None], deleted: Iterable[tuple[int, list[Message]]]) -> None:
    for channel, messages in deleted:
        for message in messages:
            publish(
                channel, "deleted", {"conversation": message.conversation_id, "seq": message.seq}
            )
