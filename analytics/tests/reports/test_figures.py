from datetime import UTC, date, datetime, timedelta

import pytest

from analytics.tests.visits.helpers import add_day
from analytics.visits import summaries as visits_summaries
from analytics.visits.models import Site

DAY = timedelta(1)


def totals(export, **query):
    return {name: rest for name, *rest in export("", "totals", **query)}


@pytest.mark.main_flow
def test_the_overview_compares_with_as_many_days_before(own, today, export):
    add_day(own, today, ["/ /books/a/ </ /books/b/", "/"])
    add_day(own, today - DAY, ["/books/a/ +added", "/"])
    add_day(own, today - 3 * DAY, ["/"])
    add_day(own, today - 4 * DAY, ["/"] * 9)
    assert totals(export, **{"from": today - DAY, "to": today}) == {
        "Visits": ["4", "1", "3.0000"],
        "Visitors": ["2", "1", "1.0000"],
        "Page views": ["6", "1", "5.0000"],
        "Bounced": ["0.5000", "1.0000", "-0.5000"],
        "Mean length": ["10", "0", ""],
        "Visits with an order": ["0", "0", ""],
        "Revenue": ["0.00", "0.00", ""],
    }


def test_expired_days_keep_their_totals_and_count_a_visitor_once(own, today, export, staff_client):
    for day in (today, today - DAY):
        add_day(own, day, ["/ /books/a/"] * 3)
    old = own.days.get(day=today - DAY)
    for table in ("visits", "steps", "actions"):
        (old.folder / f"{table}.parquet").unlink()
    own.days.filter(pk=old.pk).update(has_visits=False)
    found = totals(export)
    assert (found["Visits"][0], found["Visitors (estimated)"][0]) == ("6", "3")
    assert len(export("visits/", "visits")) == 3
    assert "has expired" in staff_client.get(f"/analytics/visits/{old.day}/abc-1/").text


@pytest.mark.parametrize("count", [1000, 45_000, 150_000])
def test_overlapping_sketches_estimate_their_union(count):
    halves = range(count * 2 // 3), range(count // 3, count)
    found = visits_summaries.estimate_visitors(
        visits_summaries.sketch_of(map(str, half)) for half in halves
    )
    assert found == pytest.approx(count, rel=0.025)


def test_hours_are_those_of_the_shops_clock(own, export, settings):
    settings.TIME_ZONE = "Asia/Seoul"
    add_day(own, date(2025, 3, 4), [("/", {"start": datetime(2025, 3, 3, 22, 30, tzinfo=UTC)})])
    busy = [row for row in export("hours/", "traffic", by="hour") if row[1] != "0"]
    assert busy == [["2025-03-04 07:00:00", "1", "1", "0"]]
    assert export("hours/", "hours")[7] == ["07:00", "1", "0"]
    assert export("hours/", "weekdays")[7] == ["07:00", *"0100000"]
    assert export("hours/", "traffic", by="month")[-1] == ["2025-03-01", "1", "1", "0"]


def test_entries_exits_and_referrers(own, today, export):
    add_day(own, today, [("/ /books/a/ +ordered", {"referrer": "a.example"}), "/", "/books/a/ /"])
    add_day(own, today - 30 * DAY, ["/"])
    assert export("entries/", "entries")[0] == ["/", "2", "1", "1.0000", "0.5000"]
    assert export("entries/", "exits")[1] == ["/books/a/", "1", "0", "", "0.5000"]
    assert export("referrers/", "referrers")[1][:6] == [
        "a.example",
        "1",
        "0",
        "",
        "0.0000",
        "1.0000",
    ]


def test_an_exit_rate_counts_the_days_on_which_nobody_left(own, today, export):
    add_day(own, today, ["/a"])
    add_day(own, today - DAY, ["/a /b /c"] * 3)
    rates = {row[0]: row[-1] for row in export("entries/", "exits")}
    assert rates == {"/c": "1.0000", "/a": "0.2500"}


@pytest.mark.parametrize(("orders", "is_named"), [(6, False), (25, True)])
def test_a_referrer_is_praised_only_beyond_chance(own, today, staff_client, orders, is_named):
    trails = ["/ +ordered"] * orders + ["/"] * (50 - orders)
    referred = [(trail, {"referrer": "a.example"}) for trail in trails]
    add_day(own, today, [*referred, *["/ +ordered"] * 10, *["/"] * 90])
    assert ("from a.example order" in staff_client.get("/analytics/referrers/").text) == is_named


def test_advice_on_unsold_books_knows_what_can_be_bought(own, today, staff_client, make_book):
    make_book("free", price=None)
    make_book("gone", stock=0)
    add_day(own, today, ["/books/a/ +added +ordered", "/books/free/", "/books/gone/"] * 30)
    assert staff_client.get("/analytics/funnel/").context["report"].advice == [
        "“Book gone” was opened in 30 visits and never added. It is out of stock."
    ]


def test_rare_pages_are_added_up_and_not_lost(own, today, export, monkeypatch):
    monkeypatch.setattr(visits_summaries, "MAX_NAMES", 1)
    add_day(own, today, ["/", "/", "/a", "/b", "/c"])
    assert [row[:2] for row in export("entries/", "entries")] == [
        ["/", "2"],
        ["(rarer pages)", "3"],
    ]


def test_flows_group_pages_by_kind(own, today, export):
    add_day(own, today, ["/ /books/a/ /books/b/", "/ /books/c/"])
    assert [row[:4] for row in export("flows/", "flows")] == [
        ["Home", "Book", "1", "2"],
        ["Book", "Left", "2", "1"],
        ["Book", "Book", "2", "1"],
        ["Book", "Left", "3", "1"],
    ]
    assert [row[:2] for row in export("flows/", "routes")] == [["Home → Book", "2"]]


def test_a_stage_of_the_funnel_counts_only_after_the_one_before(own, today, export):
    trails = [
        "/books/a/ /books/b/ +added /cart/ +ordered",
        "/cart/ +ordered /books/a/ +added",
        "/ +added /books/a/ +ordered",
        "/books/a/",
        "/",
    ]
    add_day(own, today, trails)
    assert [row[1] for row in export("funnel/", "funnel")] == ["5", "4", "2", "1"]
    assert export("funnel/", "totals")[-1][:2] == ["Visits with an order", "3"]
    assert [row[:4] for row in export("funnel/", "book-pages")] == [
        ["/books/a/", "4", "0", "1"],
        ["/books/b/", "1", "0", "1"],
    ]


def test_a_reader_who_comes_back_is_not_lost(own, today, export, make_manuscript, staff_client):
    make_manuscript("a", chapters=3, free=2)
    one, two, three = (f"/books/a/read/{number}/" for number in (1, 2, 3))
    add_day(own, today, [one] * 20 + [two] * 15 + [f"{two} {three}"] * 5)
    assert export("chapters/", "chapters") == [
        ["1. Chapter 1", "free", "20", "0", "1.0000", "0.0000"],
        ["2. Chapter 2", "free", "20", "0", "0.7500", "0.7500"],
        ["3. Chapter 3", "paid", "5", "0", "1.0000", ""],
    ]
    page = staff_client.get("/analytics/chapters/").text
    assert "75%, is after “Chapter 2”, where the free chapters end" in page


def test_advice_names_only_pages_that_stand_out(own, today, staff_client, make_book):
    make_book("dear")
    add_day(own, today, ["/books/a/ +added /cart/ +ordered"] * 30)
    for report in ("entries", "funnel"):
        assert not staff_client.get(f"/analytics/{report}/").context["report"].advice
    add_day(own, today - DAY, ["/books/dear/"] * 30)
    assert "begin at /books/dear/ go no further" in staff_client.get("/analytics/entries/").text
    assert "“Book dear” was opened in 30 visits" in staff_client.get("/analytics/funnel/").text


def test_another_sites_old_logs_open_on_the_days_they_hold(own, export):
    add_day(Site.objects.create(host="nasa.example"), date(1995, 7, 1), ["/ /a/b", "/"])
    assert export("", "pages", site="nasa.example") == [["/", "2", "0", ""], ["/a/b", "1", "0", ""]]


def test_a_short_log_opens_on_its_own_days_and_claims_no_comparison(own, staff_client):
    site = Site.objects.create(host="a.example")
    for day in (3, 5):
        add_day(site, date(1995, 7, day), ["/"])
    whole = staff_client.get("/analytics/?site=a.example").text
    assert 'name="from" value="1995-07-03"' in whole and "no earlier days" in whole
    part = staff_client.get("/analytics/?site=a.example&from=1995-07-05").text
    assert "Compared with 4 Jul 1995" in part
