"""Mail and pages say what has happened, and carry no stranger's words."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from accounts.models import Mail
from shop.orders import refunds
from shop.orders.addresses import Address
from shop.orders.models import Order
from shop.orders.services import (
    Tracking,
    cancel_as_buyer,
    expire_order,
    expire_overdue_orders,
    mark_collected,
    mark_ready,
    record_payment,
    ship_order,
)
from shop.tests.desk.helpers import texts

SPAM = {
    "name": "win at spam.example",
    "note": "see spam.example",
    "phone": "spam.example",
    "address": Address("spam.example/1", "spam.example", "", "10117", "DE"),
    "email": "victim@example.org",
    "delivery": "shipping",
    "payment": "bank-transfer",
}


def latest(order):
    return Mail.objects.filter(to=order.email).latest("pk").body


@pytest.mark.parametrize("buyer", [None, "stranger", "ann"])
@pytest.mark.parametrize("price", [0, 10])
def test_no_typed_text_is_mailed_to_an_unconfirmed_address(
    buyer, price, request, shipping_shop, make_book, make_order
):
    member = buyer and request.getfixturevalue(buyer)
    chosen = SPAM if price else SPAM | {"delivery": "pickup"}
    order = make_order({make_book("a", price=Decimal(price)): 1}, member=member, **chosen)
    cancel_as_buyer(order)
    sent = Mail.objects.filter(to="victim@example.org")
    assert len(sent) >= 2
    assert not any("spam" in f"{mail.subject}{mail.body}{mail.headers}" for mail in sent)


def test_a_guest_cannot_put_words_in_a_members_mail(ann, shipping_shop, make_book, make_order):
    ann.email = SPAM["email"]
    ann.save()
    ann.emailaddress_set.create(email=ann.email, verified=True)
    book = make_book("a")
    assert "spam" not in latest(make_order({book: 1}, **SPAM))
    assert "Dear win at spam" in latest(make_order({book: 1}, member=ann, **SPAM))


def test_a_receipt_names_the_buyer_and_the_address(shipping_shop, make_book, make_order):
    order = make_order({make_book("a"): 1}, delivery="shipping", payment="bank-transfer")
    record_payment(order)
    assert latest(order).startswith("Dear A. Buyer,\n\nThank you.")
    assert "10117 Berlin" in latest(order)


@pytest.mark.parametrize("delivery", ["shipping", "pickup"])
def test_the_mail_lists_what_is_really_sent(delivery, shipping_shop, make_book, make_order):
    books = {make_book("a"): 3, make_book("b"): 1}
    order = make_order(books, delivery=delivery, payment="bank-transfer")
    record_payment(order)
    refunds.issue_refund(order, key="k", quantities={line.pk: 1 for line in order.lines.all()})
    if delivery == "shipping":
        ship_order(order, Tracking())
    else:
        mark_ready(order)
    assert [line for line in latest(order).splitlines() if "×" in line] == ["2 × Book a"]


def test_money_is_called_refunded_only_once_it_is_paid_back(make_book, make_order, client):
    def words():
        return texts(client.get(order.private_url), ".status, .sums dt")

    order = make_order({make_book("a"): 2})
    mark_collected(order)
    refunds.issue_refund(order, key="cash", amount=Decimal(5), is_paid_back=True)
    assert "We have refunded $5.00" in latest(order)
    rest = refunds.issue_refund(order, key="k")
    assert "We will refund $15.00" in latest(order)
    assert words() == ["Refund due", "Total", "Refunded", "To be refunded"]
    refunds.mark_refund_paid(rest)
    assert words() == ["Refunded", "Total", "Refunded"]


def test_both_sides_hear_of_a_pickup_that_was_never_collected(shipping_shop, make_book, make_order):
    order = make_order({make_book("a"): 1})
    assert "You pay when you collect it. We hold it for you until" in latest(order)
    mark_ready(order)
    assert "There is $10.00 to pay. We hold them until" in latest(order)
    Order.objects.update(pay_by=timezone.now() - timedelta(seconds=1))
    expire_overdue_orders()
    assert "not collected in time" in latest(order)
    assert "back on the shelf" in Mail.objects.filter(to=shipping_shop.email).latest("pk").body


def test_a_pickup_that_was_never_ready_is_not_blamed_on_the_buyer(make_book, make_order):
    order = make_order({make_book("a"): 1})
    expire_order(order, even_if_early=True)
    assert "We did not get your order ready" in latest(order)


@pytest.mark.parametrize(
    "typed",
    [
        {"name": "win at spam.example"},
        {"name": "http://2130706433/spam"},
        {"address": Address("spam。example", "Berlin", "", "10117", "DE")},
    ],
)
def test_paying_does_not_put_a_link_in_the_mail(typed, shipping_shop, make_book, make_order):
    order = make_order({make_book("a"): 1}, delivery="shipping", payment="bank-transfer", **typed)
    record_payment(order)
    cancel_as_buyer(order)  # The money comes back, so the mails cost nothing.
    sent = Mail.objects.filter(to=order.email)
    assert len(sent) == 4 and not any("spam" in mail.body for mail in sent)


def test_a_buyer_whose_refund_failed_hears_when_it_is_paid(make_book, make_order):
    order = make_order({make_book("a"): 2})
    mark_collected(order)
    refunds.mark_refund_paid(refunds.issue_refund(order, key="smooth", amount=Decimal(1)))
    assert "We will refund $1.00" in latest(order)
    failed = refunds.issue_refund(order, key="k", amount=Decimal(5))
    refunds.mark_refund_failed(failed, error="The card is closed.")
    refunds.mark_refund_paid(failed)
    assert "We have now paid back $5.00" in latest(order)
    refunds.issue_refund(order, key="cash", amount=Decimal(2), is_paid_back=True)
    assert "We have refunded $2.00" in latest(order)


def test_the_times_in_an_orders_history_name_their_zone(make_book, make_order, client, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    page = client.get(make_order({make_book("a"): 1}).private_url)
    assert texts(page, ".history time")[0].endswith("(JST)")
