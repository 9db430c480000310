"""Many subscribers, and workers that race or die."""

from collections import Counter

import pytest
from django.utils import timezone

from accounts.models import Mail
from messenger.notices.models import Notice
from messenger.subscriptions import services
from messenger.subscriptions.models import Release
from messenger.subscriptions.services import subscribe
from messenger.tasks import announce_chapters
from shop.chapters.models import Chapter


class Killed(BaseException):
    pass


@pytest.fixture
def crowd(serial, author, make_member, confirm, publish, monkeypatch):
    """Twenty subscribers, in batches of four, and a chapter to announce. Some subscribe twice."""
    monkeypatch.setattr(services, "BATCH_SIZE", 4)
    members = [confirm(make_member(f"m{n}")) for n in range(20)]
    for n, member in enumerate(members):
        for subject in [[serial], [author], [serial, author]][n % 3]:
            subscribe(member, subject, by_email=True)
    publish(serial)
    return members


@pytest.fixture
def interrupted(crowd, monkeypatch):
    """A worker has died at the tenth member."""
    notify = services.send_notice

    def dying(member, **notice):
        notify(member, **notice)
        if member == crowd[9]:
            raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(services, "send_notice", dying)
        announce_chapters()
    assert Notice.objects.count() == Mail.objects.count() == 8
    return crowd


def assert_each_heard_once(members):
    assert Counter(Notice.objects.values_list("member", flat=True)) == {m.pk: 1 for m in members}
    addresses = Counter(Mail.objects.values_list("to", flat=True))
    assert addresses == {f"{member.username}@example.org": 1 for member in members}


def test_workers_at_once_tell_each_member_once(crowd, race):
    race([announce_chapters] * 4)
    assert_each_heard_once(crowd)
    assert Release.objects.get().is_sent


def test_next_worker_takes_up_where_one_died(interrupted):
    announce_chapters()
    assert_each_heard_once(interrupted)


def test_whoever_subscribes_during_the_telling_is_not_told(interrupted, serial, ann):
    subscribe(ann, serial)
    announce_chapters()
    assert_each_heard_once(interrupted)


def test_chapter_withdrawn_halfway_reaches_the_rest_when_it_is_back(interrupted):
    Chapter.objects.update(publish_at=None)
    announce_chapters()
    assert Notice.objects.count() == 8
    Chapter.objects.update(publish_at=timezone.now())
    announce_chapters()
    assert_each_heard_once(interrupted)


def test_chapter_deleted_halfway_ends_the_telling(interrupted):
    Chapter.objects.all().delete()
    announce_chapters()
    assert Notice.objects.count() == 8
    assert Release.objects.get().is_sent


def test_a_quiet_minute_costs_two_queries(serial, django_assert_num_queries):
    announce_chapters()
    with django_assert_num_queries(2):
        announce_chapters()
