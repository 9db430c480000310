import socket

import pytest
from django.db import transaction
from django.utils import timezone

from accounts import outbox
from accounts.models import Mail


def queue(subject="Hello"):
    outbox.queue(to="ann@example.org", subject=subject, body="Text", sender_name="Ink, & Ö\nCo")


def test_mail_goes_out_once_however_many_workers_look(db, race, mailoutbox):
    queue("Hello\nBcc: bob@example.org")
    race([outbox.send_due] * 4)
    (mail,) = mailoutbox
    assert mail.message()["Subject"] == "Hello Bcc: bob@example.org"
    assert mail.recipients() == ["ann@example.org"]


def test_a_write_that_is_rolled_back_sends_nothing(db):
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        queue()
        raise ZeroDivisionError
    assert not Mail.objects.exists()


def test_mail_waits_out_redis_and_the_mail_server(stop_redis, settings, mailoutbox):
    stop_redis()
    queue()
    working, settings.EMAIL_BACKEND = (
        settings.EMAIL_BACKEND,
        "django.core.mail.backends.smtp.EmailBackend",
    )
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings.EMAIL_HOST, settings.EMAIL_PORT = deaf.getsockname()
        outbox.send_due()
    settings.EMAIL_BACKEND = working
    outbox.send_due()
    assert "refused" in Mail.objects.get().error and not mailoutbox
    Mail.objects.update(due_at=timezone.now())
    outbox.send_due()
    assert len(mailoutbox) == 1
