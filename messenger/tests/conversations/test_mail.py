import re
import secrets
from urllib.parse import urlsplit

import pytest
from allauth.account.models import EmailAddress
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from accounts import mail
from accounts.models import Mail, Member
from messenger.conversations import groups, queries, services, unread
from messenger.conversations.mail import skip_reminders, unsubscribe_path
from messenger.conversations.models import Preferences
from messenger.conversations.services import Draft, set_preferences
from messenger.tasks import mail_unread
from messenger.tests.helpers import erase
from social.graph.services import block_member


@pytest.fixture
def write(ann, bob, confirm, wait):
    confirm(ann)
    return lambda text, sender=bob: services.send_message(
        sender=sender, recipient=ann, text=text, key=secrets.token_hex()
    )


@pytest.mark.main_flow
def test_what_stays_unread_is_mailed_once_in_one_digest(ann, bob, write, make_member, mails_after):
    first = write("Have you read <Emma> & 𠮷📚?\nBcc: x")
    groups.start_group(bob, [ann, make_member("cy")], Draft("Friday?", "g"), title="Readers")
    assert mails_after(minutes=14) == []
    [mail] = mails_after(minutes=2)
    assert (mail.to, mail.subject) == ("ann@example.org", "2 unread messages at Bookhall")
    assert "> Bob: Have you read <Emma> & 𠮷📚? Bcc: x\n" in mail.body
    assert "Readers\n> Bob: Friday?\n" in mail.body
    assert f"/messages/{first.conversation_id}/\n" in mail.body
    assert mails_after(days=2) == []


def test_the_next_mail_waits_for_hours_and_holds_only_what_is_new(write, mails_after):
    write("one")
    assert len(mails_after(minutes=16)) == 1
    write("two")
    assert mails_after(hours=3) == []
    [mail] = mails_after(minutes=61)
    assert re.findall("> Bob: (.*)", mail.body) == ["two"]


def test_a_fresh_message_gets_its_full_time_when_the_old_one_was_read(ann, bob, write, mails_after):
    write("one")
    mails_after(minutes=16)
    write("two")
    assert mails_after(minutes=235) == []
    unread.mark_read(queries.direct_participant(ann, bob), 2)
    write("three")
    assert mails_after(minutes=6) == []
    [mail] = mails_after(minutes=10)
    assert re.findall("> Bob: (.*)", mail.body) == ["three"]


def test_racing_workers_queue_one_mail(write, wait, race):
    write("one")
    wait(minutes=16)
    race([mail_unread] * 4)
    assert Mail.objects.count() == 1


def test_a_worker_that_dies_midway_loses_no_mail(write, mails_after, monkeypatch):
    write("one")
    with monkeypatch.context() as patch:
        patch.setattr(mail, "queue_mail", lambda **mail: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            mails_after(minutes=16)
    assert len(mails_after(minutes=1)) == 1


REASONS = {
    "read": lambda ann, bob: unread.mark_read(queries.direct_participant(ann, bob), 2),
    "muted": lambda ann, bob: services.set_muted(queries.direct_participant(ann, bob), True),
    "deleted": lambda ann, bob: erase(bob.sent_messages.latest("seq")),
    "blocked": block_member,
    "reader inactive": lambda ann, bob: Member.objects.filter(pk=ann.pk).update(is_active=False),
    "sender inactive": lambda ann, bob: Member.objects.filter(pk=bob.pk).update(is_active=False),
    "unsubscribed": lambda ann, bob: set_preferences(ann, mails_unread=False),
    "unconfirmed": lambda ann, bob: EmailAddress.objects.update(verified=False),
    "passed over": lambda ann, bob: skip_reminders(ann),
}


@pytest.mark.parametrize("reason", REASONS)
def test_no_mail_goes_even_if_it_was_already_due(ann, bob, write, mails_after, reason):
    write("one")
    assert len(mails_after(minutes=16)) == 1
    write("two")
    assert mails_after(minutes=16) == []
    REASONS[reason](ann, bob)
    assert mails_after(hours=5) == []


def test_a_long_backlog_makes_a_short_mail(write, make_member, mails_after, monkeypatch):
    monkeypatch.setattr("messenger.conversations.mail.MAX_CONVERSATIONS", 1)
    monkeypatch.setattr("messenger.conversations.mail.BATCH_SIZE", 2)
    write("older", make_member("cy"))
    for _ in range(5):
        write("x" * 10_000)
    [mail] = mails_after(minutes=16)
    assert mail.subject.startswith("6 unread")
    assert "And 2 more messages." in mail.body
    assert "And 1 more conversation:" in mail.body
    assert len(mail.body) < 1500


def test_a_run_with_nothing_new_costs_the_same_however_much_is_unread(
    write, make_member, mails_after
):
    def queries_at_rest():
        mails_after(hours=5)
        with CaptureQueriesContext(connection) as queries:
            mail_unread()
        return len(queries)

    write("one")
    few = queries_at_rest()
    for number in range(5):
        write("more", make_member(f"m{number}"))
    assert queries_at_rest() == few


def test_one_click_unsubscribes_without_a_cookie_or_redis(
    ann, write, mails_after, mailoutbox, stop_redis
):
    write("one")
    mails_after(minutes=16)
    mail.send_due_mail()
    sent = mailoutbox[0].message()
    assert sent["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    link = sent["List-Unsubscribe"].strip("<>")
    assert link in mailoutbox[0].body
    path, mail_program = urlsplit(link).path, Client(enforce_csrf_checks=True)
    stop_redis()
    assert "Stop mail about unread messages?" in mail_program.get(path).text
    assert Preferences.of(ann).mails_unread
    for _ in range(2):
        assert mail_program.post(path, {"List-Unsubscribe": "One-Click"}).status_code == 200
    assert not Preferences.of(ann).mails_unread


def test_a_link_unsubscribes_its_own_member_and_changes_nothing_else(ann, bob, client):
    Preferences.objects.create(member=ann, accepts="nobody")
    path = unsubscribe_path(ann)
    assert client.post(path.replace(f"/{ann.pk}.", f"/{bob.pk}.")).status_code == 404
    assert client.post("/messages/unsubscribe/책/").status_code == 404
    client.force_login(bob)
    client.post(path)
    assert (Preferences.of(ann).mails_unread, Preferences.of(ann).accepts) == (False, "nobody")
    assert Preferences.of(bob).mails_unread
