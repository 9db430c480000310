import json
import time
from datetime import timedelta
from decimal import Decimal

import pytest
from babel.numbers import list_currencies
from django.test import Client
from django.utils import timezone

from shop.orders.models import Order
from shop.orders.services import cancel_order
from shop.payments.client import from_minor, to_minor
from shop.payments.models import StripeSession
from shop.payments.services import MAX_ITEMS
from shop.storefront.money import smallest_amount
from shop.tax.models import TaxRate
from shop.tests.payments.helpers import fresh, notes


def test_every_visit_leads_to_the_same_page(order, session, client, stripe):
    assert client.get(order.pay_url).url == Client().get(order.pay_url).url == session["url"]
    assert len(stripe.sessions) == 1


def test_simultaneous_visits_share_one_page(order, stripe, race):
    stripe.while_working = lambda: time.sleep(0.03)
    answers = race([lambda: Client().get(order.pay_url)] * 5)
    (session,) = stripe.sessions
    assert [answer.get("Location") for answer in answers] == [session["url"]] * 5


def test_only_the_buyer_can_open_it(order, client, stripe):
    assert client.get(f"/orders/{order.number}/pay/?key=guess").status_code == 404
    assert stripe.sessions == []


def test_stripe_is_told_nothing_that_opens_the_order(order, session):
    assert order.secret not in json.dumps(session)
    page = Client().get(session["success_url"], follow=True)
    assert page.redirect_chain == []
    assert "No payment has arrived" in page.text
    assert order.secret not in page.text


def test_the_books_are_held_for_longer_than_a_late_page_is_open(order, client, stripe):
    Order.objects.update(pay_by=timezone.now() + timedelta(minutes=1))
    client.get(order.pay_url)
    assert fresh(order).pay_by.timestamp() > stripe.sessions[0]["expires_at"]


@pytest.mark.parametrize(
    ("currency", "price", "charged"),
    [
        *(("USD", "19.99", 1999), ("JPY", "1200", 1200), ("KWD", "3.25", 3250)),
        *(("ISK", "2500", 250000), ("UGX", "500", 50000), ("HUF", "3990", 399000)),
    ],
)
def test_amounts_are_in_stripes_units(
    currency, price, charged, set_shop, make_book, make_order, client, stripe, deliver
):
    set_shop(currency=currency)
    order = make_order({make_book("a", price=Decimal(price)): 1}, payment="stripe")
    client.get(order.pay_url)
    (session,) = stripe.sessions
    assert (session["amount_total"], session["currency"]) == (charged, currency.lower())
    stripe.pay(session)
    deliver()
    assert fresh(order).status == "placed"


def test_the_smallest_amount_of_every_currency_survives_the_journey():
    for currency in list_currencies():
        amount = smallest_amount(currency)
        assert from_minor(to_minor(amount, currency), currency) == amount


@pytest.mark.parametrize(("includes_tax", "items"), [(True, 3), (False, 4)])
def test_the_items_sum_to_the_total(
    includes_tax, items, shipping_shop, set_shop, make_book, make_order, client, stripe
):
    set_shop(prices_include_tax=includes_tax)
    TaxRate.objects.create(country="DE", percent=Decimal("7.7"))
    books = {make_book("a", price=Decimal("3.33")): 3, make_book("b", price=Decimal(0)): 1}
    order = make_order(books, delivery="shipping", payment="stripe")
    client.get(order.pay_url)
    assert order.tax > 0
    assert stripe.sessions[0]["amount_total"] == order.total * 100
    assert len(stripe.sessions[0]["line_items"]) == items


def test_more_items_than_stripe_takes_go_as_one(order, client, stripe):
    line = order.lines.get()
    for _ in range(MAX_ITEMS):
        line.pk, line.price = None, 0
        line.save()
    client.get(order.pay_url)
    assert (len(stripe.sessions[0]["line_items"]), stripe.sessions[0]["amount_total"]) == (1, 2000)


@pytest.mark.parametrize("fault", ["is_down", "loses_answers"])
def test_an_outage_is_explained_and_a_retry_makes_no_second_page(fault, order, client, stripe):
    setattr(stripe, fault, True)
    pages = [client.get(order.pay_url) for _ in range(2)]
    assert (pages[0].status_code, "try again in a moment" in pages[0].text) == (503, True)
    assert notes(order) == ["The payment page could not be opened. Stripe could not be reached."]
    setattr(stripe, fault, False)
    assert [client.get(order.pay_url).url] == [session["url"] for session in stripe.sessions]


def test_an_error_that_stripe_remembers_does_not_block_the_order(order, client, stripe):
    stripe.fails_inside = True
    assert client.get(order.pay_url).status_code == 503
    stripe.fails_inside = False
    assert client.get(order.pay_url).url == stripe.sessions[-1]["url"]


def test_a_request_too_old_to_repeat_is_replaced(order, client, stripe):
    stripe.is_down = True
    client.get(order.pay_url)
    old = StripeSession.objects.get()
    old.created_at -= timedelta(minutes=10)
    old.parameters["expires_at"] -= 600
    old.save()
    stripe.is_down = False
    assert client.get(order.pay_url).url == stripe.sessions[0]["url"]


@pytest.mark.parametrize(
    ("key", "currency", "price", "cause"),
    [
        ("sk_test_wrong", "USD", "10", "does not accept the secret key"),
        ("", "USD", "10", "keys are missing"),
        (None, "USD", "0.10", "below the minimum"),
        (None, "CUP", "10", "Invalid currency: cup"),
    ],
)
def test_a_refusal_is_gentle_to_the_buyer_and_exact_for_staff(
    key, currency, price, cause, settings, set_shop, make_book, make_order, client
):
    set_shop(currency=currency)
    order = make_order({make_book("a", price=Decimal(price)): 1}, payment="stripe")
    if key is not None:
        settings.STRIPE_SECRET_KEY = key
    page = client.get(order.pay_url)
    assert "cannot be paid online" in page.text
    assert cause not in page.text + client.get(order.private_url).text
    assert cause in notes(order)[0]


def test_an_account_with_managed_payments_on_by_default_can_be_paid(order, client, stripe):
    stripe.manages_payments = True
    assert client.get(order.pay_url).status_code == 302
    assert "tax_code" not in json.dumps(stripe.sessions[0])


def test_no_page_is_made_or_closed_after_a_restore(
    order, session, make_order, book, client, stripe, restored, reconcile
):
    restored()
    other = make_order({book: 1}, payment="stripe")
    assert client.get(other.pay_url).status_code == 503
    assert "restored from a backup" in notes(other)[0]
    cancel_order(order)
    reconcile()
    assert [each["status"] for each in stripe.sessions] == ["open"]
