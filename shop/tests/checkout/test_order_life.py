from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from accounts.models import Mail
from core.errors import Conflict, Invalid
from shop.catalogue.services import delete_books
from shop.orders import fulfilment, payments, refunds
from shop.orders.models import Order, Refund
from shop.orders.tasks import expire_orders
from shop.tests.checkout.buying import stock


@pytest.fixture
def book(make_book):
    return make_book("a")


@pytest.fixture
def unpaid(book, make_order, shipping_shop):
    return make_order({book: 2}, delivery="shipping", payment="bank-transfer")


@pytest.fixture
def paid(unpaid):
    payments.record_payment(unpaid)
    return unpaid


@pytest.fixture
def shipped(paid):
    fulfilment.ship(paid, fulfilment.Tracking("DHL", "JD01", "https://track.example/JD01"))
    return paid


def afresh(order):
    return Order.objects.get(pk=order.pk)


def let_expire(order):
    Order.objects.update(pay_by=timezone.now() - timedelta(seconds=1))
    expire_orders()
    order.refresh_from_db()


@pytest.mark.main_flow
def test_the_buyer_hears_of_each_step_once(shipped, book):
    refunds.issue(shipped, key="k", reason="Damaged")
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
        lambda: fulfilment.ship(unpaid, fulfilment.Tracking()),
        lambda: refunds.issue(unpaid, key="k"),
        lambda: fulfilment.ship(for_pickup, fulfilment.Tracking()),
        lambda: refunds.issue(for_pickup, key="k"),
    ):
        with pytest.raises(Conflict):
            move()
    fulfilment.mark_collected(for_pickup)
    assert for_pickup.paid_at
    with pytest.raises(Conflict):
        fulfilment.cancel(for_pickup)
    assert stock(book) == 2


def test_a_tracking_link_is_a_web_address():
    with pytest.raises(Invalid):
        fulfilment.Tracking(tracking_url="javascript:alert(1)")


def test_stock_is_held_until_the_time_to_pay_is_up(unpaid, book):
    expire_orders()
    assert stock(book) == 3
    let_expire(unpaid)
    assert (unpaid.status, stock(book)) == ("cancelled", 5)


def test_a_late_payment_revives_the_order_while_there_is_stock(unpaid, book):
    let_expire(unpaid)
    payments.record_payment(unpaid)
    assert (unpaid.status, unpaid.refunded, stock(book)) == ("placed", 0, 3)


def test_a_late_payment_for_books_since_sold_is_owed_back(unpaid, book, make_order):
    let_expire(unpaid)
    make_order({book: 4})
    payments.record_payment(unpaid)
    assert (unpaid.status, unpaid.refunds.get().amount, stock(book)) == ("cancelled", 24, 1)


def test_payment_racing_expiry_takes_the_stock_once(unpaid, book, race):
    calls = [lambda: payments.record_payment(afresh(unpaid))] * 3
    race([*calls, *[lambda: payments.expire(afresh(unpaid), even_if_early=True)] * 3])
    assert (afresh(unpaid).status, stock(book)) == ("placed", 3)
    assert unpaid.events.filter(kind="paid").count() == 1


def test_simultaneous_cancels_restock_and_refund_once(paid, book, race):
    race([lambda: fulfilment.cancel(afresh(paid))] * 5)
    assert (stock(book), Refund.objects.get().amount) == (5, 24)


@pytest.mark.parametrize(("keys", "made"), [("kkkk", 1), ("abcd", 2)])
def test_simultaneous_refunds_never_pass_the_total(shipped, race, keys, made):
    race([lambda k=k: refunds.issue(afresh(shipped), key=k, amount=Decimal(10)) for k in keys])
    assert (Refund.objects.count(), afresh(shipped).refunded) == (made, made * 10)


def test_a_copy_refunded_before_cancelling_is_not_restocked_twice(paid, book):
    refunds.issue(paid, key="k", quantities={paid.lines.get().pk: 1}, restock=False)
    fulfilment.cancel(paid)
    assert ([refund.amount for refund in paid.refunds.all()], stock(book)) == ([10, 14], 4)


def test_money_alone_brings_no_shipped_copy_back(shipped, book):
    refunds.issue(shipped, key="k", amount=shipped.total)
    assert (shipped.status, stock(book)) == ("refunded", 3)


def test_all_the_money_back_releases_copies_still_in_the_shop(paid, book):
    refunds.issue(paid, key="k", amount=paid.total)
    assert (paid.status, stock(book)) == ("refunded", 5)


@pytest.mark.parametrize("amount", ["0", "-1", "24.01", "0.001"])
def test_an_impossible_amount_is_refused(shipped, amount):
    with pytest.raises(Invalid):
        refunds.issue(shipped, key="k", amount=Decimal(amount))


def test_an_order_outlives_its_book(unpaid, book):
    delete_books([book.pk])
    fulfilment.cancel(unpaid)
    assert [(line.title, line.price) for line in unpaid.lines.all()] == [("Book a", 10)]


def test_staff_notes_stay_with_staff(unpaid, ann, client):
    fulfilment.add_note(unpaid, "A difficult customer", by=ann)
    assert "difficult" not in client.get(unpaid.private_url).text
    assert not Mail.objects.filter(body__contains="difficult").exists()
