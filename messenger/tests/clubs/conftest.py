import pytest

from accounts.models import Member
from messenger.clubs import services
from messenger.clubs.models import Club
from messenger.conversations.models import Participant
from messenger.tests.helpers import post_in


@pytest.fixture
def club(ann, bob):
    """Open. Ann started it, and Bob is in it."""
    club = services.start_club(ann, name="Night readers")
    services.join_club(club, bob)
    return club


@pytest.fixture
def private(ann, bob, post):
    club = services.start_club(ann, name="Back room", is_private=True)
    services.invite_to_club(club, ann, bob)
    services.join_club(club, bob)
    post(club, bob, "A confidence")
    return club


@pytest.fixture
def grow(db):
    """Fills a club up to this many members."""

    def fill(club, size):
        present = club.conversation.participants.count()
        Member.objects.bulk_create(Member(username=f"reader{n}") for n in range(present, size))
        new = Member.objects.filter(username__startswith="reader", participations=None)
        Participant.objects.bulk_create(
            Participant(conversation_id=club.pk, member_id=pk)
            for pk in new.values_list("pk", flat=True)
        )
        Club.objects.filter(pk=club.pk).update(size=size)
        assert club.conversation.participants.count() == size

    return fill


@pytest.fixture
def post(db):
    return lambda club, member, text="Hello": post_in(club.pk, member, text)
