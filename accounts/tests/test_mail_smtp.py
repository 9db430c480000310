"""The outbox against a real mail server."""

import re
from datetime import timedelta

import pytest
from allauth.account.models import EmailAddress
from django.test import Client
from django.utils import timezone

from accounts.mail import (
    failing_mail,
    queue_mail,
    send_again,
    send_due_mail,
    unsubscribe_headers,
)
from accounts.models import Mail
from core import hold
from core.errors import Refusal
from messenger.conversations.models import Preferences
from messenger.conversations.services import send_message
from messenger.tasks import mail_unread
from project import environment

pytestmark = pytest.mark.usefixtures("db")


def queue(*names, **more):
    for name in names:
        queue_mail(to=f"{name}@example.org", subject="Hi", body="안녕", sender_name="Ink", **more)


def later(monkeypatch, **passed):
    then = timezone.now() + timedelta(**passed)
    monkeypatch.setattr(timezone, "now", lambda: then)


@pytest.mark.parametrize(
    ("url", "port", "tls"),
    [
        ("smtps://u:p@mail.example:465", 465, "SSL"),
        ("smtps://u:p@mail.example", 465, "SSL"),
        ("smtps://u:p@mail.example:587", 587, "TLS"),
        ("smtp+ssl://u:p@mail.example", 465, "SSL"),
        ("smtp+tls://u:p@mail.example:587", 587, "TLS"),
        ("smtp+tls://u:p@mail.example:465", 465, "SSL"),
        ("smtp+tls://u:p@mail.example", 587, "TLS"),
        ("smtp://u:p@mail.example:587", 587, "TLS"),
        ("smtp://u:p@mail.example:465", 465, "SSL"),
        ("smtp://u:p@mail.example:25", 25, "TLS"),
        ("smtp://u:p@mail.example:25?email_use_tls=0", 25, "TLS"),
        ("smtp://u:p@mail.example", 587, "TLS"),
        ("smtp://mail.example:2000?email_use_tls=1", 2000, "TLS"),
        ("smtp://u:p@localhost:1025", 1025, ""),
        ("smtp://localhost", 25, ""),
    ],
)
def test_tls_is_as_the_port_needs_and_no_password_leaves_in_the_clear(url, port, tls):
    found = environment.mail_server(url)
    assert found["EMAIL_PORT"] == port
    assert "".join(kind for kind in ("TLS", "SSL") if found.get(f"EMAIL_USE_{kind}")) == tls


@pytest.mark.parametrize("password", ["hunter/2", "123/hunter", "12#hunter", "1?hunter", "[hunter"])
def test_a_password_that_breaks_the_url_gets_a_hint_and_is_not_repeated(monkeypatch, password):
    monkeypatch.setenv("EMAIL_URL", f"smtp+tls://shop:{password}@mail.example:587")
    with pytest.raises(Refusal, match="%2F") as refused:
        environment.mail_settings()
    assert "hunter" not in str(refused.value) and refused.value.__cause__ is None


@pytest.mark.parametrize(("scheme", "tls"), [("smtp+tls", "starttls"), ("smtps", "implicit")])
def test_a_batch_goes_over_one_encrypted_connection_with_one_login(mail_server, scheme, tls):
    server = mail_server(f"{scheme}://shop%40example.org:a%2Fb+c@localhost", tls)
    queue("ann", "bob")
    send_due_mail()
    assert [mail.get_content().strip() for mail in server.mails] == ["안녕", "안녕"]
    assert server.encrypted == [True, True] and len(server.peers) == 1
    assert server.logins == [("shop@example.org", "a/b+c")]
    assert not Mail.objects.filter(sent_at=None).exists()


@pytest.mark.parametrize(
    ("host", "tls", "reason"),
    [("localhost", None, "STARTTLS"), ("127.0.0.1", "starttls", "certificate")],
)
def test_no_password_goes_to_a_server_without_tls_or_under_another_name(
    mail_server, host, tls, reason
):
    server = mail_server(f"smtp+tls://shop:secret@{host}", tls)
    queue("ann")
    send_due_mail()
    assert (server.logins, server.mails) == ([], [])
    assert reason in failing_mail().get().error


def test_a_wrong_password_uses_no_attempts_and_all_goes_once_it_is_mended(mail_server):
    mail_server("smtp+tls://shop:wrong@localhost", "starttls")
    queue("ann", "bob")
    send_due_mail()
    assert [("535" in mail.error, mail.attempts) for mail in failing_mail()] == [(True, 0)] * 2
    server = mail_server("smtp+tls://shop:right@localhost", "starttls")
    send_again(Mail.objects.first())
    send_due_mail()
    assert len(server.mails) == 2


def test_a_refused_recipient_holds_up_nobody_else(mail_server):
    server = mail_server()
    queue("nobody", "bob")
    send_due_mail()
    assert [mail["To"] for mail in server.mails] == ["bob@example.org"]
    assert "No such mailbox" in failing_mail().get().error


def test_a_server_that_hangs_is_tried_once_however_many_tasks_come(
    silent_server, mail_server, monkeypatch
):
    for name in ("ann", "bob", "cleo"):
        queue(name, name)
        send_due_mail()
    assert silent_server() == 1
    assert ["timed out" in mail.error for mail in failing_mail()] == [True] * 6
    server = mail_server()
    later(monkeypatch, minutes=2)
    send_due_mail()
    assert len(server.mails) == 6


def test_a_mail_at_which_the_server_hangs_ends_the_batch_and_then_goes_last(
    mail_server, settings, monkeypatch
):
    server, settings.EMAIL_TIMEOUT = mail_server(), 2
    queue("slow", "bob")
    send_due_mail()
    assert server.mails == [] and failing_mail().count() == 2
    later(monkeypatch, minutes=2)
    send_due_mail()
    assert [mail["To"] for mail in server.mails] == ["bob@example.org"]


def test_a_slow_server_gives_the_worker_back_between_mails(mail_server, monkeypatch):
    server = mail_server()
    monkeypatch.setattr("accounts.mail.BATCH_SECONDS", 0)
    queue("ann", "bob")
    send_due_mail()
    assert len(server.mails) == 1 and not failing_mail().exists()


def test_a_live_site_without_a_server_keeps_mail_until_it_has_one(
    no_mail_server, mail_server, settings, staff_client, capsys
):
    settings.SITE_URL = "http://shop.example"
    queue("ann")
    for _ in range(Mail.MAX_ATTEMPTS + 1):
        send_due_mail()
    assert "ann@example.org" not in capsys.readouterr().out
    first_screen = staff_client.get("/admin/").text
    assert "Mail not sent" in first_screen and "No mail server is set" in first_screen
    server = mail_server()
    send_due_mail()
    assert len(server.mails) == 1 and not failing_mail().exists()


def test_mail_waits_while_a_restored_site_is_on_hold(mail_server):
    server = mail_server()
    queue("ann")
    hold.begin()
    send_due_mail()
    assert (server.mails, failing_mail().get().attempts) == ([], 0)
    hold.release()
    send_due_mail()
    assert len(server.mails) == 1


def test_a_link_that_expired_while_it_waited_is_not_sent(mail_server, monkeypatch):
    server = mail_server()
    queue("ann", expires_in=timedelta(days=1))
    queue("bob")
    later(monkeypatch, days=2)
    send_due_mail()
    assert [mail["To"] for mail in server.mails] == ["bob@example.org"]
    assert "expired" in Mail.objects.get(sent_at=None).error and not failing_mail().exists()
    later(monkeypatch, days=40)
    send_due_mail()
    assert not Mail.objects.exists()


def test_a_receipt_goes_before_mail_that_was_subscribed_to(mail_server):
    server = mail_server()
    queue("ann", headers=unsubscribe_headers("http://localhost/stop/"))
    queue("bob")
    send_due_mail()
    assert [mail["To"] for mail in server.mails] == ["bob@example.org", "ann@example.org"]


def test_tasks_that_run_at_once_leave_a_hanging_server_to_one(silent_server, race):
    queue("ann", "bob", "cleo", "dora")
    race([send_due_mail] * 4)
    assert silent_server() == 1


def test_one_click_on_the_received_mail_unsubscribes(mail_server, ann, bob, monkeypatch, settings):
    server = mail_server("smtp+tls://localhost", "starttls")
    settings.SITE_URL = "https://books.a-rather-long-name-for-a-shop.example"
    EmailAddress.objects.create(user=ann, email="ann@example.org", primary=True, verified=True)
    send_message(sender=bob, recipient=ann, text="Hello", key="1")
    later(monkeypatch, hours=1)
    mail_unread()
    Mail.objects.update(due_at=timezone.now())
    send_due_mail()
    (mail,) = server.mails
    # Undecoded, as a mail program takes it.
    link = re.fullmatch(r"<(http\S+)>", dict(mail.raw_items())["List-Unsubscribe"].strip())[1]
    name, value = mail["List-Unsubscribe-Post"].split("=")
    assert Client(enforce_csrf_checks=True).post(link, {name: value}).status_code == 200
    assert not Preferences.of(ann).mails_unread
