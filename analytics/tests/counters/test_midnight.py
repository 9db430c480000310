from analytics import tasks
from analytics.counters import services
from analytics.counters.models import DailyViews


def saved():
    return dict(DailyViews.objects.values_list("day__day", "views"))


def test_a_view_that_lands_while_its_day_is_archived_is_kept(make_book, at, monkeypatch):
    book, flush, late = make_book("a"), services.save_daily_views, ["late"]
    services.count_request("early", book=book, page="/books/a/")

    def flush_then_view(day):
        flush(day)
        if late:
            at("2030-01-01 23:59:59")
            services.count_view(book, late.pop())

    monkeypatch.setattr(services, "save_daily_views", flush_then_view)
    at("2030-01-02 00:00")
    services.archive_past_days()
    assert saved() == {1: 2}
    assert [*services.RANKING.existing(), *services.SEEN.existing()] == []


def test_a_day_of_25_hours_is_archived_only_when_it_is_over(make_book, at, settings):
    settings.TIME_ZONE = "Europe/Berlin"
    book = make_book("a")
    at("2030-10-26 22:00")
    assert services.count_view(book, "ann")
    at("2030-10-27 22:30")
    tasks.archive_views()
    assert not services.count_view(book, "ann")
    at("2030-10-27 23:00")
    tasks.archive_views()
    assert saved() == {27: 1}
    assert services.count_view(book, "ann")


def test_moving_the_zone_back_a_day_loses_no_view(make_book, at, settings):
    book = make_book("a")
    services.count_view(book, "ann")
    at("2030-01-01 20:00")
    settings.TIME_ZONE = "Asia/Seoul"
    services.count_view(book, "ann")
    tasks.archive_views()
    settings.TIME_ZONE = "UTC"
    services.count_view(book, "bob")
    tasks.archive_views()
    assert saved() == {1: 1, 2: 1}
    at("2030-01-02 01:00")
    tasks.archive_views()
    assert saved() == {1: 2, 2: 1}
    assert not services.count_view(book, "ann")
