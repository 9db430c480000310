"""Only what a member can still read counts as unread."""

import pytest

from messenger.clubs.services import appoint_moderator, dismiss_moderator, join_club, start_club
from messenger.conversations import groups, orders, queries, services, unread
from messenger.conversations.services import Draft
from messenger.inbox.queries import waiting_deliveries
from messenger.tasks import follow_staff_changes
from messenger.tests.helpers import erase, post_in
from project.privacy.services import delete_account
from shop.desk.roles import appoint_assistant
from social.graph.services import block_member, unblock_member


def count(member, pk):
    return queries.participant_for(member, pk).unread


@pytest.fixture
def club(ann, bob, cat):
    club = start_club(cat, name="Club")
    for member in (ann, bob):
        join_club(club, member)
    return club


@pytest.fixture(params=["direct", "group", "club"])
def pk(request, ann, bob, cat):
    """Of a conversation in which Bob has not read Ann's first message."""
    if request.param == "direct":
        return services.send_message(sender=ann, recipient=bob, text="Hi", key="k").conversation_id
    if request.param == "group":
        return groups.start_group(ann, [bob, cat], Draft("Hi", "k")).conversation_id
    return post_in(request.getfixturevalue("club").pk, ann).conversation_id


def test_a_message_deleted_unread_is_not_counted(api, ann, bob, pk):
    post_in(pk, bob), post_in(pk, ann), post_in(pk, ann)
    for seq in (1, 1, 4):
        api(ann)("DELETE", f"/conversations/{pk}/messages/{seq}")
    assert api(bob)("GET", "/unread").json()["count"] == 1
    api(bob)("DELETE", f"/conversations/{pk}/messages/2")
    assert (count(ann, pk), count(bob, pk)) == (0, 1)
    for upto, left in ((1, 1), (3, 0)):
        unread.mark_read(queries.participant_for(bob, pk), upto)
        assert count(bob, pk) == left


def test_messages_erased_with_an_account_are_not_counted(ann, bob, pk):
    delete_account(ann, erase_messages=True)
    assert count(bob, pk) == 0


def test_a_deleted_message_does_not_hold_up_the_inbox(ann, bob, cat):
    erase(services.send_message(sender=ann, recipient=bob, text="Oops", key="k"))
    later = services.send_message(sender=cat, recipient=bob, text="Hi", key="k")
    unread.mark_read(queries.participant_for(bob, later.conversation_id), 1)
    assert waiting_deliveries(bob) == []


def test_staff_who_come_later_do_not_count_a_deleted_question(ann, bob, make_order, make_book):
    order = make_order({make_book("a"): 1}, member=ann)
    erase(orders.write_about_order(ann, order, Draft("Oops", "1")))
    orders.write_about_order(ann, order, Draft("Signed?", "2"))
    appoint_assistant(bob)
    follow_staff_changes()
    assert count(bob, order.conversation.pk) == 1


def test_what_a_later_block_hides_is_not_counted(ann, bob, cat, club):
    for pk in (club.pk, groups.start_group(cat, [ann, bob], Draft("Hi", "k")).conversation_id):
        before = count(bob, pk)
        first, _second = post_in(pk, ann), post_in(pk, ann)
        block_member(ann, bob)
        assert count(bob, pk) == before
        erase(first)
        assert count(bob, pk) == before
        unblock_member(ann, bob)
        assert count(bob, pk) == before + 1


def test_a_moderator_counts_the_posts_that_they_now_see(ann, bob, cat, club):
    block_member(ann, bob)
    post_in(club.pk, ann)
    appoint_moderator(club, cat, bob)
    assert count(bob, club.pk) == 1
    dismiss_moderator(club, cat, bob)
    assert count(bob, club.pk) == 0
