from datetime import UTC, date, datetime

import pytest
from django.test import Client
from django.utils import timezone

from analytics import tasks
from analytics.counters import services
from analytics.counters.models import DailyViews
from analytics.ranking.queries import day_ranking
from core.redis.client import redis
from shop.catalogue.services import delete_books


@pytest.fixture
def set_clock(monkeypatch):
    def set_to(day, hour=12):
        monkeypatch.setattr(timezone, "now", lambda: datetime(2030, 1, day, hour, tzinfo=UTC))

    set_to(1)
    return set_to


def view(book, times):
    for number in range(times):
        services.count_view(book, f"viewer{number}")


def places(found):
    return [(place.book.sku, place.views) for place in found.places]


@pytest.mark.main_flow
def test_a_view_counts_once_per_member_book_and_day(make_book, api, ann, bob, client, set_clock):
    make_book("a")
    make_book("b")

    def counted(member, sku):
        return api(member)("POST", f"/books/{sku}/views").json()["counted"]

    assert [counted(ann, "b"), counted(ann, "b"), counted(bob, "b")] == [True, False, True]
    client.force_login(ann)
    client.get("/books/a/")
    assert not counted(ann, "a")
    items = api()("GET", "/ranking").json()["items"]
    assert [(item["sku"], item["views"]) for item in items] == [("b", 2), ("a", 1)]
    assert places(client.get("/").context["ranking"]) == [("b", 2), ("a", 1)]
    set_clock(2)
    assert counted(ann, "b")


def test_simultaneous_views_count_once(make_book, race):
    book = make_book("a")
    assert sum(race([lambda: services.count_view(book, "ann")] * 12)) == 1
    assert places(day_ranking(5)) == [("a", 1)]


def test_guests_are_told_apart_without_keeping_their_addresses(make_book):
    make_book("a")
    for address in ("192.0.2.1", "192.0.2.1", "192.0.2.2"):
        Client(REMOTE_ADDR=address).get("/books/a/")
    assert places(day_ranking(5)) == [("a", 2)]
    assert "192.0.2" not in str(redis().smembers(services.VIEWED.name(timezone.localdate())))


def test_the_day_is_the_shops_own(make_book, set_clock, settings):
    settings.TIME_ZONE = "Asia/Seoul"
    book = make_book("a")
    set_clock(1, hour=14)
    assert services.count_view(book, "ann")
    set_clock(1, hour=15)
    assert services.count_view(book, "ann")


@pytest.mark.main_flow
def test_archiving_takes_every_past_day_and_is_safe_to_repeat(make_book, set_clock):
    book, deleted = make_book("a"), make_book("gone")
    for day in (1, 2, 4):
        set_clock(day)
        view(book, day)
        view(deleted, 1)
    delete_books([deleted.pk])
    tasks.archive_views()
    tasks.archive_views()
    assert dict(DailyViews.objects.values_list("day__day", "views")) == {1: 1, 2: 2}
    assert [*services.RANKING.existing(), *services.VIEWED.existing()] == ["2030-01-04"] * 2


def test_a_day_that_could_not_be_saved_stays_in_redis(make_book, set_clock, monkeypatch):
    view(make_book("a"), 1)
    set_clock(2)
    monkeypatch.setattr(DailyViews.objects, "bulk_create", lambda *args, **options: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        tasks.archive_views()
    assert places(day_ranking(5, date(2030, 1, 1))) == [("a", 1)]


def test_an_emptied_redis_loses_only_the_views_since_the_last_flush(make_book):
    book = make_book("a")
    view(book, 3)
    tasks.flush_views()
    redis().flushall()
    assert places(day_ranking(5)) == [("a", 3)]
    services.count_view(book, "newcomer")
    assert places(day_ranking(5)) == [("a", 4)]


def test_just_after_midnight_the_last_ranking_stands_in(make_book, set_clock, client):
    view(make_book("a"), 2)
    set_clock(3)
    tasks.archive_views()
    assert places(day_ranking(5)) == []
    assert "Most viewed on 1 January" in client.get("/ranking/").text


def test_an_unlisted_book_gives_up_its_place(make_book):
    view(make_book("a"), 1)
    view(make_book("b", is_listed=False), 2)
    assert places(day_ranking(1)) == [("a", 1)]
