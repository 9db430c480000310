from datetime import timedelta
from typing import get_args

import pytest

from analytics.reports.api import Name
from analytics.tests.visits.helpers import add_day
from analytics.visits.models import Site


@pytest.fixture
def call(api, make_member, own, today):
    add_day(own, today, ["/ /books/a/", "/ /tags/", *(f"/p{n}/" for n in range(20))])
    return api(make_member("analyst", is_staff=True, is_superuser=True))


def test_a_table_holds_what_its_export_does(call, export):
    shown = {table["name"]: table for table in call("GET", "/analytics/entries").json()["items"]}
    assert len(shown["entries"]["rows"]) == 15
    (whole,) = call("GET", "/analytics/entries?export=entries&offset=1").json()["items"]
    exported = [[page, int(visits)] for page, visits, *_ in export("entries/", "entries")]
    assert [row[:2] for row in whole["rows"]] == exported[1:]
    assert len(exported) == 21


def test_every_report_answers_with_and_without_visits(call, today):
    for name in get_args(Name):
        for last in (today, today - timedelta(90)):
            report = call("GET", f"/analytics/{name}?to={last}").json()
            assert report["last"] == str(last)
            assert all(len(r) == len(t["columns"]) for t in report["items"] for r in t["rows"])


def test_what_cannot_be_answered_is_refused(call, api, ann):
    Site.objects.create(host="other.example")
    assert call("GET", "/analytics/hours?from=2025-02-01&to=2025-01-01").status_code == 422
    for query in ("hours?export=none", "hours?site=none", "funnel?site=other.example"):
        assert call("GET", f"/analytics/{query}").status_code == 404
    assert api(ann)("GET", "/analytics/hours").status_code == 403
