import html
import re
from datetime import timedelta

import pytest

from analytics.reports import findings
from analytics.tests.findings.helpers import BOOKS, shoppers
from analytics.tests.findings.test_findings import ROUNDABOUT, A, B, give_topology
from analytics.tests.visits.helpers import add_day

PAGES = ["/analytics/findings/", "/analytics/patterns/"]
PLANTED = shoppers(2000, backs={BOOKS[9]: 0.9}) + ROUNDABOUT


def test_findings_name_the_books_and_lead_to_example_visits(own, today, staff_client, make_book):
    for sku, title in {"b9": "<b>Dull</b>", "b20": "Tide", "b25": "Moor"}.items():
        make_book(sku, title=title)
    add_day(own, today, PLANTED)
    page = staff_client.get(PAGES[0]).text
    assert "People back out of “&lt;b&gt;Dull&lt;/b&gt;”" in page
    assert "Add a link to “Moor” on “Tide”." in page
    assert "Visits studied: all 2,030." in page
    examples = re.findall(r'href="(/analytics/visits/\d[^"]+)"', page)
    assert BOOKS[9] in staff_client.get(html.unescape(examples[0])).text
    assert B in staff_client.get(html.unescape(examples[-1])).text


def test_every_table_is_exported_for_the_days_and_site_chosen(other, today, export):
    add_day(other, today, PLANTED)
    site = {"site": other.host}
    assert [row[0] for row in export("findings/", "back-outs", **site)] == [BOOKS[9]]
    [link] = export("findings/", "missing-links", **site)
    assert link[:3] == [A, B, "/ → /books/"]
    assert export("patterns/", "sequences", **site)[0][:2] == ["/ → /books/", "2030"]
    assert sum(int(row[1]) for row in export("patterns/", "groups", **site)) == 2030
    assert [A, B] in [row[:2] for row in export("patterns/", "rules", **site)]
    assert export("findings/", "back-outs", to=today - timedelta(1), **site) == []
    assert export("patterns/", "rules") == []


@pytest.mark.parametrize("address", PAGES)
def test_a_sample_is_called_one(own, today, staff_client, monkeypatch, address):
    for size in ("FINDINGS_SAMPLE", "PATTERNS_SAMPLE"):
        monkeypatch.setattr(findings, size, 400)
    add_day(own, today, ["/ /books/"] * 1000)
    assert "From a sample of 200 of the 1,000 visits" in staff_client.get(address).text


@pytest.mark.parametrize("address", PAGES)
@pytest.mark.parametrize("trails", [["/"], ["/"] * 40, [f"/p{n} /q{n}" for n in range(40)]])
def test_thin_traffic_says_what_to_do(own, today, staff_client, address, trails):
    add_day(own, today, trails)
    assert "longer range" in staff_client.get(address).text


@pytest.mark.parametrize("address", PAGES)
def test_expired_days_are_left_out(own, today, staff_client, address):
    add_day(own, today, ["/ /books/"] * 50)
    own.days.update(has_visits=False)
    assert "older days are left out" in staff_client.get(address).text


def test_a_damaged_topology_leaves_the_back_outs(other, today, staff_client):
    add_day(other, today, PLANTED)
    give_topology(other)
    (other.logs / "topology" / "links.csv").write_text("nothing of use")
    page = staff_client.get(PAGES[0], {"site": other.host}).text
    assert "The topology cannot be read" in page
    assert "People back out of" in page


@pytest.mark.parametrize("address", PAGES)
def test_only_staff_see_them(client, ann, address):
    client.force_login(ann)
    assert client.get(address).status_code == 302
