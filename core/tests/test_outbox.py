from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from accounts.models import Mail, Member
from core import outbox
from core.outbox import Event, PendingEvent, deliver_events, sweep_outbox
from core.tests.outbox import dying_after_the_commit


@pytest.fixture
def heard():
    return []


@pytest.fixture
def event(monkeypatch, heard):
    monkeypatch.setattr(Event, "by_name", {})
    event = Event("member_waved", Member)
    event.connect(lambda member: heard.append(member.username))
    return event


@pytest.mark.main_flow
def test_an_event_is_delivered_after_the_commit_and_not_after_a_rollback(event, heard, ann, bob):
    with transaction.atomic():
        event.send(ann)
        assert heard == []
    with transaction.atomic():
        event.send(bob)
        transaction.set_rollback(True)
    deliver_events()
    assert (heard, PendingEvent.objects.count()) == (["ann"], 0)


def test_racing_workers_deliver_a_missed_event_once(event, heard, ann, race):
    with dying_after_the_commit():
        event.send(ann)
    race([deliver_events] * 4)
    assert heard == ["ann"]


def test_an_event_about_a_deleted_row_is_dropped(event, heard, ann):
    event.send_later([ann.pk])
    ann.delete()
    deliver_events()
    assert (heard, PendingEvent.objects.count()) == ([], 0)


def test_a_failing_event_waits_and_does_not_block_the_next(event, heard, ann, bob):
    broken = {"ann"}

    def fail(member):
        assert member.username not in broken

    event.subscribers.insert(0, fail)
    event.send_later([ann.pk, bob.pk])
    deliver_events()
    broken.clear()
    deliver_events()
    assert heard == ["bob"]
    assert PendingEvent.objects.get().due_at > timezone.now() + timedelta(seconds=30)
    PendingEvent.objects.update(due_at=timezone.now())
    deliver_events()
    assert heard == ["bob", "ann"]


def test_mail_is_given_up_on_at_last_and_an_event_never():
    assert Mail(attempts=Mail.MAX_ATTEMPTS - 2).retry_at()
    assert Mail(attempts=Mail.MAX_ATTEMPTS - 1).retry_at() is None
    assert PendingEvent(attempts=10_000).retry_at() <= timezone.now() + timedelta(hours=1)


def test_the_sweep_starts_each_task_once(monkeypatch):
    started = []
    monkeypatch.setattr(outbox, "start_once", lambda task: started.append(task.name))
    sweep_outbox()
    assert sorted(started) == [
        "accounts.mail.send_due_mail",
        "core.outbox.deliver_events",
        "shop.payments.tasks.reconcile",
    ]
