"""Test code that the messenger's features share."""

import secrets

from django.test import Client

from messenger.conversations.models import Message
from messenger.conversations.queries import participant_for
from messenger.conversations.services import Draft, erase_messages, post_message


def signed_in(member=None):
    """A test client, signed in unless `member` is None."""
    client = Client()
    if member:
        client.force_login(member)
    return client


def post_in(conversation, member, text="Hello"):
    """Posts in the conversation or club with this id."""
    return post_message(participant_for(member, conversation), Draft(text, secrets.token_hex()))


def erase(message):
    erase_messages(Message.objects.filter(pk=message.pk))


def fill(conversation, sender, texts):
    """Appends messages in bulk, with no deliveries. For tests of paging, which need many."""
    conversation.refresh_from_db()
    Message.objects.bulk_create(
        Message(
            conversation=conversation,
            seq=seq,
            sender=sender,
            text=text,
            key_digest=secrets.token_hex(),
        )
        for seq, text in enumerate(texts, start=conversation.last_seq + 1)
    )
    conversation.last_seq += len(texts)
    conversation.save(update_fields=["last_seq"])
