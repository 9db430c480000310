"""Sources with their money, the Sales report, filters and goals."""

import io
import re
from csv import DictReader
from datetime import timedelta
from decimal import Decimal

import polars as pl
import pytest
from django.contrib.auth.models import Permission
from django.utils import timezone

from accounts.tests.helpers import reauthenticated
from analytics.tests.visits.helpers import add_day, visit_path
from analytics.visits.models import Goal
from analytics.visits.tables import ORIGIN
from shop.desk.sales import DateRange, write_sales
from shop.orders.models import Order
from shop.orders.refunds import issue_refund
from shop.orders.services import record_payment

WINTER = {"channel": "Email", "source": "letter", "campaign": "winter", "country": "DE"}
GOOGLE = {"channel": "Search", "source": "Google", "referrer": "google.de"}


@pytest.fixture
def sales(own, today, make_book, make_order, shipping_shop):
    """One order was placed two months ago and is refunded today."""
    a, b = make_book("a", price=Decimal("10.99")), make_book("b", authors="B. Birch")
    old, mailed, found, _unseen, counter = orders = [
        make_order({a: 1}),
        make_order({a: 2, b: 1}, delivery="shipping", payment="bank-transfer"),
        *(make_order({b: 1}) for _ in range(3)),
    ]
    for order in orders:
        record_payment(order)
    then = timezone.now() - timedelta(70)
    Order.objects.filter(pk=old.pk).update(placed_at=then, paid_at=then)
    Order.objects.filter(pk=counter.pk).update(delivery="counter")
    issue_refund(old, key="old", amount=Decimal("0.99"))
    issue_refund(mailed, key="new", amount=Decimal("1.01"))
    add_day(own, today - timedelta(70), [(f"/ +ordered:{old.pk}", GOOGLE)])
    trails = [(f"/books/a/ +added +ordered:{mailed.pk}", WINTER), ("/", WINTER), "/ /books/b/"]
    add_day(own, today, [*trails, (f"/books/b/ +added +ordered:{found.pk}", GOOGLE)])
    return mailed.total - Decimal("1.01")


def test_every_table_of_money_adds_up_to_the_sales_export(sales, export, today):
    write_sales(file := io.BytesIO(), DateRange(today - timedelta(29), today), "order", "csv")
    rows = DictReader(io.StringIO(file.getvalue().decode("utf-8-sig")))
    total = sum(Decimal(row["total"]) for row in rows)
    assert total == sales + 30 - Decimal("0.99")
    tables = [
        ("sources/", name, -1)
        for name in ("channels", "sources", "campaigns", "devices", "countries")
    ]
    tables += [("sales/", name, -1) for name in ("titles", "authors", "formats")]
    tables += [("referrers/", "referrers", -1), ("sales/", "places", 2), ("sales/", "revenue", 4)]
    for report, name, column in tables:
        assert sum(Decimal(row[column]) for row in export(report, name)) == total, name
    assert ["Revenue", str(total)] in [row[:2] for row in export("", "totals")]


def test_money_goes_to_the_source_of_the_visit_that_ordered(sales, export):
    assert [(row[0], row[1], *row[-2:]) for row in export("sources/", "sources")] == [
        ("letter", "2", "1", str(sales)),
        ("(direct)", "1", "0", "0.00"),
        ("Google", "1", "1", "9.01"),
        ("(no known visit)", "", "1", "10.00"),
        ("(at the counter)", "", "1", "10.00"),
    ]


def test_a_filter_narrows_every_report(sales, export, staff_client, own, today):
    assert "campaign=winter" in staff_client.get("/analytics/sources/").text
    for _again in range(2):
        totals = dict(row[:2] for row in export("", "totals", campaign="winter"))
        assert (totals["Visits"], totals["Revenue"]) == ("2", str(sales))
    assert [row[1] for row in export("funnel/", "funnel", campaign="winter")] == list("2111")
    assert [row[:2] for row in export("entries/", "entries", opened="/books/b/", source="")] == [
        ["/", "1"]
    ]
    assert [row[:2] for row in export("sales/", "authors", source="Google")] == [
        ["B. Birch", "1"],
        ["(given back)", ""],
    ]
    listed = staff_client.get("/analytics/visits/?source=Google").text
    assert re.findall(r"/analytics/(visits/[0-9][^?]+)", listed) == [visit_path(own, today, 4)]
    assert "Remove a filter" in staff_client.get("/analytics/flows/?source=nobody").text


def test_money_needs_its_own_permission(sales, make_member):
    analyst = make_member("analyst", is_staff=True)
    analyst.user_permissions.add(Permission.objects.get(codename="view_dailyviews"))
    client = reauthenticated(analyst)
    for report in ("", "sources/", "referrers/"):
        page = client.get(f"/analytics/{report}").text
        assert "Bounced" in page and "Revenue" not in page
    assert client.get("/analytics/sales/").status_code == 403


def test_a_source_that_fell_to_nothing_keeps_its_row(own, today, export):
    add_day(own, today - timedelta(40), [("/gone/", GOOGLE)])
    add_day(own, today, ["/"])
    assert export("sources/", "sources")[1][:4] == ["Google", "0", "1", "-1.0000"]
    assert export("entries/", "entries")[1][:4] == ["/gone/", "0", "1", "-1.0000"]


def test_a_day_of_the_first_release_opens_and_says_what_it_lacks(own, today, staff_client, export):
    add_day(own, yesterday := today - timedelta(1), ["/books/a/ +added +ordered"])
    add_day(own, today, [("/", WINTER)])
    old = own.days.get(day=yesterday)
    for table, columns in (("visits", ORIGIN), ("actions", ["item"])):
        pl.read_parquet(old.file(table)).drop(columns).write_parquet(old.file(table))
    for table in (*ORIGIN, "orders"):
        old.file(table).unlink()
    for report in (
        "patterns/",
        "findings/",
        "visits/",
        "funnel/?entry=/books/a/",
        visit_path(own, yesterday, 1),
    ):
        assert staff_client.get(f"/analytics/{report}").status_code == 200
    assert "stored without channel, source" in staff_client.get("/analytics/sources/").text
    assert export("", "totals")[1][:2] == ["Visitors", "1"]


def test_a_visits_address_outlasts_a_rebuild(own, today, export):
    add_day(own, today, [("/mine/", {"visitor": "me", "start": (start := timezone.now())})])
    path = visit_path(own, today, 1)
    earlier = {"visitor": "me", "start": start - timedelta(seconds=20)}
    add_day(own, today, ["/other/", ("/first/ /mine/", earlier)])
    assert [row[1] for row in export(path, "visit")] == ["/first/", "/mine/"]


def test_a_funnel_counts_its_pages_in_order(own, today, export):
    goal = Goal.objects.create(site=own, name="Thanks", pages="/blog/*\n/thanks%281)")
    add_day(own, today, ["/blog/a/ / /thanks(1)/", "/thanks(1)/ /blog/b/", "/thanks1/"])
    add_day(own, today - timedelta(1), ["/thanks(1)/"])
    assert [row[1] for row in export("goals/", f"goal-{goal.pk}")] == ["4", "2", "1"]
