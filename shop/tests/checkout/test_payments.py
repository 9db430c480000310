from decimal import Decimal

import pytest

from shop.models import Order
from shop.orders import fulfilment, payments
from shop.orders.access import open_ebooks


@pytest.mark.parametrize("pay", [payments.record_payment, fulfilment.mark_collected])
@pytest.mark.parametrize("price", [0, 10])
def test_paying_confirms_a_member_but_a_free_order_does_not(
    pay, price, stranger, make_book, make_order
):
    pay(make_order({make_book("a", price=Decimal(price)): 1}, member=stranger))
    stranger.refresh_from_db()
    assert stranger.is_confirmed == bool(price)


@pytest.fixture
def twice(ann, ebook, make_book, make_order, shipping_shop):
    """An expired order for an e-book and a printed book, and a later one for that e-book."""
    first = make_order({make_book("a"): 1}, ebooks=[ebook], member=ann, payment="bank-transfer")
    payments.expire(first, even_if_early=True)
    return first, make_order({}, ebooks=[ebook], member=ann, payment="bank-transfer")


@pytest.mark.parametrize(
    ("step", "outcome"),
    [(-1, [("placed", 4), ("delivered", 0)]), (1, [("placed", 0), ("refunded", 4)])],
)
def test_an_ebook_bought_again_meanwhile_is_owed_back(step, outcome, twice, ann):
    for order in twice[::step]:
        payments.record_payment(order)
    assert [(order.status, order.owed_back) for order in twice] == outcome
    assert open_ebooks(ann).count() == 1


def test_two_payments_at_once_buy_one_ebook(twice, ann, race):
    race([lambda order=order: payments.record_payment(order) for order in twice])
    assert (open_ebooks(ann).count(), sum(o.refunded for o in Order.objects.all())) == (1, 4)
