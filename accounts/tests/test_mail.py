import socket

import pytest
from django.db import transaction
from django.utils import timezone

from accounts.mail import SERVER_PAUSE, queue_mail, send_due_mail
from accounts.models import Mail


def queue(subject="Hello"):
    queue_mail(to="ann@example.org", subject=subject, body="Text", sender_name="Ink, & Ö\nCo")


def test_mail_goes_out_once_however_many_workers_look(db, race, mailoutbox):
    queue("Hello\nBcc: bob@example.org")
    race([send_due_mail] * 4)
    (mail,) = mailoutbox
    assert mail.message()["Subject"] == "Hello Bcc: bob@example.org"
    assert mail.recipients() == ["ann@example.org"]


def test_a_write_that_is_rolled_back_sends_nothing(db):
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        queue()
        raise ZeroDivisionError
    assert not Mail.objects.exists()


@pytest.fixture
def started(db, monkeypatch):
    """The tasks that the broker was given."""
    tasks = []
    monkeypatch.setattr(send_due_mail, "apply_async", lambda args, retry: tasks.append(args))
    return tasks


def test_a_transaction_starts_one_task_whatever_was_rolled_back_before(started):
    for expected in (1, 2):
        with transaction.atomic():
            with transaction.atomic():
                queue()
                transaction.set_rollback(True)
            queue()
            queue()
        assert len(started) == expected


def test_more_mail_than_one_task_sends_does_not_wait_for_beat(started, monkeypatch, mailoutbox):
    monkeypatch.setattr("accounts.mail.BATCH_SIZE", 2)
    with transaction.atomic():
        for _ in range(5):
            queue()
    while started:
        send_due_mail(*started.pop())
    assert len(mailoutbox) == 5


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
        send_due_mail()
    settings.EMAIL_BACKEND = working
    send_due_mail()
    assert "refused" in Mail.objects.get().error and not mailoutbox
    Mail.objects.update(server_failed_at=timezone.now() - SERVER_PAUSE)
    send_due_mail()
    assert len(mailoutbox) == 1
