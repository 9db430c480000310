import json
import re
from datetime import timedelta

import pytest

from analytics.counters.models import MissedSearch
from analytics.reports import visits
from analytics.reports.urls import REPORTS
from analytics.tests.visits.helpers import add_day, visit_path
from analytics.visits.models import Site

PAGES = ["/analytics/", *(f"/analytics/{name}/" for name in REPORTS)]


def test_reports_are_for_staff_who_may_read_them(own, make_member, client):
    assert {client.get(page).status_code for page in PAGES} == {302}
    client.force_login(make_member("packer", is_staff=True))
    assert {client.get(page).status_code for page in PAGES} == {403}
    assert client.post("/analytics/update/").status_code == 403


def test_empty_reports_say_what_to_do(own, staff_client):
    for page in PAGES:
        assert re.search("Choose other days|Try a longer range", staff_client.get(page).text)


def test_simulated_days_are_labelled_on_every_page_and_export(own, today, staff_client):
    add_day(own, today, ["/ /books/a/ /books/a/read/1/"])
    assert "Simulated" not in staff_client.get("/analytics/").text
    add_day(own, today, ["/ /books/a/ /books/a/read/1/"], is_simulated=True)
    for page in [*PAGES, f"/analytics/{visit_path(own, today, 1)}"]:
        response = staff_client.get(page)
        assert "Simulated traffic" in response.text
        for table in response.context["report"].exportable():
            download = staff_client.get(page, {"export": table})
            assert download.filename.startswith("simulated_")
            download.close()


@pytest.mark.parametrize(
    ("first", "last", "message"),
    [
        ("2025-02-30", "", "“2025-02-30” is not a date"),
        ("2025-03-02", "2025-03-01", "The first day is after the last"),
        ("0001-01-01", "0001-01-02", "between the years"),
        ("1990-01-01", "2025-01-01", "ten years at most"),
    ],
)
def test_bad_dates_are_explained(own, staff_client, first, last, message):
    for more in ({}, {"export": "totals"}):
        response = staff_client.get("/analytics/", {"from": first, "to": last, **more})
        assert response.status_code == 400
        assert message in response.text


def test_another_site_has_no_shop_reports(own, today, staff_client):
    add_day(Site.objects.create(host="a.example"), today, ["/"])
    response = staff_client.get("/analytics/funnel/?site=a.example", follow=True)
    assert response.context["title"] == "Overview"
    assert "/analytics/funnel/" not in response.text
    assert staff_client.get("/analytics/?site=b.example").status_code == 404


def test_names_stay_text_in_tables_charts_and_spreadsheets(own, today, staff_client, export):
    site, origin = Site.objects.create(host="a.example"), {"referrer": "=1+1", "source": "<i>"}
    add_day(site, today, [("/<i>x/y", origin)])
    assert "<i>" not in staff_client.get("/analytics/?site=a.example&source=<i>").text
    for report in ("", "entries/", "flows/", "visits/", "sources/", visit_path(site, today, 1)):
        assert "<i>" not in staff_client.get(f"/analytics/{report}?site=a.example").text
    page = staff_client.get("/analytics/flows/?site=a.example").text
    chart = json.loads(re.search('id="chart-flows"[^>]*>(.*?)</script>', page)[1])
    assert chart["data"][0]["node"]["label"][0] == "/&lt;i&gt;x/"
    assert export("referrers/", "referrers", site="a.example")[0][0] == "'=1+1"


def test_visits_are_paged_across_days_and_filtered(own, today, staff_client, export, monkeypatch):
    monkeypatch.setattr(visits, "PER_PAGE", 2)
    add_day(own, today - timedelta(1), ["/a /x", "/b", "/c"])
    add_day(own, today, ["/d", "/e /x /y </x", "/f"])
    pages = [staff_client.get("/analytics/visits/", {"page": n}).text for n in (1, 2, 3)]
    assert [re.findall("<td>/([a-f])</td><td>/", page) for page in pages] == [
        *map(list, ("fe", "dc", "ba"))
    ]
    assert [row[2] for row in export("visits/", "visits", through="/x")] == ["/e", "/a"]


def test_a_visit_shows_inferred_steps_and_why_it_was_cut(own, today, staff_client, export):
    add_day(own, today, [("/ /books/a/ +added </ /books/b/", {"ended": "long_pause"})])
    assert [row[1:] for row in export(visit_path(own, today, 1), "visit")] == [
        ["/", "Entry"],
        ["/books/a/", "Link"],
        ["", "Added a book to the cart"],
        ["/", "Back (inferred)"],
        ["/books/b/", "Link"],
    ]
    assert "paused for too long" in staff_client.get(f"/analytics/{visit_path(own, today, 1)}").text
    for missing in (f"{today}/2", "2025-13-01/1"):
        assert staff_client.get(f"/analytics/visits/{missing}/").status_code == 404


def test_missed_searches_are_compared_with_the_period_before(own, today, export, staff_client):
    MissedSearch.objects.create(day=today, text="dune", raw=5, unique=3)
    MissedSearch.objects.create(day=today - timedelta(30), text="dune", raw=1, unique=1)
    assert export("searches/", "searches") == [["dune", "3", "1", "5", str(today)]]
    assert "/admin/shop/synonym/add/?text=dune" in staff_client.get("/analytics/searches/").text


def test_a_visit_is_listed_with_the_furthest_it_got(own, today, export):
    add_day(own, today, ["/", "/books/a/ +added", "/books/a/ +added +ordered /books/b/ +added"])
    assert [row[-1] for row in export("visits/", "visits")] == ["Order", "Cart", ""]


def test_a_comparison_that_is_not_like_for_like_says_so(own, today, staff_client):
    def page(first, last):
        days = {"from": today - timedelta(first), "to": today - timedelta(last)}
        return staff_client.get("/analytics/", days).text

    add_day(own, today - timedelta(4), ["/"])
    assert "Visits are known only from" in page(3, 1)
    assert "Today is not over" in page(1, 0)
    assert not re.search("known only from|not over", page(2, 1))


def test_the_ranking_says_when_it_includes_simulated_views(own, today, client):
    add_day(own, today - timedelta(10), ["/"], is_simulated=True)
    assert "simulated" not in client.get("/ranking/?period=week").text
    assert "simulated" in client.get("/ranking/?period=month").text
