import secrets

import pytest

from messenger.conversations import groups, queries
from messenger.conversations.services import Draft, send_message


@pytest.fixture
def say(db):
    def say(sender, recipient, text="", book=""):
        key = secrets.token_hex()
        return send_message(sender=sender, recipient=recipient, text=text, key=key, book_sku=book)

    return say


@pytest.fixture
def as_bob(client, bob):
    client.force_login(bob)
    return client


@pytest.fixture
def url(say, ann, bob):
    """Of a conversation in which Ann has written to Bob."""
    return say(ann, bob, "a private word").conversation.get_absolute_url()


@pytest.fixture
def group(ann, bob, make_member):
    """Ann's side of a group with Bob and Cleo."""
    first = groups.start_group(
        ann, [bob, make_member("cleo", name="Cleo")], Draft("Hello all", "k")
    )
    return queries.participant_for(ann, first.conversation_id)
