import time
from datetime import timedelta
from decimal import Decimal
from itertools import permutations
from threading import Barrier

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone

from shop.cart.cart import Cart
from shop.checkout.bill import Choices
from shop.checkout.services import place_order
from shop.orders import refunds, states
from shop.orders.models import Delivery, Order, Payment
from shop.orders.services import cancel_order, expire_order, record_payment
from shop.payments import tasks
from shop.payments.models import StripeSession
from shop.tests.desk.helpers import texts, url
from shop.tests.editions import printed
from shop.tests.payments.helpers import (
    books_today,
    fresh,
    history,
    mail_about,
    notes,
    refunds_of,
    subjects,
)
from shop.tests.payments.stand_in import TEST_KEY


@pytest.mark.main_flow
def test_coming_back_confirms_the_payment_before_any_webhook(order, session, client, stripe):
    stripe.pay(session)
    assert client.get(session["success_url"]).url == order.private_url
    paid = fresh(order)
    assert (paid.status, paid.payment_reference) == ("placed", session["payment_intent"])
    assert subjects() == [f"Your receipt for order {order.number}"]


def test_coming_back_unpaid_pays_nothing(order, session, client):
    assert client.get(session["success_url"]).url == order.private_url
    assert fresh(order).status == "pending"


def test_coming_back_in_another_browser_confirms_it_too(order, session, stripe):
    stripe.pay(session)
    assert "your payment has arrived" in Client().get(session["success_url"]).text


def test_coming_back_during_an_outage_is_made_good(order, session, client, stripe, reconcile):
    stripe.pay(session)
    stripe.is_down = True
    assert "If you have paid" in client.get(session["success_url"], follow=True).text
    reconcile()
    stripe.is_down = False
    reconcile()
    assert history(order) == ["placed", "paid"]


def test_a_double_submit_racing_the_payment_callback(ann, book, stripe, post_event, race):
    cart, buyer = Cart.of_member(ann), Client()
    cart.add(printed(book), 2)

    def submit():
        choices = Choices(Delivery.PICKUP, Payment.STRIPE, email="ann@example.org")
        return place_order(cart, choices, key="once", member=ann)

    order = submit()
    pay_url = order.pay_url
    buyer.get(pay_url)
    (session,) = stripe.sessions
    stripe.pay(session)
    answers = race(
        [
            *[lambda: submit().number] * 2,
            *[lambda: post_event(stripe.events[0]).status_code] * 2,
            lambda: buyer.get(session["success_url"]).url,
            lambda: Client().get(pay_url).url,
            tasks.reconcile,
        ]
    )
    assert answers == [*[order.number] * 2, 200, 200, *[order.private_url] * 2, None]
    assert (Order.objects.count(), fresh(book).stock) == (1, 3)
    assert (history(order), notes(order)) == (["placed", "paid"], [])
    assert (len(stripe.sessions), StripeSession.objects.get().state) == (1, "paid")


def test_without_the_lock_a_racing_callback_pays_twice(
    order, session, stripe, post_event, race, monkeypatch
):
    both = Barrier(2, timeout=10)
    monkeypatch.setattr(states, "lock", lambda order: (order.refresh_from_db(), both.wait()))
    stripe.pay(session)
    race([lambda: post_event(stripe.events[0])] * 2)
    assert history(order) == ["placed", "paid", "paid"]


@pytest.mark.parametrize("sequence", list(permutations(range(3))))
def test_events_may_come_twice_and_in_any_order(sequence, order, session, stripe, deliver):
    stripe.pay(session, delayed=True)
    stripe.clear(session, succeeds=True)
    stripe.create_refund({"payment_intent": session["payment_intent"], "amount": 500})
    deliver([stripe.events[place] for place in sequence])
    assert refunds_of(order) == [("5.00", "paid")]
    deliver(stripe.events)
    assert history(order) == ["placed", "paid", "refund", "refund-paid"]


def test_a_delayed_payment_holds_the_books_until_it_clears(order, session, client, stripe, deliver):
    stripe.pay(session, delayed=True)
    deliver()
    assert fresh(order).status == "pending"
    assert fresh(order).pay_by > timezone.now() + timedelta(days=20)
    assert "no more to pay" in client.get(order.pay_url, follow=True).text
    stripe.clear(session, succeeds=True)
    deliver()
    assert (fresh(order).status, len(stripe.sessions)) == ("placed", 1)


@pytest.mark.parametrize("news", ["deliver", "reconcile"])
def test_a_failed_delayed_payment_frees_the_books(news, request, order, session, book, stripe):
    hear = request.getfixturevalue(news)
    stripe.pay(session, delayed=True)
    hear()
    stripe.clear(session, succeeds=False)
    hear()
    request.getfixturevalue("deliver")(stripe.events)
    assert (fresh(order).status, fresh(book).stock) == ("cancelled", 5)
    assert subjects() == [f"Your payment for order {order.number} failed"]


def test_an_expired_page_frees_the_books_once(order, session, book, stripe, deliver):
    assert fresh(book).stock == 3
    stripe.expire(session)
    deliver(stripe.events * 2)
    assert (history(order), fresh(book).stock) == (["placed", "expired"], 5)


@pytest.mark.parametrize(
    "end", [cancel_order, lambda order: expire_order(order, even_if_early=True)]
)
def test_the_page_of_an_order_that_has_ended_is_closed(end, order, session, monkeypatch):
    monkeypatch.setattr(tasks, "start_soon", lambda task, *arguments: task(*arguments))
    end(order)
    assert session["status"] == "expired"


def test_an_order_cancelled_while_its_page_is_made_gets_none(order, client, stripe):
    def cancel():
        stripe.while_working = lambda: None
        cancel_order(fresh(order))
        connection.close()

    stripe.while_working = cancel
    assert client.get(order.pay_url).url == order.private_url
    assert stripe.sessions[0]["status"] == "expired"


def test_late_news_of_a_payment_revives_the_order(order, session, book, stripe, deliver):
    stripe.pay(session)
    expire_order(order, even_if_early=True)
    deliver()
    assert (fresh(order).status, fresh(book).stock) == ("placed", 3)


def test_late_news_for_books_since_sold_is_refunded(
    order, session, book, make_order, stripe, reconcile
):
    stripe.pay(session)
    expire_order(order, even_if_early=True)
    make_order({book: 5})
    reconcile()
    reconcile()
    assert (fresh(order).status, refunds_of(order)) == ("cancelled", [("20.00", "paid")])
    assert [refund["amount"] for refund in stripe.refunds] == [2000]


def test_a_second_payment_is_given_back(order, session, stripe, deliver, reconcile):
    stripe.pay(session)
    record_payment(order, reference="at the counter")
    for _ in range(2):
        deliver(stripe.events[:])
        reconcile()
    assert [refund["amount"] for refund in stripe.refunds] == [2000]
    assert (fresh(order).status, fresh(order).refunded) == ("placed", 0)
    assert ["already paid" in notes(order)[0], "given back" in notes(order)[1]] == [True, True]


@pytest.mark.parametrize("wrong", [{"amount_total": 1999}, {"currency": "eur"}])
def test_a_wrong_amount_pays_nothing(wrong, order, session, stripe, deliver, reconcile):
    session.update(wrong)
    stripe.pay(session)
    deliver()
    reconcile()
    assert fresh(order).paid_at is None
    assert [refund["amount"] for refund in stripe.refunds] == [session["amount_total"]]


def test_a_page_of_a_former_account_is_not_asked_about_for_ever(order, session, stripe, reconcile):
    stripe.objects.clear()
    expire_order(order, even_if_early=True)
    reconcile()
    assert StripeSession.objects.get().due_at is None


VOUCHER = "https://payments.stripe.example/voucher/1"


@pytest.mark.parametrize(
    ("action", "link", "end"),
    [
        ("multibanco_display_details", "hosted_voucher_url", "expires_at"),
        ("oxxo_display_details", "hosted_voucher_url", "expires_after"),
        ("konbini_display_details", "hosted_voucher_url", "expires_at"),
        ("display_bank_transfer_instructions", "hosted_instructions_url", None),
    ],
)
def test_a_voucher_is_still_to_be_paid(action, link, end, order, session, client, stripe, deliver):
    tomorrow = int(time.time()) + 86400
    stripe.issue_voucher(session, action, **{link: VOUCHER}, **({end: tomorrow} if end else {}))
    deliver(stripe.events * 2)
    page = client.get(order.pay_url, follow=True).text
    for text in (page, mail_about("How to pay").body):
        assert ("Payment is due" in text, VOUCHER in text, "no more" in text) == (True, True, False)
    assert "Payment is due" in Client().get(session["success_url"]).text
    pay_by = StripeSession.objects.get().pay_by
    assert pay_by.timestamp() == tomorrow if end else pay_by == fresh(order).pay_by
    assert fresh(order).pay_by == order.placed_at + timedelta(days=3)  # As long as a guest may.
    stripe.clear(session, succeeds=True)
    deliver()
    assert VOUCHER not in client.get(order.private_url).text
    assert (fresh(order).status, len(stripe.sessions)) == ("placed", 1)


def test_a_lapsed_voucher_is_not_taken_for_a_payment(order, session, client, stripe, reconcile):
    stripe.issue_voucher(session, hosted_voucher_url=VOUCHER, expires_at=int(time.time()))
    reconcile()
    stripe.get(session["payment_intent"]).update(status="processing", next_action=None)
    reconcile()
    assert "waiting to hear whether" in client.get(order.private_url).text
    assert fresh(order).pay_by == order.placed_at + timedelta(days=3)


def test_a_purchase_with_test_keys_is_marked_and_is_no_sale(
    order, settings, pay, client, staff_client, reconcile
):
    settings.STRIPE_SECRET_KEY = TEST_KEY
    pay(order)
    refunds.issue_refund(order, key="k", amount=Decimal(5))
    reconcile()
    assert books_today() == (0, [])
    assert "This is a test order" in client.get(order.private_url).text
    assert subjects()[0].startswith("[Test] ")
    for path in ("/admin/", url(order), "/admin/shop/order/slips/"):
        assert "Test order" in staff_client.get(path).text
    assert texts(staff_client.get("/admin/shop/order/"), "tbody .badge") == [
        "Being prepared (test)"
    ]


@pytest.mark.parametrize("is_test", [False, True])
def test_only_real_money_confirms_a_member(is_test, stranger, book, make_order, settings, pay):
    if is_test:
        settings.STRIPE_SECRET_KEY = TEST_KEY
    pay(make_order({book: 1}, member=stranger, payment="stripe"))
    assert fresh(stranger).is_confirmed != is_test
