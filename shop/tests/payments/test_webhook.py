import pytest
from django.db import connection

from shop.tests.payments.helpers import fresh, history, notes, subjects


@pytest.mark.parametrize("signing", [{"secret": "whsec_other"}, {"age": 600}])
def test_a_wrong_or_old_signature_is_refused(signing, order, session, stripe, post_event):
    stripe.pay(session)
    assert post_event(stripe.events[0], **signing).status_code == 400
    assert fresh(order).status == "pending"


@pytest.mark.parametrize("signature", ["", "t=x", "t=1,v1=é"])
@pytest.mark.parametrize("body", [b"{}", b"\xff"])
def test_nonsense_is_refused(body, signature, client):
    headers = {"Stripe-Signature": signature}
    answer = client.post("/stripe/webhook/", body, "application/json", headers=headers)
    assert answer.status_code == 400


def test_there_is_no_webhook_without_a_secret(db, settings, post_event):
    settings.STRIPE_WEBHOOK_SECRET = ""
    assert post_event({}, secret="").status_code == 404


def test_another_shop_on_the_account_is_ignored(order, session, stripe, deliver):
    same_number = {name: value for name, value in session.items() if name not in ("id", "object")}
    other = stripe.new("cs_test", "checkout.session", **same_number)
    stripe.pay(other)
    stripe.create_refund({"payment_intent": other["payment_intent"]})
    stripe.dispute(other)
    stripe.announce("customer.created", {"id": "cus_1", "object": "customer"})
    deliver()
    assert (history(order), notes(order)) == (["placed"], [])


def test_stripe_is_asked_to_retry_while_its_api_is_away(order, session, stripe, post_event):
    stripe.pay(session)
    stripe.is_down = True
    assert post_event(stripe.events[0]).status_code == 503


def test_stripe_is_asked_to_retry_while_the_database_is_away(
    order, session, stripe, post_event, deliver, stop_database
):
    stripe.pay(session)
    start_again = stop_database()
    assert post_event(stripe.events[0]).status_code == 503
    start_again()
    connection.close()
    deliver()
    assert fresh(order).status == "placed"


def test_a_payment_is_recorded_while_redis_is_away(order, session, stripe, deliver, stop_redis):
    stripe.pay(session)
    stop_redis()
    deliver()
    assert fresh(order).status == "placed"
    assert subjects() == [f"Your receipt for order {order.number}"]
