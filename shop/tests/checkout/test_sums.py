"""Whatever the cart, discounts, rates, currency and refunds, the parts sum to the whole."""

import csv
import random
from decimal import Decimal as D
from io import BytesIO

import pytest
from django.db.models import Sum
from django.utils import timezone

from shop.desk.sales import LAYOUTS, DateRange, takings, write_sales
from shop.discounts.models import Discount
from shop.orders import invoices, refunds
from shop.orders.models import Invoice, Order
from shop.orders.services import Tracking, cancel_order, record_payment, ship_order
from shop.payments.client import to_minor
from shop.payments.services import session_parameters
from shop.shipping.models import ShippingRate
from shop.storefront.money import round_money
from shop.tax.models import TaxRate


@pytest.mark.parametrize("seed", range(12))
def test_the_parts_always_sum_to_the_whole(
    make_book, make_order, shipping_shop, set_shop, ann, seed
):
    chance = random.Random(seed)
    currency = ["USD", "JPY", "KWD"][seed % 3]

    def money(most):
        return max(
            round_money(D(chance.randint(1, 100 * most)) / 100, currency),
            round_money(D("0.5"), currency),
        )

    def percent(most):
        return D(chance.randint(1, most * 10_000)) / 10_000

    books = [
        make_book(
            str(n),
            price=money(90),
            stock=999,
            tags=chance.choice("ab"),
            format=chance.choice(["print", "other"]),
        )
        for n in range(5)
    ]
    for _ in range(6):
        set_shop(currency=currency, prices_include_tax=chance.random() < 0.5)
        TaxRate.objects.update_or_create(
            country="*", defaults={name: percent(27) for name in TaxRate.PERCENTS}
        )
        ShippingRate.objects.update(first_book=money(9), each_further_book=money(2))
        Discount.objects.all().delete()
        for _ in range(chance.randint(0, 3)):
            gives = chance.choice(
                [
                    {"percent": percent(100)},
                    {"amount": money(150)},
                    {"percent": 100},
                    {"free_shipping": True},
                ]
            )
            Discount.objects.create(tags=chance.choice(["", "a", "-a"]), **gives)
        cart = {book: chance.randint(1, 7) for book in chance.sample(books, chance.randint(1, 4))}
        order = make_order(cart, member=ann, delivery="shipping", payment="bank-transfer")
        check_bill(order)
        record_payment(order)
        refund_at_random(order, chance, money)
    check_accounts(currency)


def check_bill(order):
    lines, rows = order.lines.all(), invoices.tax_by_rate(order)
    assert all(0 <= line.discount <= line.total for line in lines)
    amounts = [
        order.total,
        order.tax,
        *(each for line in lines for each in (line.discount, line.tax)),
    ]
    assert all(each == round_money(each, order.currency) for each in amounts)
    on_books = sum(use.amount for use in order.discounts if not use.is_on_shipping)
    assert sum(line.discount for line in lines) == order.discount == on_books
    added = order.shipping + (0 if order.prices_include_tax else order.tax)
    assert sum(line.net_total for line in lines) + added == order.total
    assert (sum(row.net + row.tax for row in rows), sum(row.tax for row in rows)) == (
        order.total,
        order.tax,
    )
    items = session_parameters(order, token="t", return_url="", expires_at=timezone.now())[
        "line_items"
    ]
    at_stripe = sum(item["quantity"] * item["price_data"]["unit_amount"] for item in items)
    assert at_stripe == to_minor(order.total, order.currency)


def refund_at_random(order, chance, money):
    if is_shipped := chance.random() < 0.5:
        ship_order(order, Tracking())
    for key in range(chance.randint(0, 6)):
        kept = [line for line in order.lines.all() if line.kept_quantity]
        if not (kept and order.refundable):
            break
        line = chance.choice(kept)
        copies = {"quantities": {line.pk: chance.randint(1, line.kept_quantity)}}
        refunds.issue_refund(
            order,
            key=str(key),
            **chance.choice([copies, copies, {"amount": min(money(9), order.refundable)}]),
        )
    if order.refundable:
        refunds.issue_refund(order, key="rest") if is_shipped else cancel_order(order)
    given_back = order.refunds.aggregate(amount=Sum("amount", default=0), tax=Sum("tax", default=0))
    assert given_back == {"amount": order.total, "tax": order.tax}
    assert all(refund.tax >= 0 and refund.amount >= 0 for refund in order.refunds.all())


def check_accounts(currency):
    paid = Order.objects.aggregate(total=Sum("total"), tax=Sum("tax"))
    for kind in Invoice.Kind:
        issued = Invoice.objects.filter(kind=kind)
        assert issued.aggregate(total=Sum("total"), tax=Sum("tax")) == paid
        assert [each.number for each in issued] == [*range(1, len(issued) + 1)]
    today = DateRange(timezone.localdate(), timezone.localdate())
    assert takings(today)[currency].paid == paid["total"]
    for layout in LAYOUTS:
        write_sales(file := BytesIO(), today, layout, "csv")
        rows = list(csv.DictReader(file.getvalue().decode("utf-8-sig").splitlines()))
        assert [sum(D(row[name]) for row in rows) for name in ("net", "tax", "total")] == [0, 0, 0]
        if "kind" in rows[0]:
            assert sum(D(row["total"]) for row in rows if row["kind"] != "refund") == paid["total"]


def test_a_discounted_line_is_refunded_at_exactly_what_it_cost(make_book, make_order):
    Discount.objects.create(amount=20, tags="sea")
    order = make_order({make_book("a", tags="sea"): 3, make_book("b"): 1})
    record_payment(order)
    line = order.lines.first()
    amounts = [
        refunds.issue_refund(order, key=key, quantities={line.pk: 1}).amount for key in "123"
    ]
    assert amounts == [D("3.33"), D("3.34"), D("3.33")]
