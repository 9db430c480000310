"""Sending a direct message. Once `send` returns, SQL holds it."""

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import members
from accounts.models import Member
from core.errors import Conflict, Forbidden, Invalid
from core.text import digest
from core.transactions import atomic_write
from messenger import inbox
from messenger.conversations import pair_key
from messenger.models import Conversation, Message
from social import graph

MAX_LENGTH = 10_000


@atomic_write
def send(*, sender: Member, recipient: Member, text: str, key: str) -> Message:
    """`key` is the sender's own name for the message: the same key again sends nothing new."""
    _check(sender, recipient, text)
    members.lock(sender, recipient)
    if earlier := Message.objects.filter(sender=sender, key_digest=digest(key)).first():
        if (earlier.text, earlier.conversation.pair) != (text, pair_key(sender, recipient)):
            raise Conflict(_("That key was used for a different message. This one was not sent."))
        return earlier
    if not may_write(sender, recipient):
        raise Forbidden(_("You cannot write to this member."))
    conversation = _direct_conversation(sender, recipient)
    conversation.last_seq += 1
    conversation.active_at = timezone.now()
    conversation.save(update_fields=["last_seq", "active_at"])
    message = Message.objects.create(
        conversation=conversation,
        seq=conversation.last_seq,
        sender=sender,
        key_digest=digest(key),
        text=text,
        sent_at=conversation.active_at,
    )
    # Only if nothing before it is unread: a reply that crosses a message must not hide it.
    caught_up = conversation.participants.filter(member=sender, read_seq=message.seq - 1)
    caught_up.update(read_seq=message.seq)
    inbox.deliver(recipient, message)
    graph.strengthen(sender, recipient)
    return message


def may_write(sender: Member, recipient: Member) -> bool:
    return recipient.is_active and not graph.is_blocked(sender, recipient)


def _check(sender: Member, recipient: Member, text: str) -> None:
    if sender == recipient:
        raise Invalid(_("You cannot write to yourself."))
    if not text.strip():
        raise Invalid(_("Write something first."))
    if len(text) > MAX_LENGTH:
        raise Invalid(_("A message holds at most %(limit)d characters.") % {"limit": MAX_LENGTH})
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise Invalid(_("The text holds half of a character (a lone surrogate).")) from error


def _direct_conversation(one: Member, other: Member) -> Conversation:
    locked = Conversation.objects.select_for_update()
    conversation, is_new = locked.get_or_create(pair=pair_key(one, other))
    if is_new:
        conversation.members.add(one, other)
    return conversation
