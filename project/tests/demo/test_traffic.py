import pytest
from django.utils import timezone

from analytics import ranking, tasks
from analytics.counters.models import Tally
from analytics.daily.planning import next_span
from analytics.daily.tasks import build_site
from analytics.models import DailyViews
from analytics.tests.daily.logs import trails, work_off_the_run
from analytics.traffic.models import Site
from project.demo import traffic
from project.demo.services import fill_empty_site, remove_demo
from shop.models import Book

KEPT = "/books/demo-frankenstein/"


@pytest.fixture
def own(collect_logs, monkeypatch):
    monkeypatch.setattr(traffic, "DAYS", 3)
    fill_empty_site()
    return Site.own()


def build(site):
    while next_span(site):
        build_site(site.pk)
        work_off_the_run()
        build_site(site.pk)


def test_the_simulated_log_and_counters_agree(own):
    build(own)
    counted = Tally.objects.filter(kind="page", span="day").values_list("raw", flat=True)
    assert sum(day.hits for day in own.days.filter(is_simulated=True)) == sum(counted) > 300


def test_removal_leaves_exactly_the_real_traffic(own, client, api, collect_logs):
    client.get(KEPT, headers={"User-Agent": traffic.AGENT})
    collect_logs()
    tasks.flush_views()
    build(own)
    Book.objects.filter(sku="demo-frankenstein").update(saved_at=timezone.now())

    remove_demo()
    tasks.flush_views()
    build(own)
    assert [trail for _day, trail in trails(own)] == [KEPT]
    assert list(own.days.values_list("visits", "is_simulated")) == [(1, False)]
    assert set(Tally.objects.values_list("raw", "unique")) == {(1, 1)}
    assert [saved.views for saved in DailyViews.objects.all()] == [1]
    assert [item["views"] for item in api()("GET", "/ranking?period=month").json()["items"]] == [1]
    book = Book.objects.get()
    assert (book.popularity, ranking.standing(book)) == (1, 1)
