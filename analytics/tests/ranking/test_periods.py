from datetime import date

import pytest

from analytics import tasks
from analytics.counters.models import DailyViews
from analytics.counters.services import count_view
from analytics.ranking import queries


@pytest.fixture(params=[1, 10**6], ids=["totals kept", "totals from SQL"])
def ranked(make_book, at, api, monkeypatch, request):
    monkeypatch.setattr(queries, "MIN_VIEWS_TO_CACHE", request.param)
    a, b, c = make_book("a", tags="sea"), make_book("b", tags="war"), make_book("c", tags="sea")
    for book, day, views in [(a, 13, 9), (b, 13, 5), (c, 14, 2), (b, 19, 3), (a, 6, 1)]:
        DailyViews.objects.create(book=book, day=date(2030, 1, day), views=views)
    at("2030-01-20 00:00:01")
    tasks.archive_views()

    def get(query=""):
        items = api()("GET", f"/ranking?{query}").json()["items"]
        return [(item["place"], item["sku"], item["views"], item["movement"]) for item in items]

    get.view = lambda: count_view(a, "ann")
    return get


def test_periods_and_tags_move_against_the_period_before(ranked, client):
    ranked.view()
    assert ranked() == [(1, "a", 1, None)]
    assert ranked("period=week") == [(1, "b", 3, 1), (2, "c", 2, None), (3, "a", 1, -2)]
    assert ranked("period=week&tags=sea&offset=1") == [(2, "a", 1, -1)]
    tasks.flush_views()
    assert ranked("period=month&limit=1") == [(1, "a", 11, None)]
    page = client.get("/ranking/?period=week").text
    assert all(words in page for words in ("this week", "Up 1", "Down 2", "New"))


def test_no_ranking_is_empty_just_after_midnight(ranked, client):
    assert ranked() == []
    assert ranked("period=today") == [(1, "b", 3, None)]
    assert ranked("period=today&tags=sea") == [(1, "c", 2, None)]
    assert "Most viewed on 14 January" in client.get("/ranking/?tags=sea").text


def test_with_redis_down_rankings_come_from_sql(make_book, api, stop_redis):
    count_view(make_book("a", tags="sea"), "ann")
    tasks.flush_views()
    stop_redis()
    assert api()("GET", "/ranking?period=month&tags=sea").json()["items"][0]["views"] == 1


def test_bad_choices_are_explained(db, api, client):
    too_many = ",".join(f"t{n}" for n in range(500))
    assert api()("GET", "/ranking?period=decade").status_code == 422
    assert api()("GET", f"/ranking?tags={too_many}").json()["detail"]
    assert client.get("/ranking/", {"tags": too_many}).status_code == 400
    assert "<script>x" not in client.get("/ranking/", {"tags": "<script>x"}).text
