from decimal import Decimal as D

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shop.orders import refunds
from shop.orders import services as orders_services
from shop.orders.addresses import Address
from shop.shipping.models import ShippingRate
from shop.storefront.money import format_money, round_money
from shop.tax.models import TaxRate

SHIPPED = {"delivery": "shipping", "payment": "bank-transfer"}
PARIS = Address("1 rue de Rivoli", "Paris", "", "75001", "FR")


@pytest.mark.parametrize(
    ("included", "tax", "total"), [(True, "2.22", "33.97"), (False, "2.38", "36.35")]
)
def test_tax_is_in_the_price_or_on_top(
    make_book, make_order, shipping_shop, set_shop, included, tax, total
):
    set_shop(prices_include_tax=included)
    TaxRate.objects.create(country="DE", percent=7)
    order = make_order({make_book("a", price=D("9.99")): 3}, **SHIPPED)
    assert (order.subtotal, order.tax, order.total) == (D("29.97"), D(tax), D(total))


def test_rates_go_by_country(make_book, make_order, shipping_shop, set_shop, ebook, ann):
    set_shop(country="GB", prices_include_tax=False)
    ShippingRate.objects.create(
        country="FR", first_book=2, each_further_book=D("0.5"), free_from=50
    )
    TaxRate.objects.create(country="FR", percent=10, ebook_percent=25)
    TaxRate.objects.create(country="GB", percent=1)
    book = make_book("a", stock=99)
    orders = [
        make_order({book: 3}, ebooks=[ebook], member=ann, address=PARIS, **SHIPPED),
        make_order({book: 5}, address=PARIS, **SHIPPED),
        make_order({book: 1}, **SHIPPED),
        make_order({book: 1}),
    ]
    assert [(order.country, order.shipping, order.tax) for order in orders] == [
        ("FR", 3, D("4.30")),
        ("FR", 0, 5),
        ("DE", 4, 0),
        ("GB", 0, D("0.10")),
    ]


def test_yen_have_no_fractions(make_book, make_order, set_shop, client):
    set_shop(currency="JPY", prices_include_tax=False)
    TaxRate.objects.create(country="*", percent=10)
    order = make_order({make_book("a", price=D("1234.50")): 1})
    assert (order.subtotal, order.tax, order.total) == (1235, 124, 1359)
    assert "¥1,359<" in client.get(order.private_url).text


def test_an_amount_is_written_as_it_is_charged():
    assert [format_money(D("2.5"), code) for code in ("KRW", "EUR")] == ["₩3", "€2.50"]


@settings(max_examples=12)
@given(
    currency=st.sampled_from(["USD", "KRW", "KWD"]),
    included=st.booleans(),
    percent=st.decimals(0, 30, places=3),
    lines=st.lists(
        st.tuples(st.decimals(1, 999, places=2), st.integers(1, 3)), min_size=1, max_size=3
    ),
)
def test_refunding_copy_by_copy_gives_back_exactly_what_was_paid(
    make_book, make_order, shipping_shop, set_shop, currency, included, percent, lines
):
    set_shop(currency=currency, prices_include_tax=included)
    TaxRate.objects.update_or_create(country="*", defaults={"percent": percent})
    books = {make_book(str(n), price=price): count for n, (price, count) in enumerate(lines)}
    order = make_order(books, **SHIPPED)
    orders_services.record_payment(order)
    given_back = [
        refunds.issue_refund(order, key=f"{line.pk} {copy}", quantities={line.pk: 1})
        for line in order.lines.all()
        for copy in range(line.quantity)
    ]
    assert sum(refund.amount for refund in given_back) == order.total
    assert sum(refund.tax for refund in given_back) == order.tax
    assert all(refund.amount == round_money(refund.amount, currency) for refund in given_back)
