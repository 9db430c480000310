"""Only what a member can still read counts as unread."""

import secrets

import pytest

from messenger import deleting, groups, seats, sending, unread
from messenger.about_orders import writing
from messenger.clubs import founding, joining, moderating
from messenger.drafts import Draft
from messenger.inbox import deliveries
from messenger.notices.tasks import send_missed_notices
from project.privacy.services import delete_account
from shop.desk.roles import appoint_assistant
from social import graph


def say(member, pk):
    return sending.post(seats.seat_for(member, pk), Draft("Hello", secrets.token_hex()))


def count(member, pk):
    return seats.seat_for(member, pk).unread


@pytest.fixture
def cat(make_member):
    return make_member("cat")


@pytest.fixture
def club(ann, bob, cat):
    club = founding.found(cat, name="Club")
    for member in (ann, bob):
        joining.join(club, member)
    return club


@pytest.fixture(params=["direct", "group", "club"])
def pk(request, ann, bob, cat):
    """Of a conversation in which Bob has not read Ann's first message."""
    if request.param == "direct":
        return sending.send(sender=ann, recipient=bob, text="Hi", key="k").conversation_id
    if request.param == "group":
        return groups.start(ann, [bob, cat], Draft("Hi", "k")).conversation_id
    return say(ann, request.getfixturevalue("club").pk).conversation_id


def test_a_message_deleted_unread_is_not_counted(api, ann, bob, pk):
    say(bob, pk), say(ann, pk), say(ann, pk)
    for seq in (1, 1, 4):
        api(ann)("DELETE", f"/conversations/{pk}/messages/{seq}")
    assert api(bob)("GET", "/unread").json()["count"] == 1
    api(bob)("DELETE", f"/conversations/{pk}/messages/2")
    assert (count(ann, pk), count(bob, pk)) == (0, 1)
    for upto, left in ((1, 1), (3, 0)):
        unread.mark_read(seats.seat_for(bob, pk), upto)
        assert count(bob, pk) == left


def test_messages_erased_with_an_account_are_not_counted(ann, bob, pk):
    delete_account(ann, erase_messages=True)
    assert count(bob, pk) == 0


def test_a_deleted_message_does_not_hold_up_the_inbox(ann, bob, cat):
    deleting.erase(sending.send(sender=ann, recipient=bob, text="Oops", key="k"))
    later = sending.send(sender=cat, recipient=bob, text="Hi", key="k")
    unread.mark_read(seats.seat_for(bob, later.conversation_id), 1)
    assert deliveries.waiting(bob) == []


def test_staff_who_come_later_do_not_count_a_deleted_question(ann, bob, make_order, make_book):
    order = make_order({make_book("a"): 1}, member=ann)
    deleting.erase(writing.write(ann, order, Draft("Oops", "1")))
    writing.write(ann, order, Draft("Signed?", "2"))
    appoint_assistant(bob)
    send_missed_notices()
    assert count(bob, order.conversation.pk) == 1


def test_what_a_later_block_hides_is_not_counted(ann, bob, cat, club):
    for pk in (club.pk, groups.start(cat, [ann, bob], Draft("Hi", "k")).conversation_id):
        before = count(bob, pk)
        first, _second = say(ann, pk), say(ann, pk)
        graph.block(ann, bob)
        assert count(bob, pk) == before
        deleting.erase(first)
        assert count(bob, pk) == before
        graph.unblock(ann, bob)
        assert count(bob, pk) == before + 1


def test_a_moderator_counts_the_posts_that_they_now_see(ann, bob, cat, club):
    graph.block(ann, bob)
    say(ann, club.pk)
    moderating.appoint(club, cat, bob)
    assert count(bob, club.pk) == 1
    moderating.dismiss(club, cat, bob)
    assert count(bob, club.pk) == 0
