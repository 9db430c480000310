from decimal import Decimal

import pytest

from shop.orders import fulfilment, payments, refunds
from shop.stripe_checkout import refund_outcomes, tasks
from shop.tests.stripe_checkout.facts import fresh, history, notes, refunds_of


def refund_five(order, key="k"):
    return refunds.issue(order, key=key, amount=Decimal(5))


def in_dashboard(stripe, order, amount):
    return stripe.create_refund({"payment_intent": order.payment_reference, "amount": amount})


@pytest.mark.main_flow
def test_a_refund_is_sent_as_soon_as_it_is_issued(paid, stripe, deliver, monkeypatch):
    monkeypatch.setattr(tasks, "start_soon", lambda task, *arguments: task(*arguments))
    first = refund_five(paid)
    fulfilment.cancel(paid)
    deliver()
    assert [refund["amount"] for refund in stripe.refunds] == [500, 1500]
    assert refunds_of(paid) == [("5.00", "paid"), ("15.00", "paid")]
    assert fresh(first).reference == stripe.refunds[0]["id"]


def test_racing_workers_send_it_once(paid, stripe, race):
    refund_five(paid)
    race([lambda: tasks.follow_up(paid.number), tasks.reconcile] * 3)
    assert (len(stripe.refunds), history(paid).count("refund-paid")) == (1, 1)


def test_a_worker_that_died_after_sending_does_not_send_again_a_day_later(
    paid, stripe, reconcile, monkeypatch
):
    def die(*arguments):
        raise SystemExit

    refund_five(paid)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(refund_outcomes, "record", die)
        reconcile()
    for key in "abc":  # These push it off the first page of Stripe's list.
        refunds.issue(paid, key=key, amount=Decimal(1))
    tasks.follow_up(paid.number)
    stripe.answers.clear()
    reconcile()
    assert [refund["amount"] for refund in stripe.refunds] == [500, 100, 100, 100]
    assert refunds_of(paid)[0] == ("5.00", "paid")


@pytest.mark.parametrize("fault", ["is_down", "loses_answers", "fails_inside"])
def test_an_outage_neither_loses_nor_doubles_it(fault, paid, stripe, reconcile):
    refund_five(paid)
    setattr(stripe, fault, True)
    tasks.follow_up(paid.number)
    assert refunds_of(paid) == [("5.00", "pending")]
    setattr(stripe, fault, False)
    stripe.answers.clear()
    reconcile()
    assert (refunds_of(paid), len(stripe.refunds)) == ([("5.00", "paid")], 1)


def test_a_webhook_that_beats_the_answer_is_no_second_refund(paid, stripe, deliver):
    refund_five(paid)
    stripe.loses_answers = True
    tasks.follow_up(paid.number)
    deliver()
    assert refunds_of(paid) == [("5.00", "paid")]


def test_a_wrong_key_only_delays_it(paid, settings, reconcile):
    refund_five(paid)
    key, settings.STRIPE_SECRET_KEY = settings.STRIPE_SECRET_KEY, "sk_test_wrong"
    reconcile()
    assert "does not accept STRIPE_SECRET_KEY" in notes(paid)[0]
    settings.STRIPE_SECRET_KEY = key
    reconcile()
    assert refunds_of(paid) == [("5.00", "paid")]


def test_one_paid_by_hand_while_it_waited_is_not_sent(paid, stripe, reconcile):
    refund = refund_five(paid)
    stripe.is_down = True
    reconcile()
    refunds.mark_paid(refund)
    stripe.is_down = False
    reconcile()
    assert stripe.refunds == []


@pytest.mark.parametrize("news", ["deliver", "reconcile"])
@pytest.mark.parametrize(
    ("first", "last", "states"),
    [
        ("pending", "succeeded", ["pending", "paid"]),
        ("requires_action", "canceled", ["pending", "failed"]),
        ("succeeded", "failed", ["paid", "failed"]),
    ],
)
def test_it_follows_stripes_verdict(first, last, states, news, request, paid, stripe, reconcile):
    stripe.refund_status = first
    refund = refund_five(paid)
    reconcile()
    before = fresh(refund).state
    stripe.end_refund(stripe.refunds[0], last)
    request.getfixturevalue(news)()
    assert ([before, fresh(refund).state], len(stripe.refunds)) == (states, 1)


def test_a_failure_heard_again_does_not_undo_a_payment_by_hand(paid, stripe, deliver, reconcile):
    refund = refund_five(paid)
    reconcile()
    stripe.end_refund(stripe.refunds[0], "failed")
    deliver()
    assert "expired_or_canceled_card" in fresh(refund).error
    refunds.mark_paid(refund)
    deliver(stripe.events)
    assert refunds_of(paid) == [("5.00", "paid")]


def test_one_that_stripe_refuses_fails_with_the_reason(paid, session, stripe, reconcile):
    stripe.dispute(session)
    refund = refund_five(paid)
    reconcile()
    assert fresh(refund).state == "failed"
    assert fresh(refund).error == "Stripe answered: The charge is disputed."


def test_an_order_paid_another_way_is_left_to_staff(order, reconcile):
    payments.record_payment(order)
    refund = refund_five(order)
    reconcile()
    assert fresh(refund).error == "The order was not paid through Stripe."


@pytest.mark.parametrize("news", ["deliver", "reconcile"])
def test_refunds_from_the_dashboard_are_recorded(news, request, paid, book, stripe, reconcile):
    for amount in (300, 700, 1000):
        in_dashboard(stripe, paid, amount)
    request.getfixturevalue(news)()
    assert refunds_of(paid) == [("3.00", "paid"), ("7.00", "paid"), ("10.00", "paid")]
    reconcile()
    assert (fresh(paid).status, fresh(book).stock, len(stripe.refunds)) == ("refunded", 5, 3)


def test_a_failed_refund_made_again_in_the_dashboard_counts_once(paid, stripe, deliver, reconcile):
    refund_five(paid)
    reconcile()
    stripe.end_refund(stripe.refunds[0], "failed")
    deliver()
    in_dashboard(stripe, paid, 500)
    deliver(stripe.events)
    assert refunds_of(paid) == [("5.00", "paid")]


def test_a_dashboard_refund_that_does_not_fit_is_noted(paid, stripe, deliver):
    refund_five(paid)
    in_dashboard(stripe, paid, 2000)
    deliver()
    assert "$20.00, made at Stripe, is not recorded here" in notes(paid)[0]
