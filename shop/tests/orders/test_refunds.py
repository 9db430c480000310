from decimal import Decimal

import pytest

from core.errors import Conflict
from shop.orders import refunds
from shop.orders.services import Tracking, record_payment, ship_order
from shop.tax.models import TaxRate
from shop.tests.checkout.helpers import stock


def one(order, sku, format="print"):
    return {order.lines.get(sku=sku, format=format).pk: 1}


@pytest.fixture
def gift(make_book):
    return make_book("gift", price=Decimal(0))


@pytest.fixture
def with_gift(make_book, make_order, gift):
    order = make_order({make_book("a"): 1, gift: 1})
    record_payment(order)
    return order


def test_a_free_copy_comes_back_with_nothing_to_pay(with_gift, gift):
    for _ in range(2):
        refund = refunds.issue_refund(with_gift, key="k", quantities=one(with_gift, "gift"))
    assert (refund.amount, refund.state, stock(gift)) == (0, "paid", 5)
    assert (with_gift.status, with_gift.refundable) == ("placed", 10)


def test_refunding_the_only_paid_copy_leaves_the_free_one_to_pack(with_gift, gift):
    refunds.issue_refund(with_gift, key="a", quantities=one(with_gift, "a"))
    assert (with_gift.status, with_gift.refunded, stock(gift)) == ("placed", 10, 4)
    refunds.issue_refund(with_gift, key="b")
    assert (with_gift.status, with_gift.refunded, stock(gift)) == ("refunded", 10, 5)
    with pytest.raises(Conflict, match="nothing to refund"):
        refunds.issue_refund(with_gift, key="c")


def test_all_the_money_without_naming_copies_takes_the_free_one_too(with_gift, gift):
    refunds.issue_refund(with_gift, key="k", amount=Decimal(10))
    assert (with_gift.status, stock(gift)) == ("refunded", 5)


@pytest.mark.parametrize(("has_left", "amount", "tax"), [(False, "15.40", "1.40"), (True, 11, 1)])
def test_shipping_is_given_back_when_no_parcel_will_go(
    shipping_shop, set_shop, ebook, make_order, ann, has_left, amount, tax
):
    set_shop(prices_include_tax=False)
    TaxRate.objects.create(country="*", percent=10, ebook_percent=25)
    order = make_order(
        {ebook: 1}, ebooks=[ebook], member=ann, delivery="shipping", payment="bank-transfer"
    )
    record_payment(order)
    if has_left:
        ship_order(order, Tracking())
    refund = refunds.issue_refund(order, key="k", quantities=one(order, "e"))
    assert (refund.amount, refund.tax) == (Decimal(amount), Decimal(tax))
