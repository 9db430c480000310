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
