from datetime import date, timedelta
from importlib import import_module

from django.apps import apps
from django.test import Client

from analytics.counters import tallies
from analytics.counters.models import DailyViews, Tally
from analytics.counters.queries import top_books
from analytics.logs.sender import sender
from analytics.tests.visits.helpers import AGENT, add_day, build_site, finish_runs, log
from analytics.visits.models import Site
from analytics.visits.services import cancel_build


def open_pages(address, *pages):
    for page in pages:
        Client(REMOTE_ADDR=address, HTTP_USER_AGENT=AGENT).get(page)


def test_readers_show_at_once(own, today, make_book, export):
    make_book("a", stock=3)
    make_book("b", price=None)
    open_pages("192.0.2.1", "/books/a/", "/books/a/", "/books/b/", "/")
    open_pages("192.0.2.2", "/books/a/")
    assert export("", "books") == [["Book a", "3", "2"], ["Book b", "", "1"]]
    assert export("", "pages")[0] == ["/books/a/", "2"]
    assert export("", "book-views")[-1] == [str(today), "3", "0"]
    assert export("", "book-views", by="year")[-1] == [f"{today.year}-01-01", "3", "0"]
    assert sum(int(row[1]) for row in export("", "book-views", by="hour")) == 3


def test_a_range_without_views_draws_no_chart(own, staff_client):
    page = staff_client.get("/analytics/").text
    assert "plotly" not in page and "export=" not in page


def test_charts_leave_the_future_blank_and_draw_few_periods_as_bars(own, today, staff_client):
    def traces(**query):
        days = {"from": today - timedelta(2), "to": today + timedelta(4)}
        report = staff_client.get("/analytics/", days | query).context["report"]
        return [(trace["type"], trace["y"]) for trace in report.tables[0].chart["data"]]

    add_day(own, today, ["/", "/"])
    assert traces() == [("scatter", [0, 0, 2])]
    assert [(kind, sum(visits)) for kind, visits in traces(by="year")] == [("bar", 2)]


def test_dropped_log_lines_are_announced(own, staff_client):
    assert "No log lines were dropped" in staff_client.get("/analytics/").text
    sender.count_lost(1200)
    sender.flush()
    assert "1,200 log lines were dropped" in staff_client.get("/analytics/").text


def test_the_demos_views_are_labelled_before_its_visits_are_built(own, staff_client):
    day = log(own, 0, "v", "/", origin="simulated").name[:10]
    assert "Simulated" in staff_client.get("/analytics/", {"from": day, "to": day}).text
    assert "Simulated" not in staff_client.get("/analytics/", {"to": "2020-01-01"}).text


def test_views_from_before_the_hourly_counters_are_kept(own, make_book, export, monkeypatch):
    # The migration knows `breakdown` by its name at that time.
    each = property(fset=lambda tally, value: setattr(tally, "breakdown", value))
    monkeypatch.setattr(Tally, "each", each, raising=False)
    monkeypatch.setattr(Tally._meta, "_property_names", Tally._meta._property_names | {"each"})
    a, b = make_book("a"), make_book("b")
    for day, book, views in ((2, a, 5), (2, b, 1), (3, b, 7)):
        DailyViews.objects.create(day=date(2024, 1, day), book=book, views=views)
    for _twice in range(2):
        import_module("analytics.migrations.0005_earlier_views").tally_daily_views(apps, None)
    january = {"from": "2024-01-01", "to": "2024-01-31"}
    assert [row[1] for row in export("", "book-views", **january)[:4]] == ["0", "6", "7", "0"]
    assert [(row[0], row[2]) for row in export("", "books", **january)] == [
        ("Book b", "8"),
        ("Book a", "5"),
    ]
    tallies.roll_up()
    assert Tally.objects.get(span="year").unique == 13
    assert top_books(date(2024, 1, 1), date(2024, 12, 31))[0].unique == 8


def test_update_now_goes_on_with_the_chosen_sites_stopped_build(own, staff_client, export):
    other = Site.objects.create(host="a.example")
    log(other, 10, "v", "/a")
    cancel_build(other)
    assert "It was stopped" in staff_client.get("/analytics/?site=a.example").text
    assert staff_client.get("/analytics/update/").status_code == 405

    page = staff_client.post("/analytics/update/?site=a.example", follow=True)
    assert "It was stopped" not in page.text
    build_site(other.pk)
    assert "under way" in staff_client.get("/analytics/?site=a.example").text
    finish_runs()
    build_site(other.pk)
    assert "under way" not in staff_client.get("/analytics/?site=a.example").text
    assert export("", "pages", site="a.example") == [["/a", "1", "0", ""]]
