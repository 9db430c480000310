"""Data that an earlier version stored survives the migrations."""

import pytest
from django.contrib.auth.models import Group, Permission
from django.core.management import call_command
from django.db.migrations.loader import MigrationLoader

from messenger.clubs.queries import ClubAccess
from messenger.clubs.services import edit_club, join_club, start_club
from messenger.conversations import groups, orders, unread
from messenger.conversations.models import Conversation, Departure, Participant
from messenger.conversations.queries import messages_after, participant_for
from messenger.conversations.services import Draft, post_message, send_message
from messenger.moderation import subjects
from messenger.tests.helpers import erase
from social.graph.services import block_member


@pytest.fixture
def editions_stay(db, monkeypatch):
    """Going back takes the shop's later migrations too, and the move to editions is one-way."""
    for (app, name), migration in MigrationLoader(None).disk_migrations.items():
        if app == "shop" and name >= "0016":
            monkeypatch.setattr(type(migration), "operations", [])


@pytest.mark.usefixtures("editions_stay")
def test_it_opens_whole_and_no_post_becomes_public(ann, bob, make_member, make_order, make_book):
    def say(member, pk, text):
        return post_message(participant_for(member, pk), Draft(text, text))

    cat, dan = make_member("cat"), make_member("dan")
    owner = make_member("owner", is_staff=True, is_superuser=True)
    group = groups.start_group(ann, [bob, cat], Draft("Hi", "g"), title="Us").conversation_id
    groups.rename_group(participant_for(bob, group), "Poets")
    groups.leave_group(participant_for(cat, group))
    club = start_club(ann, name="Club", is_private=True)
    say(ann, club.pk, "Secret")
    edit_club(club, ann, is_private=False)
    join_club(club, cat)
    join_club(club, dan)
    say(cat, club.pk, "Aloud")
    block_member(dan, cat)
    erase(send_message(sender=ann, recipient=dan, text="Oops", key="d"))
    Participant.objects.filter(member=dan).update(skipped_count=0)
    book = make_book("a")
    asked, answered = (make_order({book: 1}, member=bob) for _ in range(2))
    for order in (asked, answered):
        orders.write_about_order(bob, order, Draft("When?", str(order)))
    orders.write_about_order(owner, answered, Draft("Today.", "o"))

    readers = Group.objects.create(name="Readers")
    readers.permissions.set(
        Permission.objects.filter(codename__in=["view_participant", "change_nonmember"])
    )

    try:
        call_command("migrate", "messenger", "0002", verbosity=0)
        assert set(readers.permissions.values_list("codename", "content_type__model")) == {
            ("view_seat", "seat"),
            ("change_standing", "standing"),
        }
    finally:
        call_command("migrate", verbosity=0)

    assert set(readers.permissions.values_list("codename", "content_type__model")) == {
        ("view_participant", "participant"),
        ("change_nonmember", "nonmember"),
    }
    assert not Permission.objects.filter(codename__regex="_(seat|standing)$").exists()
    assert list(Departure.objects.values_list("member", "was_removed")) == [(cat.pk, False)]
    assert groups.group_owner(Conversation.objects.get(pk=group)) == ann
    assert subjects.group_subject(ann, group).author == bob
    assert [question.order for question in orders.unanswered_questions(owner)] == [asked]
    assert unread.unread_count(dan) == 0
    edit_club(club, ann, is_private=True)
    edit_club(club, ann, is_private=False)
    for posts in (
        ClubAccess(None, club.pk).recent_posts(9),
        messages_after(participant_for(cat, club.pk), 0, 9),
    ):
        assert [post.text for post in posts if not post.is_event] == ["Aloud"]
