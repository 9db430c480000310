import secrets

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.moderation import kinds
from accounts.moderation.models import Report
from messenger import pubsub
from messenger.clubs.models import Club
from messenger.clubs.queries import club_host
from messenger.clubs.services import join_club, start_club
from messenger.conversations import groups, unread
from messenger.conversations.models import Conversation, Message
from messenger.conversations.queries import participant_for
from messenger.conversations.services import Draft, post_message, send_message
from messenger.inbox.queries import waiting_deliveries
from messenger.moderation import services, subjects
from messenger.notices.models import Notice
from project.privacy.services import delete_members


def say(member, pk, text="pills"):
    return post_message(participant_for(member, pk), Draft(text, secrets.token_hex()))


def write(sender, recipient, text="pills"):
    return send_message(sender=sender, recipient=recipient, text=text, key=secrets.token_hex())


@pytest.fixture
def spammer(make_member):
    return make_member("spammer", name="pills")


@pytest.fixture
def remove(make_member):
    owner = make_member("owner", is_superuser=True)

    def remove_all(*members):
        ids = [member.pk for member in members]
        services.erase_spam_by(ids, moderator=owner)
        delete_members(ids)

    return remove_all


def test_nothing_that_they_posted_is_left(ann, bob, spammer, remove, drift, monkeypatch):
    write(spammer, ann), write(spammer, bob)
    answered = write(bob, spammer, "Stop").conversation_id
    groups.start_group(spammer, [ann, bob], Draft("pills", "1"), title="pills")
    group = groups.start_group(
        spammer, [ann, bob], Draft("pills", "2"), title="pills"
    ).conversation_id
    say(bob, group, "Who is this?")
    theirs, shared = (start_club(spammer, name=f"pills {n}") for n in "12")
    anns = start_club(ann, name="Poets")
    join_club(anns, spammer)
    for club in (theirs, shared):
        join_club(club, bob)
        join_club(club, ann)
    say(bob, shared.pk, "Hello?")
    for club in (theirs, shared, anns):
        say(spammer, club.pk)
    events = []
    monkeypatch.setattr(pubsub, "_publish", lambda *event: events.append(event))

    remove(spammer)

    kept = {answered, group, shared.pk, anns.pk}
    assert set(Conversation.objects.values_list("pk", flat=True)) == kept
    for rows in (Conversation.objects, Message.objects, Notice.objects, Club.objects):
        assert "pills" not in str(list(rows.values()))
    assert [item["text"] for item in waiting_deliveries(ann) if item["text"]] == ["Who is this?"]
    assert (unread.unread_count(ann), club_host(shared)) == (2, bob)
    assert (f"club:{anns.pk}", "deleted", {"conversation": anns.pk, "seq": 1}) in events
    assert (f"member:{ann.pk}", "left", {"conversation": theirs.pk}) in events
    assert drift() == []


def test_reports_about_them_are_settled_and_their_own_dropped(ann, bob, spammer, remove):
    message = write(spammer, ann)
    club = start_club(spammer, name="pills")
    for subject in (
        subjects.message_subject(ann, message.conversation_id, 1),
        subjects.club_subject(club),
        kinds.profile_subject(bob),
    ):
        services.submit_report(ann, subject, "spam")
    services.submit_report(spammer, kinds.profile_subject(bob), "spam", note="pills")
    remove(spammer)
    assert list(Report.objects.order_by("pk").values_list("outcome", "decided_by")) == [
        ("removed", "owner"),
        ("removed", "owner"),
        ("open", ""),
    ]
    assert ann.notices.filter(kind="report").count() == 2


def test_its_queries_do_not_grow_with_accounts_or_messages(ann, bob, make_member):
    club = start_club(ann, name="Poets")
    costs = []
    for size in (1, 6):
        spammers = [make_member(f"s{size}-{n}") for n in range(size)]
        for spammer in spammers:
            join_club(club, spammer)
            groups.start_group(spammer, [ann, bob], Draft("pills", "g"))
            start_club(spammer, name="pills")
            for _ in range(size):
                write(spammer, ann), say(spammer, club.pk)
        with CaptureQueriesContext(connection) as queries:
            services.erase_spam_by([spammer.pk for spammer in spammers], moderator=bob)
        costs.append(len(queries))
        delete_members([spammer.pk for spammer in spammers])
    assert costs[0] == costs[1]
    assert unread.unread_count(ann) == 0
