import secrets
from datetime import timedelta
from io import StringIO
from types import SimpleNamespace

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from django.utils import timezone

from accounts.models import EndedSession
from core.redis import repair as redis_repair
from core.redis.client import redis
from core.redis.derived import Derived
from core.redis.keys import DECLARED
from messenger.conversations.services import send_message
from messenger.inbox.redis_list import INBOX_LIST
from project.celery import app
from project.tasks import repair_if_needed
from project.tests.sites import eventually
from shop.catalogue.models import Book
from shop.search import current
from shop.search.index import Index
from shop.search.queries import find_books
from shop.storefront.queries import DETAILS
from social.graph import edges
from social.graph.edges import FOLLOWING
from social.graph.services import follow_member

ITSELF = object()
# By kind of key, the commands that leave something missing, extra, wrong and unreadable in one.
DAMAGE = {
    "DerivedBitmap": [
        ("SET", b"\x80"),
        ("SETBIT", 9999, 1),
        ("SET", b"\x80" + bytes(9999) + b"\x01"),
        ("SET", ""),
    ],
    "DerivedDocument": [
        ("SET", '{"shop": {}}'),
        ("SET", '{"shop": {}, "policies": [["ghost", "Ghost"]]}'),
        ("SET", '{"shop": {"name": "Wrong"}, "policies": []}'),
        ("APPEND", b"\xff"),
    ],
    "_Strengths": [
        ("ZPOPMAX",),
        ("ZADD", 5, 9999),
        ("ZUNIONSTORE", 1, ITSELF, "WEIGHTS", 2),
        ("ZADD", 5, b"\xff"),
    ],
    "_Nearest": [("SET", ""), ("APPEND", bytes(17)), ("SETRANGE", 7, "x"), ("APPEND", "x")],
    "InboxList": [
        ("LPOP",),
        ("LPUSH", '3 0 {"seq": 3}'),
        ("LSET", 0, '2 0 {"seq": 2}'),
        ("LPUSH", "junk"),
    ],
}
KINDS_OF_DAMAGE = ["missing", "extra", "wrong value", "unreadable"]


@pytest.fixture
def used_site(make_book, ann, bob, api, client):
    make_book("a", tags="sea")
    follow_member(ann, bob)
    follow_member(bob, ann)
    for key in "12":
        send_message(sender=ann, recipient=bob, text="Hi", key=key)
    client.get("/books/a/")
    client.post("/cart/add/a/")
    for path in ("/tags", "/books?tags=sea", "/following", "/followers", "/friends"):
        api(ann)("GET", path)
        api(bob)("GET", path)
    client.get("/people/ann/")
    edges.build_nearest([ann.pk, bob.pk])


@pytest.fixture
def derived(used_site, monkeypatch):
    """For each declared derived key, the name of one that is built and holds something."""
    monkeypatch.setattr("core.redis.repair.PAUSES", [0])
    repair("--check")
    keys = [key for key in DECLARED.values() if isinstance(key, Derived)]
    return {key: key.name(max(key.existing(), key=lambda part: part.zfill(20))) for key in keys}


def repair(*options):
    call_command("repair", *options, stdout=StringIO())


def assert_found_and_mended(names, drift):
    with pytest.raises(CommandError, match="differs"):
        repair("--check")
    assert sorted(drift()) == sorted(names)
    repair()
    assert drift() == []


def test_drift_in_any_derived_key_is_found_and_mended(derived, drift, subtests):
    for index, kind in enumerate(KINDS_OF_DAMAGE):
        with subtests.test(kind):
            for key, name in derived.items():
                command, *arguments = DAMAGE[type(key).__name__][index]
                redis().execute_command(
                    command, name, *(name if a is ITSELF else a for a in arguments)
                )
            assert_found_and_mended(derived.values(), drift)


def test_a_key_of_another_type_is_found_and_mended(derived, drift):
    for name in derived.values():
        redis().unlink(name)
        redis().hset(name, "a", 1)
    assert_found_and_mended(derived.values(), drift)


@pytest.mark.parametrize("ending", ["987654321", "007", "9" * 30, "ghost", "\udcff"], ids=ascii)
def test_a_key_that_belongs_to_nothing_is_found_and_mended(derived, drift, ending):
    for key, name in derived.items():
        redis().copy(name, key.name(ending).encode(errors="surrogateescape"))
    assert_found_and_mended([key.name(ending) for key in derived], drift)


def test_junk_in_an_inbox_that_should_be_empty_is_found(derived, drift, ann):
    redis().lpush(INBOX_LIST.name(ann.pk), "junk")
    assert_found_and_mended([INBOX_LIST.name(ann.pk)], drift)


def test_keys_that_always_lag_are_not_drift_and_hide_none(used_site, ann, bob, drift, monkeypatch):
    """Whenever the check looks, a message has been committed that Redis has yet to hear of."""
    on_their_way = []

    def next_message(_pause=0):
        while on_their_way:
            on_their_way.pop(0)()
        with monkeypatch.context() as patch:
            patch.setattr(
                "django.db.transaction.on_commit", lambda run, **_: on_their_way.append(run)
            )
            send_message(sender=ann, recipient=bob, text="Hi", key=secrets.token_hex())

    monkeypatch.setattr("core.redis.repair.time", SimpleNamespace(sleep=next_message))
    next_message()
    assert INBOX_LIST.drifted([bob.pk]) and FOLLOWING.drifted([ann.pk])
    assert drift() == []
    redis().zadd(FOLLOWING.name(ann.pk), {"9999": 5})
    assert drift() == [FOLLOWING.name(ann.pk)]


def test_a_repair_is_made_once_for_each_doubt(derived, drift):
    def stays_spoilt():
        redis().set(name := DETAILS.name(), "junk")
        repair_if_needed()
        return drift() == [name]

    assert (stays_spoilt(), stays_spoilt()) == (False, True)
    redis_repair.repair_request.start()
    redis_repair.repair_request.wait()
    assert (stays_spoilt(), stays_spoilt()) == (False, True)


def test_one_repair_runs_at_a_time_however_long_it_takes(db, monkeypatch):
    monkeypatch.setattr(redis_repair, "RENEW_SECONDS", 0.01)
    lease, others = redis_repair.LOCK.name(), []

    def long_repair():
        redis().expire(lease, 3600)
        eventually(lambda: 0 < redis().ttl(lease) <= redis_repair.LOCK.seconds)
        redis_repair.repair_request.start()
        redis_repair.repair_request.wait()
        redis_repair.run_repair(lambda: others.append("meanwhile"))

    redis_repair.run_repair(long_repair)
    assert redis_repair.needs_repair()
    redis_repair.run_repair(lambda: others.append("afterwards"))
    assert (others, redis_repair.needs_repair()) == (["afterwards"], False)


def test_an_ended_session_is_noted_until_it_would_have_expired(ann, client):
    for _time in range(2):
        client.force_login(ann)
        client.post("/accounts/logout/")
    old, recent = EndedSession.objects.order_by("pk")
    assert recent.expires_at > timezone.now() + timedelta(days=29)
    EndedSession.objects.filter(pk=old.pk).update(expires_at=timezone.now())
    repair("--check")
    assert EndedSession.objects.count() == 2
    repair()
    assert list(EndedSession.objects.all()) == [recent]


def test_every_key_in_use_is_declared(used_site):
    prefixes = tuple(key.prefix for key in DECLARED.values())
    names = [name.decode() for name in redis().scan_iter()]
    assert len(names) > 10
    assert [name for name in names if not name.startswith(prefixes)] == []


def test_every_scheduled_job_is_a_known_task(db):
    app.loader.import_default_modules()
    assert {job["task"] for job in settings.CELERY_BEAT_SCHEDULE.values()} <= set(app.tasks)


def test_the_command_makes_the_search_find_what_was_changed_by_hand(make_book, monkeypatch):
    make_book("a", title="Emma")
    current.save_index(current.current_index())
    Book.objects.update(title="Persuasion")
    call_command("repair", stdout=StringIO())
    assert find_books("persuasion").count == 1
    monkeypatch.setattr(current, "_index", Index())  # As after a restart.
    assert find_books("persuasion").count == 1
