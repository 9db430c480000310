from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from accounts.models import Mail
from core.errors import Conflict, Invalid
from shop.catalogue.services import delete_books
from shop.orders import refunds
from shop.orders.models import Order, Refund
from shop.orders.queries import owned_ebooks
from shop.orders.services import (
    Tracking,
    add_note,
    cancel_order,
    expire_order,
    mark_collected,
    record_payment,
    ship_order,
)
from shop.orders.tasks import expire_orders
from shop.tests.checkout.helpers import stock


@pytest.fixture
def book(make_book):
    return make_book("a")


@pytest.fixture
def unpaid(book, make_order, shipping_shop):
    return make_order({book: 2}, delivery="shipping", payment="bank-transfer")


@pytest.fixture
def paid(unpaid):
    record_payment(unpaid)
    return unpaid


@pytest.fixture
def shipped(paid):
    ship_order(paid, Tracking("DHL", "JD01", "https://track.example/JD01"))
    return paid


def afresh(order):
    return Order.objects.get(pk=order.pk)


def let_expire(order):
    Order.objects.update(pay_by=timezone.now() - timedelta(seconds=1))
    expire_orders()
    order.refresh_from_db()


@pytest.mark.main_flow
def test_the_buyer_hears_of_each_step_once(shipped, book):
    refunds.issue_refund(shipped, key="k", reason="Damaged")
    assert [event.kind for event in shipped.events.all()] == ["placed", "paid", "shipped", "refund"]
    placed, receipt, tracking, refund = Mail.objects.filter(to=shipped.email).order_by("pk")
    assert "IBAN DE02" in placed.body and "We received $24.00" in receipt.body
    assert "DHL JD01\nhttps://track.example/JD01" in tracking.body
    assert "will refund $24.00. Damaged" in refund.body
    assert Mail.objects.get(to="shop@example.org").subject == f"New order {shipped.pk}"
    assert (shipped.status, stock(book)) == ("refunded", 5)


def test_illegal_moves_are_refused(unpaid, book, make_order):
    for_pickup = make_order({book: 1})
    for move in (
        lambda: ship_order(unpaid, Tracking()),
        lambda: refunds.issue_refund(unpaid, key="k"),
        lambda: ship_order(for_pickup, Tracking()),
        lambda: refunds.issue_refund(for_pickup, key="k"),
    ):
        with pytest.raises(Conflict):
            move()
    mark_collected(for_pickup)
    assert for_pickup.paid_at
    with pytest.raises(Conflict):
        cancel_order(for_pickup)
    assert stock(book) == 2


def test_a_tracking_link_is_a_web_address():
    with pytest.raises(Invalid):
        Tracking(tracking_url="javascript:alert(1)")


def test_stock_is_held_until_the_time_to_pay_is_up(unpaid, book):
    expire_orders()
    assert stock(book) == 3
    let_expire(unpaid)
    assert (unpaid.status, stock(book)) == ("cancelled", 5)


def test_a_late_payment_revives_the_order_while_there_is_stock(unpaid, book):
    let_expire(unpaid)
    record_payment(unpaid)
    assert (unpaid.status, unpaid.refunded, stock(book)) == ("placed", 0, 3)


def test_a_late_payment_for_books_since_sold_is_owed_back(unpaid, book, make_order):
    let_expire(unpaid)
    make_order({book: 4})
    record_payment(unpaid)
    assert (unpaid.status, unpaid.refunds.get().amount, stock(book)) == ("cancelled", 24, 1)


def test_payment_racing_expiry_takes_the_stock_once(unpaid, book, race):
    calls = [lambda: record_payment(afresh(unpaid))] * 3
    race([*calls, *[lambda: expire_order(afresh(unpaid), even_if_early=True)] * 3])
    assert (afresh(unpaid).status, stock(book)) == ("placed", 3)
    assert unpaid.events.filter(kind="paid").count() == 1


def test_simultaneous_cancels_restock_and_refund_once(paid, book, race):
    race([lambda: cancel_order(afresh(paid))] * 5)
    assert (stock(book), Refund.objects.get().amount) == (5, 24)


@pytest.mark.parametrize(("keys", "made"), [("kkkk", 1), ("abcd", 2)])
def test_simultaneous_refunds_never_pass_the_total(shipped, race, keys, made):
    race(
        [lambda k=k: refunds.issue_refund(afresh(shipped), key=k, amount=Decimal(10)) for k in keys]
    )
    assert (Refund.objects.count(), afresh(shipped).refunded) == (made, made * 10)


def test_a_copy_refunded_before_cancelling_is_not_restocked_twice(paid, book):
    refunds.issue_refund(paid, key="k", quantities={paid.lines.get().pk: 1}, restock=False)
    cancel_order(paid)
    assert ([refund.amount for refund in paid.refunds.all()], stock(book)) == ([10, 14], 4)


def test_money_alone_brings_no_shipped_copy_back(shipped, book):
    refunds.issue_refund(shipped, key="k", amount=shipped.total)
    assert (shipped.status, stock(book)) == ("refunded", 3)


def test_all_the_money_back_releases_copies_still_in_the_shop(paid, book):
    refunds.issue_refund(paid, key="k", amount=paid.total)
    assert (paid.status, stock(book)) == ("refunded", 5)


@pytest.mark.parametrize("amount", ["0", "-1", "24.01", "0.001"])
def test_an_impossible_amount_is_refused(shipped, amount):
    with pytest.raises(Invalid):
        refunds.issue_refund(shipped, key="k", amount=Decimal(amount))


def test_an_order_outlives_its_book(unpaid, book):
    delete_books([book.pk])
    cancel_order(unpaid)
    assert [(line.title, line.price) for line in unpaid.lines.all()] == [("Book a", 10)]


def test_staff_notes_stay_with_staff(unpaid, ann, client):
    add_note(unpaid, "A difficult customer", by=ann)
    assert "difficult" not in client.get(unpaid.private_url).text
    assert not Mail.objects.filter(body__contains="difficult").exists()


@pytest.mark.parametrize("pay", [record_payment, mark_collected])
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
    expire_order(first, even_if_early=True)
    return first, make_order({}, ebooks=[ebook], member=ann, payment="bank-transfer")


@pytest.mark.parametrize(
    ("step", "outcome"),
    [(-1, [("placed", 4), ("delivered", 0)]), (1, [("placed", 0), ("refunded", 4)])],
)
def test_an_ebook_bought_again_meanwhile_is_owed_back(step, outcome, twice, ann):
    for order in twice[::step]:
        record_payment(order)
    assert [(order.status, order.owed_back) for order in twice] == outcome
    assert owned_ebooks(ann).count() == 1


def test_two_payments_at_once_buy_one_ebook(twice, ann, race):
    race([lambda order=order: record_payment(order) for order in twice])
    assert (owned_ebooks(ann).count(), sum(o.refunded for o in Order.objects.all())) == (1, 4)
