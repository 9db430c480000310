"""Sending. Once one of these functions returns, SQL holds the message and all its deliveries."""

import secrets
from collections.abc import Callable, Sequence

from django.db.models import Exists, OuterRef, Q
from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.queries import active_member
from accounts.services import lock_members, require_confirmed
from core import db
from core.db import after_commit, atomic_write
from core.errors import Conflict, Forbidden, Invalid, Refusal
from core.redis.rate_limit import Rate, RateLimited, count_call
from core.text import fold
from messenger import hiding, seats, unread
from messenger.about_orders import staffing
from messenger.drafts import Draft
from messenger.inbox import deliveries, items
from messenger.live import publishing
from messenger.models import Conversation, Message, Seat
from messenger.safety import reach
from social import graph

RATE = Rate.parse("600/minute")

# Built by the ORM, a send's statements take twice the processor time.
BY_IDENTITY = "SELECT * FROM messenger_conversation WHERE identity = %s"
KEY_IS_USED = "SELECT id FROM messenger_message WHERE sender_id = %s AND key_digest = %s"
ADVANCE = "UPDATE messenger_conversation SET last_seq = %s, active_at = %s WHERE id = %s"
PASS_MARK = """
    UPDATE messenger_seat SET read_seq = read_seq + 1, has_written = TRUE
    WHERE conversation_id = %s AND member_id = %s AND read_seq = %s"""
COUNT_OWN = """
    UPDATE messenger_seat SET own_unread = own_unread + 1, has_written = TRUE
    WHERE conversation_id = %s AND member_id = %s"""


def send(*, sender: Member, recipient: Member, text: str, key: str, book_sku: str = "") -> Message:
    """To one member. Their conversation exists from its first message."""
    if sender == recipient:
        raise Invalid(_("You cannot write to yourself."))
    draft = Draft(text, key, book_sku)
    return within_limits(sender, draft, lambda: _send_direct(sender, recipient, draft))


def post(seat: Seat, draft: Draft) -> Message:
    """To a conversation of any kind that the sender is in."""
    conversation, sender = seat.conversation, seat.member
    if conversation.is_club:
        require_confirmed(sender)
    if conversation.kind != Conversation.Kind.DIRECT:
        return within_limits(sender, draft, lambda: post_to_many(conversation, sender, draft))
    recipient = conversation.members.exclude(pk=sender.pk).first()
    if recipient is None:
        raise Forbidden(_("This member has left."))
    return within_limits(sender, draft, lambda: _send_direct(sender, recipient, draft))


def send_to(sender: Member, username: str, draft: Draft) -> Message:
    """`send`, for a request that names its recipient."""

    def write() -> Message:
        to = active_member(username)
        return send(
            sender=sender, recipient=to, text=draft.text, key=draft.key, book_sku=draft.book_sku
        )

    others = Seat.objects.filter(conversation=OuterRef("conversation")).exclude(member=sender)
    to_another = Exists(others.exclude(member__username=username))
    return unless_stored(
        sender, draft, write, Q(~to_another, conversation__kind=Conversation.Kind.DIRECT)
    )


def post_to(sender: Member, conversation: int, draft: Draft) -> Message:
    """`post`, for a request that names its conversation."""

    def write() -> Message:
        return post(seats.seat_for(sender, conversation), draft)

    return unless_stored(sender, draft, write, Q(conversation=conversation))


def unless_stored(sender: Member, draft: Draft, write: Callable[[], Message], where: Q) -> Message:
    """A retry learns that it was stored, even if the sender could no longer send it."""
    try:
        return write()
    except (Http404, Refusal):
        earlier = sender.sent_messages.filter(where, key_digest=draft.key_digest).first()
        if earlier and _is_repeated(earlier, draft):
            return earlier
        raise


def within_limits(sender: Member, draft: Draft, write: Callable[[], Message]) -> Message:
    """Outside the transaction, so that no lock is held while Redis is asked."""
    draft.check()
    try:
        count_message(sender)
    except RateLimited:
        if not _with_key(sender, draft):  # A retry must always learn that it was stored.
            raise
    return write()


def count_message(sender: Member) -> None:
    count_call(f"messages:{sender.pk}", RATE)


def pair_identity(one: Member, other: Member) -> str:
    return "direct:{}:{}".format(*sorted([one.pk, other.pk]))


@atomic_write
def _send_direct(sender: Member, recipient: Member, draft: Draft) -> Message:
    conversation, is_new = _locked_conversation(pair_identity(sender, recipient))
    lock_members(sender, recipient)
    if earlier := _already_sent(conversation, sender, draft):
        return earlier
    if is_new:
        reach.approach(sender, [recipient])
        conversation.members.add(sender, recipient)
    elif not reach.may_write(sender, recipient, conversation):
        raise Forbidden(_("You cannot write to this member."))
    return _store(conversation, sender, draft, [recipient])


def _locked_conversation(identity: str) -> tuple[Conversation, bool]:
    if found := list(Conversation.objects.raw(db.for_update(BY_IDENTITY), [identity])):
        return found[0], False
    return Conversation.objects.select_for_update().get_or_create(identity=identity)


@atomic_write
def post_to_many(conversation: Conversation, sender: Member, draft: Draft) -> Message:
    """A club's members keep read marks and get no deliveries, so its size costs nothing."""
    seats.lock(conversation)
    if conversation.kind == Conversation.Kind.ORDER:
        staffing.prepare_for_message(conversation)
    others = [] if conversation.is_club else list(conversation.members.exclude(pk=sender.pk))
    lock_members(sender, *others)
    if earlier := _already_sent(conversation, sender, draft):
        return earlier
    if not seats.seats_of(sender).filter(conversation=conversation).exists():
        raise Forbidden(_("You are no longer in this conversation."))
    if conversation.kind == Conversation.Kind.ORDER:
        staffing.require_buyer(conversation.order)
    else:
        kept = hiding.readers_kept_from(sender.pk, conversation.pk, graph.estranged_from(sender))
        unread.withhold_next(conversation, kept)
        others = [other for other in others if other.pk not in kept]
    return _store(conversation, sender, draft, others)


def post_event(conversation: Conversation, doer: Member, what: str) -> Message:
    """A line among the messages that says what someone did."""
    return post_to_many(conversation, doer, Draft(what, secrets.token_hex(), is_event=True))


def _with_key(sender: Member, draft: Draft) -> Message | None:
    used = db.fetch(KEY_IS_USED, sender.pk, draft.key_digest)
    return Message.objects.get(pk=used[0][0]) if used else None


def _already_sent(conversation: Conversation, sender: Member, draft: Draft) -> Message | None:
    earlier = _with_key(sender, draft)
    if earlier and not (
        earlier.conversation_id == conversation.pk and _is_repeated(earlier, draft)
    ):
        raise Conflict(_("That key was used for a different message. This one was not sent."))
    return earlier


def _is_repeated(earlier: Message, draft: Draft) -> bool:
    is_same = (earlier.text, earlier.book_sku) == (draft.text, draft.book_sku)
    return is_same or earlier.deleted_at is not None


def _store(
    conversation: Conversation, sender: Member, draft: Draft, recipients: Sequence[Member]
) -> Message:
    draft.check_book()
    conversation.last_seq += 1
    conversation.active_at = timezone.now()
    db.execute(ADVANCE, conversation.last_seq, conversation.active_at, conversation.pk)
    message = Message.objects.create(
        conversation=conversation,
        seq=conversation.last_seq,
        sender=sender,
        key_digest=draft.key_digest,
        text=draft.text,
        search_text=fold(draft.text),
        book_sku=draft.book_sku,
        is_event=draft.is_event,
        sent_at=conversation.active_at,
    )
    _pass_own_mark(message)
    for recipient in sorted(recipients, key=lambda member: member.pk):  # As a deletion locks them.
        deliveries.deliver(recipient, message)
    if conversation.kind == Conversation.Kind.ORDER:
        staffing.note_answer(message)
    elif not draft.is_event:
        for recipient in recipients:
            graph.strengthen(sender, recipient)
    if conversation.is_club:
        after_commit(publishing.to_club, conversation.pk, "post", items.described(message))
    else:  # For the sender's other devices.
        is_for_shop = conversation.order and conversation.order.member_id != sender.pk
        event = "sent for the shop" if is_for_shop else "sent"
        after_commit(publishing.to_member, sender.pk, event, items.described(message))
    return message


def _pass_own_mark(message: Message) -> None:
    """Only if nothing before it is unread: a reply that crosses a message must not hide it."""
    seat = message.conversation_id, message.sender_id
    if not db.execute(PASS_MARK, *seat, message.seq - 1):
        db.execute(COUNT_OWN, *seat)
