import secrets

import pytest
from django.test import Client

from accounts.models import Member
from messenger import seats, sending
from messenger.clubs import founding, joining
from messenger.clubs.models import Club
from messenger.drafts import Draft
from messenger.models import Seat


@pytest.fixture
def cat(make_member):
    return make_member("cat", name="Cat")


@pytest.fixture
def club(ann, bob):
    """Open. Ann founded it, and Bob is in it."""
    club = founding.found(ann, name="Night readers")
    joining.join(club, bob)
    return club


@pytest.fixture
def private(ann, bob, post):
    club = founding.found(ann, name="Back room", is_private=True)
    joining.invite(club, ann, bob)
    joining.join(club, bob)
    post(club, bob, "A confidence")
    return club


@pytest.fixture
def post(db):
    def write(club, member, text="Hello"):
        return sending.post(seats.seat_for(member, club.pk), Draft(text, secrets.token_hex()))

    return write


@pytest.fixture
def browser(db):
    def signed_in_as(member=None):
        client = Client()
        if member:
            client.force_login(member)
        return client

    return signed_in_as


@pytest.fixture
def grow(db):
    """Fills a club up to this many members."""

    def fill(club, size):
        present = club.conversation.seats.count()
        Member.objects.bulk_create(Member(username=f"reader{n}") for n in range(present, size))
        new = Member.objects.filter(username__startswith="reader", seats=None)
        Seat.objects.bulk_create(
            Seat(conversation_id=club.pk, member_id=pk) for pk in new.values_list("pk", flat=True)
        )
        Club.objects.filter(pk=club.pk).update(size=size)
        assert club.conversation.seats.count() == size

    return fill
