import pytest
from django.utils import timezone

from analytics import tasks
from analytics.counters.models import DailyViews, Tally
from analytics.ranking.queries import leaders
from analytics.tests.visits.helpers import build_site, finish_runs, trails
from analytics.visits.models import Site
from analytics.visits.plan import next_build_plan
from project.demo import traffic
from project.demo.services import fill_empty_site, remove_demo
from shop.catalogue.models import Book

pytestmark = pytest.mark.slow

KEPT = "/books/demo-frankenstein/"


@pytest.fixture
def own(collect_logs, monkeypatch):
    monkeypatch.setattr(traffic, "DAYS", 3)
    fill_empty_site()
    return Site.own()


def build(site):
    while next_build_plan(site):
        build_site(site.pk)
        finish_runs()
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
    assert (book.popularity, leaders(1)[:1]) == (1, [(b"%d" % book.pk, 1)])
