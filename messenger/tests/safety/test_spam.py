import secrets

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.moderation import kinds
from accounts.moderation.models import Report
from messenger import groups, seats, sending, unread
from messenger.clubs import founding, joining, roster
from messenger.clubs import reporting as club_reporting
from messenger.clubs.models import Club
from messenger.drafts import Draft
from messenger.inbox import deliveries
from messenger.live import publishing
from messenger.models import Conversation, Message, Notice
from messenger.safety import reporting, spam
from project.privacy.services import delete_members


def say(member, pk, text="pills"):
    return sending.post(seats.seat_for(member, pk), Draft(text, secrets.token_hex()))


def write(sender, recipient, text="pills"):
    return sending.send(sender=sender, recipient=recipient, text=text, key=secrets.token_hex())


@pytest.fixture
def spammer(make_member):
    return make_member("spammer", name="pills")


@pytest.fixture
def remove(make_member):
    owner = make_member("owner", is_superuser=True)

    def remove_all(*members):
        ids = [member.pk for member in members]
        spam.erase_all_by(ids, moderator=owner)
        delete_members(ids)

    return remove_all


def test_nothing_that_they_posted_is_left(ann, bob, spammer, remove, drift, monkeypatch):
    write(spammer, ann), write(spammer, bob)
    answered = write(bob, spammer, "Stop").conversation_id
    groups.start(spammer, [ann, bob], Draft("pills", "1"), title="pills")
    group = groups.start(spammer, [ann, bob], Draft("pills", "2"), title="pills").conversation_id
    say(bob, group, "Who is this?")
    theirs, shared = (founding.found(spammer, name=f"pills {n}") for n in "12")
    anns = founding.found(ann, name="Poets")
    joining.join(anns, spammer)
    for club in (theirs, shared):
        joining.join(club, bob)
        joining.join(club, ann)
    say(bob, shared.pk, "Hello?")
    for club in (theirs, shared, anns):
        say(spammer, club.pk)
    events = []
    monkeypatch.setattr(publishing, "_publish", lambda *event: events.append(event))

    remove(spammer)

    kept = {answered, group, shared.pk, anns.pk}
    assert set(Conversation.objects.values_list("pk", flat=True)) == kept
    for rows in (Conversation.objects, Message.objects, Notice.objects, Club.objects):
        assert "pills" not in str(list(rows.values()))
    assert [item["text"] for item in deliveries.waiting(ann) if item["text"]] == ["Who is this?"]
    assert (unread.unread_count(ann), roster.host(shared)) == (2, bob)
    assert (f"club:{anns.pk}", "deleted", {"conversation": anns.pk, "seq": 1}) in events
    assert (f"member:{ann.pk}", "left", {"conversation": theirs.pk}) in events
    assert drift() == []


def test_reports_about_them_are_settled_and_their_own_dropped(ann, bob, spammer, remove):
    message = write(spammer, ann)
    club = founding.found(spammer, name="pills")
    for subject in (
        reporting.message_subject(ann, message.conversation_id, 1),
        club_reporting.subject(club),
        kinds.profile_subject(bob),
    ):
        reporting.report(ann, subject, "spam")
    reporting.report(spammer, kinds.profile_subject(bob), "spam", note="pills")
    remove(spammer)
    assert list(Report.objects.order_by("pk").values_list("outcome", "decided_by")) == [
        ("removed", "owner"),
        ("removed", "owner"),
        ("open", ""),
    ]
    assert ann.notices.filter(kind="report").count() == 2


def test_its_queries_do_not_grow_with_accounts_or_messages(ann, bob, make_member):
    club = founding.found(ann, name="Poets")
    costs = []
    for size in (1, 6):
        spammers = [make_member(f"s{size}-{n}") for n in range(size)]
        for spammer in spammers:
            joining.join(club, spammer)
            groups.start(spammer, [ann, bob], Draft("pills", "g"))
            founding.found(spammer, name="pills")
            for _ in range(size):
                write(spammer, ann), say(spammer, club.pk)
        with CaptureQueriesContext(connection) as queries:
            spam.erase_all_by([spammer.pk for spammer in spammers], moderator=bob)
        costs.append(len(queries))
        delete_members([spammer.pk for spammer in spammers])
    assert costs[0] == costs[1]
    assert unread.unread_count(ann) == 0
