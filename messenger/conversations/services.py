"""Sending and deleting messages, adding participants, and changing settings.

When a send returns, SQL holds the message and all its deliveries. Every write locks the
conversation first and members after it; the other order would deadlock.
"""

import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import services as accounts_services
from accounts.models import Member
from accounts.queries import active_member
from core import db
from core.batches import grouped
from core.db import after_commit, atomic_write
from core.errors import Conflict, Forbidden, Invalid, Refusal
from core.redis.rate_limit import Rate, RateLimited, count_call
from core.text import digest, fold
from messenger.conversations import permissions, queries, unread
from messenger.conversations.models import Conversation, Message, Participant, Preferences
from messenger.inbox.models import Delivery
from messenger.inbox.services import deliver_to, invalidate_inboxes
from messenger.pubsub import publish_left, publish_to_club, publish_to_member
from shop.catalogue.models import Book
from shop.catalogue.queries import books_by_sku
from shop.orders.models import Order
from social.graph.queries import blocked_either_way
from social.graph.services import strengthen_follow

MAX_LENGTH = 10_000
RATE = Rate.parse("600/minute")

# Raw SQL: through the ORM, a send takes twice the processor time (the `live` benchmark).
BY_IDENTITY = "SELECT * FROM messenger_conversation WHERE identity = %s"
BY_KEY = "SELECT id FROM messenger_message WHERE sender_id = %s AND key_digest = %s"
SET_LAST_SEQ = "UPDATE messenger_conversation SET last_seq = %s, active_at = %s WHERE id = %s"
MARK_OWN_READ = """
    UPDATE messenger_participant SET read_seq = read_seq + 1, has_written = TRUE
    WHERE conversation_id = %s AND member_id = %s AND read_seq = %s"""
SKIP_OWN = """
    UPDATE messenger_participant SET skipped_count = skipped_count + 1, has_written = TRUE
    WHERE conversation_id = %s AND member_id = %s"""


@dataclass(frozen=True)
class Draft:
    """A message that is not stored yet."""

    text: str
    # An idempotency key, chosen by the sender. Sending the same key again stores nothing new.
    key: str
    book_sku: str = ""
    is_event: bool = False

    @property
    def key_digest(self) -> str:
        return digest(self.key)

    def is_retry_of(self, earlier: Message) -> bool:
        is_same = (earlier.text, earlier.book_sku) == (self.text, self.book_sku)
        return is_same or earlier.deleted_at is not None


# Sending


def send_message(
    *, sender: Member, recipient: Member, text: str, key: str, book_sku: str = ""
) -> Message:
    """Sends a direct message. The first one creates the conversation."""
    if sender == recipient:
        raise Invalid(_("You cannot write to yourself."))
    draft = Draft(text, key, book_sku)
    check_draft(sender, draft)
    return _write_direct(sender, recipient, draft)


def post_message(participant: Participant, draft: Draft) -> Message:
    """Sends a message to an existing conversation of any kind."""
    conversation, sender = participant.conversation, participant.member
    if conversation.is_club:
        accounts_services.require_confirmed(sender)
    if conversation.kind != Conversation.Kind.DIRECT:
        check_draft(sender, draft)
        return write_to_participants(conversation, sender, draft)
    recipient = conversation.members.exclude(pk=sender.pk).first()
    if recipient is None:
        raise Forbidden(_("This member has left."))
    check_draft(sender, draft)
    return _write_direct(sender, recipient, draft)


def send_by_username(sender: Member, username: str, draft: Draft) -> Message:
    """`send_message` for clients that retry. A retry succeeds even if the recipient has gone."""
    try:
        return send_message(
            sender=sender,
            recipient=active_member(username),
            text=draft.text,
            key=draft.key,
            book_sku=draft.book_sku,
        )
    except (Http404, Refusal):
        others = Participant.objects.filter(conversation=OuterRef("conversation"))
        to_someone_else = Exists(others.exclude(member=sender).exclude(member__username=username))
        where = Q(~to_someone_else, conversation__kind=Conversation.Kind.DIRECT)
        if earlier := find_retried(sender, draft, where):
            return earlier
        raise


def post_by_id(sender: Member, conversation: int, draft: Draft) -> Message:
    """`post_message` for clients that retry. A retry succeeds even if the sender has left."""
    try:
        return post_message(queries.participant_for(sender, conversation), draft)
    except (Http404, Refusal):
        if earlier := find_retried(sender, draft, Q(conversation=conversation)):
            return earlier
        raise


def post_event(conversation: Conversation, actor: Member, text: str) -> Message:
    """Adds a line to the conversation that says what `actor` did."""
    draft = Draft(text, secrets.token_hex(), is_event=True)
    return write_to_participants(conversation, actor, draft)


def find_retried(sender: Member, draft: Draft, where: Q) -> Message | None:
    """The stored message that this draft is a retry of, if it also matches `where`."""
    earlier = sender.sent_messages.filter(where, key_digest=draft.key_digest).first()
    return earlier if earlier and draft.is_retry_of(earlier) else None


def check_draft(sender: Member, draft: Draft) -> None:
    """Checks the text and the rate limit.

    Call it before the transaction, so that no lock is held during the call to Redis.
    """
    if not draft.text.strip() and not draft.book_sku:
        raise Invalid(_("Write something first."))
    if len(draft.text) > MAX_LENGTH:
        raise Invalid(_("A message holds at most %(limit)d characters.") % {"limit": MAX_LENGTH})
    try:
        (draft.text + draft.book_sku).encode()
    except UnicodeEncodeError as error:
        raise Invalid(_("The text holds half of a character (a lone surrogate).")) from error
    try:
        count_message(sender)
    except RateLimited:
        if not _message_with_key(sender, draft):  # A retry of a stored message is never limited.
            raise


def count_message(sender: Member) -> None:
    """Counts one message towards the sender's rate limit."""
    count_call(f"messages:{sender.pk}", RATE)


@atomic_write
def _write_direct(sender: Member, recipient: Member, draft: Draft) -> Message:
    identity = Conversation.direct_identity(sender, recipient)
    if found := list(Conversation.objects.raw(db.for_update(BY_IDENTITY), [identity])):
        conversation, is_new = found[0], False
    else:
        locked = Conversation.objects.select_for_update()
        conversation, is_new = locked.get_or_create(identity=identity)
    accounts_services.lock_members(sender, recipient)
    if earlier := _already_sent(conversation, sender, draft):
        return earlier
    if is_new:
        permissions.record_first_contact(sender, [recipient])
        conversation.members.add(sender, recipient)
    elif not permissions.may_write(sender, recipient, conversation):
        raise Forbidden(_("You cannot write to this member."))
    return _store(conversation, sender, draft, [recipient])


@atomic_write
def write_to_participants(conversation: Conversation, sender: Member, draft: Draft) -> Message:
    """Stores a message in a group, a club or an order's conversation. The draft is not checked.

    A club's members get no deliveries, so a post costs the same in a club of any size.
    """
    lock_conversation(conversation)
    is_about_order = conversation.kind == Conversation.Kind.ORDER
    if is_about_order:
        # Members, then participants, then inboxes. A colleague who is reading locks in this order.
        accounts_services.lock_members(*conversation.members.all(), *queries.order_staff())
        sync_order_staff(conversation)
        list(conversation.participants.select_for_update().values_list("pk"))
    others = [] if conversation.is_club else list(conversation.members.exclude(pk=sender.pk))
    accounts_services.lock_members(sender, *others)
    if earlier := _already_sent(conversation, sender, draft):
        return earlier
    if not queries.participations_of(sender).filter(conversation=conversation).exists():
        raise Forbidden(_("You are no longer in this conversation."))
    if is_about_order:
        require_buyer(conversation.order)
    else:
        # A block hides the message from these members, so it must not count as unread for them.
        blocked = queries.blocked_readers(sender.pk, conversation.pk, blocked_either_way(sender))
        skipping = conversation.participants.filter(member__in=blocked)
        skipping.update(skipped_count=F("skipped_count") + 1)
        others = [other for other in others if other.pk not in blocked]
    return _store(conversation, sender, draft, others)


@atomic_write
def write_without_delivery(conversation: Conversation, sender: Member, draft: Draft) -> Message:
    """For comments. The caller has locked the conversation, and checked draft and sender."""
    accounts_services.lock_members(sender)
    return _already_sent(conversation, sender, draft) or _store(conversation, sender, draft, [])


def _message_with_key(sender: Member, draft: Draft) -> Message | None:
    rows = db.fetch(BY_KEY, sender.pk, draft.key_digest)
    return Message.objects.get(pk=rows[0][0]) if rows else None


def _already_sent(conversation: Conversation, sender: Member, draft: Draft) -> Message | None:
    earlier = _message_with_key(sender, draft)
    if earlier and not (earlier.conversation_id == conversation.pk and draft.is_retry_of(earlier)):
        raise Conflict(_("That key was used for a different message. This one was not sent."))
    return earlier


def _store(
    conversation: Conversation, sender: Member, draft: Draft, recipients: Sequence[Member]
) -> Message:
    """Numbers, saves and delivers a message. The caller has locked the conversation and members."""
    if sku := draft.book_sku:
        # The result is compared again in Python, since MySQL's collation is not exact.
        listed = books_by_sku(Book.objects.for_cards(), [sku])
        if sku not in listed:
            raise Invalid(_("The shop has no such book."))

    conversation.last_seq += 1
    conversation.active_at = timezone.now()
    db.execute(SET_LAST_SEQ, conversation.last_seq, conversation.active_at, conversation.pk)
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

    # The sender's read mark moves only if they had read everything before. Otherwise a reply
    # that crossed another message would mark that one read.
    if not db.execute(MARK_OWN_READ, conversation.pk, sender.pk, message.seq - 1):
        db.execute(SKIP_OWN, conversation.pk, sender.pk)

    # In id order, which is also the order in which a deletion locks inboxes.
    for recipient in sorted(recipients, key=lambda member: member.pk):
        deliver_to(recipient, Delivery(message=message))
    if conversation.kind == Conversation.Kind.ORDER:
        _record_shop_answer(message)
    elif not draft.is_event:
        for recipient in recipients:
            strengthen_follow(sender, recipient)

    if conversation.is_club:
        after_commit(publish_to_club, conversation.pk, "post", message.as_dict())
    elif conversation.kind != Conversation.Kind.COMMENTS:  # For the sender's other devices.
        is_for_shop = conversation.order and conversation.order.member_id != sender.pk
        event = "sent for the shop" if is_for_shop else "sent"
        after_commit(publish_to_member, sender.pk, event, message.as_dict())
    return message


# The shop's side of a conversation about an order


def require_buyer(order: Order | None) -> Member:
    if buyer := queries.active_buyer(order):
        return buyer
    raise Conflict(_("This buyer has no account to read messages in. Write by email instead."))


def sync_order_staff(conversation: Conversation) -> None:
    """Makes the shop's participants exactly the staff who handle orders today."""
    for_shop = conversation.participants.filter(role=Participant.Role.SHOP)
    for participant in for_shop.exclude(member__in=queries.order_staff()):
        remove_participants(conversation, participant.member)
    for member in queries.order_staff().exclude(participations__conversation=conversation):
        add_participant(conversation, member, role=Participant.Role.SHOP, history=True)


def mark_answered(conversation: int, upto: int) -> None:
    Conversation.objects.filter(pk=conversation, answered_seq__lt=upto).update(answered_seq=upto)


def _record_shop_answer(message: Message) -> None:
    """A message from the shop answers all before it, and marks them read for the other staff."""
    for_shop = message.conversation.participants.filter(role=Participant.Role.SHOP)
    staff = list(for_shop.select_related("member"))
    colleagues = [each for each in staff if each.member_id != message.sender_id]
    if len(colleagues) < len(staff):
        mark_answered(message.conversation_id, message.seq)
        for colleague in colleagues:
            unread.mark_read(colleague, message.seq)


# Deleting


def delete_message(participant: Participant, seq: int) -> None:
    """Deletes the member's own message for everyone. A club's moderator may delete any."""
    readable = queries.readable_from(participant.first_seq)
    message = get_object_or_404(participant.conversation.messages.filter(readable), seq=seq)
    if not message.deleted_at and not participant.may_delete(message):
        raise Forbidden(_("You cannot delete this message."))
    erase_messages(Message.objects.filter(pk=message.pk))


@atomic_write
def erase_messages(messages: QuerySet[Message]) -> None:
    """Empties messages, and updates inboxes, unread counts and open pages to match.

    The caller has checked permission.
    """
    senders = dict(messages.filter(deleted_at=None).values_list("pk", "sender"))
    accounts_services.lock_members(*{Member(pk=pk) for pk in senders.values() if pk})
    rows = Message.objects.filter(pk__in=senders, deleted_at=None)
    locked = rows.select_for_update().only("conversation", "seq", "sender")
    erased = grouped((message.conversation_id, message) for message in locked)
    rows.update(text="", search_text="", book_sku="", deleted_at=timezone.now())

    clubs = Conversation.objects.filter(pk__in=erased, kind=Conversation.Kind.CLUB)
    posts = {club: erased.pop(club) for club in clubs.values_list("pk", flat=True)}
    for club, deleted in posts.items():
        unread.recount_after_deleted_posts(club, deleted)
    participants = Participant.objects.filter(conversation__in=erased)
    unread.recount_unread(participants)
    delivered = Delivery.objects.filter(message__in=senders)
    invalidate_inboxes(set(delivered.values_list("inbox", flat=True)))

    pairs = participants.values_list("member", "conversation")
    after_commit(_publish_deleted, publish_to_club, posts.items())
    after_commit(_publish_deleted, publish_to_member, [(who, erased[pk]) for who, pk in pairs])


def _publish_deleted(
    publish: Callable[..., None], deleted: Iterable[tuple[int, list[Message]]]
) -> None:
    for audience, messages in deleted:
        for message in messages:
            data = {"conversation": message.conversation_id, "seq": message.seq}
            publish(audience, "deleted", data)


# Participants and settings


def lock_conversation(conversation: Conversation) -> None:
    """Takes the row lock and reloads the row."""
    try:
        conversation.refresh_from_db(from_queryset=Conversation.objects.select_for_update())
    except Conversation.DoesNotExist:
        raise Http404 from None


def add_participant(
    conversation: Conversation,
    member: Member,
    *,
    role: str = Participant.Role.MEMBER,
    history: bool,
) -> Participant:
    """Earlier messages count as read, and are visible only with `history`.

    The caller holds the conversation's lock.
    """
    last = conversation.last_seq
    participant, is_new = Participant.objects.get_or_create(
        conversation=conversation,
        member=member,
        defaults={"role": role, "read_seq": last, "first_seq": 1 if history else last + 1},
    )
    if is_new:
        after_commit(publish_to_member, member.pk, "joined", {"conversation": conversation.pk})
    return participant


def remove_participants(conversation: Conversation, *leavers: Member) -> None:
    """The caller holds the conversation's lock."""
    rows = Participant.objects.filter(conversation=conversation, member__in=leavers)
    removed = list(rows.values_list("member", "conversation"))
    rows.delete()
    after_commit(publish_left, removed)


@atomic_write
def set_muted(participant: Participant, is_muted: bool) -> None:
    """A muted conversation still delivers, but adds nothing to the badge and sends no mail."""
    Participant.objects.filter(pk=participant.pk).update(is_muted=is_muted)
    participant.is_muted = is_muted
    data = {"conversation": participant.conversation_id}
    after_commit(publish_to_member, participant.member_id, "read", data)


@atomic_write
def set_preferences(
    member: Member, *, accepts: str | None = None, mails_unread: bool | None = None
) -> Preferences:
    """A setting that is None stays as it is."""
    accounts_services.lock_members(member)
    given = {"accepts": accepts, "mails_unread": mails_unread}
    changes = {name: value for name, value in given.items() if value is not None}
    return Preferences.objects.update_or_create(member=member, defaults=changes)[0]
