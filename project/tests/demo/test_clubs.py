import pytest

from messenger.clubs.models import Club
from messenger.clubs.queries import club_host
from messenger.clubs.services import join_club
from messenger.conversations.services import Draft, write_to_participants
from project.demo import community
from project.privacy.services import delete_members


@pytest.mark.parametrize("has_written", [False, True])
def test_a_demo_club_outlives_the_demo_only_if_a_real_member_wrote_there(
    make_member, make_book, ann, has_written
):
    make_book("demo-dracula")
    make_book("demo-twenty-thousand-leagues")
    people = {username: make_member(username) for username, _name, _bio in community.MEMBERS}
    community.add_clubs(people)
    club = Club.objects.get(is_private=False)
    join_club(club, ann)
    if has_written:
        write_to_participants(club.conversation, ann, Draft("Mine", "k"))
    ids = [member.pk for member in people.values()]
    community.remove_clubs(ids)
    delete_members(ids)
    left = [(club_host(club), club.size) for club in Club.objects.all()]
    assert left == ([(ann, 1)] if has_written else [])
