import secrets

import pytest

from messenger import groups, seats
from messenger.drafts import Draft
from messenger.sending import send


@pytest.fixture
def say(db):
    def say(sender, recipient, text="", book=""):
        key = secrets.token_hex()
        return send(sender=sender, recipient=recipient, text=text, key=key, book_sku=book)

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
    """Ann's seat, among Bob and Cleo."""
    first = groups.start(ann, [bob, make_member("cleo", name="Cleo")], Draft("Hello all", "k"))
    return seats.seat_for(ann, first.conversation_id)
