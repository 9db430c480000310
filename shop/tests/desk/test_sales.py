import csv
import io
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from django.core.management import CommandError, call_command
from python_calamine import CalamineWorkbook

from shop.desk import sales
from shop.orders import refunds
from shop.orders.models import Order, Refund
from shop.orders.services import cancel_order, record_payment
from shop.tax.models import TaxRate
from shop.tests.desk.helpers import said

SALES = "/admin/shop/order/sales/"
ALWAYS = {"first": "2000-01-01", "last": "2999-12-31", "by": "order", "format": "csv"}


def download(client, **asked):
    return client.get(SALES, {**ALWAYS, **asked}).getvalue()


def rows(client, **asked):
    return list(csv.DictReader(io.StringIO(download(client, **asked).decode("utf-8-sig"))))


@pytest.mark.main_flow
@pytest.mark.parametrize("prices_include_tax", [True, False])
def test_every_layout_adds_up_to_the_orders(
    staff_client, shipping_shop, set_shop, make_book, make_order, monkeypatch, prices_include_tax
):
    monkeypatch.setattr(sales, "BATCH", 2)
    set_shop(country="FR", prices_include_tax=prices_include_tax)
    TaxRate.objects.create(country="DE", percent=7)
    TaxRate.objects.create(country="FR", percent=Decimal("5.5"))
    books = {make_book("a", price=Decimal("9.99"), stock=50): 3, make_book("b", stock=50): 1}
    shipped = make_order(books, delivery="shipping", payment="bank-transfer")
    cancelled, kept, _unpaid = (make_order(books) for _ in range(3))
    set_shop(currency="JPY")
    in_yen = make_order({make_book("c", price=1299): 1})
    for order in (shipped, cancelled, kept, in_yen):
        record_payment(order)
    cancel_order(cancelled)
    refunds.issue_refund(shipped, key="a", quantities={shipped.lines.first().pk: 1})
    refunds.issue_refund(shipped, key="b", amount=Decimal("0.33"))

    for by in ("order", "line", "country"):
        table = rows(staff_client, by=by)
        for country, currency, order in [
            ("DE", "USD", shipped),
            ("FR", "USD", kept),
            ("FR", "JPY", in_yen),
        ]:
            own = [row for row in table if (row["country"], row["currency"]) == (country, currency)]
            net, tax, total = (
                sum(Decimal(row[name]) for row in own) for name in ("net", "tax", "total")
            )
            assert total == net + tax == order.total - order.refunded
            assert 0 < tax == order.tax - sum(refund.tax for refund in order.refunds.all())
    kinds = [row["kind"] for row in rows(staff_client, by="line") if row["country"] == "DE"]
    assert kinds == ["sale", "sale", "shipping", "refund", "refund"]


def test_a_refund_falls_on_its_own_day_in_the_shops_zone(staff_client, paid, settings):
    settings.TIME_ZONE = "Asia/Seoul"
    refunds.issue_refund(paid, key="k", amount=Decimal(5))
    Order.objects.update(paid_at=datetime(2026, 3, 31, 14, 59, 59, 999999, UTC))
    Refund.objects.update(created_at=datetime(2026, 3, 31, 15, tzinfo=UTC))
    (march,) = rows(staff_client, first="2026-03-01", last="2026-03-31")
    (april,) = rows(staff_client, first="2026-04-01", last="2026-04-01")
    assert (march["date"], march["kind"], march["total"]) == ("2026-03-31", "sale", "24.00")
    assert (april["date"], april["kind"], april["total"]) == ("2026-04-01", "refund", "-5.00")


def test_a_name_stays_text_and_amounts_are_numbers(staff_client, paid):
    Order.objects.update(name="=1+1")
    assert not rows(staff_client)[0]["buyer"].startswith("=")
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(download(staff_client, format="xlsx")))
    row = dict(zip(*workbook.get_sheet_by_index(0).to_python(), strict=True))
    assert (row["buyer"], row["total"], type(row["date"])) == ("=1+1", 24, date)


def test_impossible_days_are_explained(staff_client):
    assert "before the first" in said(staff_client.get(SALES, {**ALWAYS, "last": "1999-01-01"}))
    assert "between the years" in said(staff_client.get(SALES, {**ALWAYS, "last": "9999-12-31"}))


def test_the_command_writes_what_the_admin_downloads(staff_client, paid, tmp_path):
    call_command("export_sales", tmp_path / "sales.csv", "--by=line", "--from=2000-01-01")
    assert (tmp_path / "sales.csv").read_bytes() == download(staff_client, by="line")
    for arguments, problem in [
        ([tmp_path / "sales.pdf"], "must end in"),
        ([tmp_path / "missing" / "sales.csv"], "cannot be written"),
        ([tmp_path / "sales.csv", "--to=March"], "invalid day"),
    ]:
        with pytest.raises(CommandError, match=problem):
            call_command("export_sales", *arguments)
