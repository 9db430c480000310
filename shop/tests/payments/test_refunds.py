from decimal import Decimal

import pytest

from core import hold
from shop.orders import refunds
from shop.orders.services import cancel_order, record_payment
from shop.payments import tasks
from shop.payments.models import StripeRefund
from shop.tests.desk.helpers import texts, url
from shop.tests.payments.helpers import books_today, fresh, history, mail_about, notes, refunds_of


def refund_five(order, key="k"):
    return refunds.issue_refund(order, key=key, amount=Decimal(5))


def in_dashboard(stripe, order, amount):
    return stripe.create_refund({"payment_intent": order.payment_reference, "amount": amount})


@pytest.mark.main_flow
def test_a_refund_is_sent_as_soon_as_it_is_issued(paid, stripe, deliver, monkeypatch):
    monkeypatch.setattr(tasks, "start_soon", lambda task, *arguments: task(*arguments))
    first = refund_five(paid)
    cancel_order(paid)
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
        patch.setattr("shop.payments.refunds.record_refund", die)
        reconcile()
    for key in "abc":  # These push it off the first page of Stripe's list.
        refunds.issue_refund(paid, key=key, amount=Decimal(1))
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
    assert "does not accept the secret key" in notes(paid)[0]
    settings.STRIPE_SECRET_KEY = key
    reconcile()
    assert refunds_of(paid) == [("5.00", "paid")]


def test_one_paid_by_hand_while_it_waited_is_not_sent(paid, stripe, reconcile):
    refund = refund_five(paid)
    stripe.is_down = True
    reconcile()
    refunds.mark_refund_paid(refund)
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
    refunds.mark_refund_paid(refund)
    deliver(stripe.events)
    assert refunds_of(paid) == [("5.00", "paid")]


def test_one_that_stripe_refuses_fails_with_the_reason(paid, session, stripe, reconcile):
    stripe.dispute(session)
    refund = refund_five(paid)
    reconcile()
    assert fresh(refund).state == "failed"
    assert fresh(refund).error == "Stripe answered: The charge is disputed."


def test_an_order_paid_another_way_is_left_to_staff(order, reconcile):
    record_payment(order)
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


@pytest.fixture
def bounced(paid, stripe, reconcile, deliver):
    """A refund of 5.00 that succeeded, and that the bank then returned."""
    refund = refund_five(paid)
    reconcile()
    stripe.end_refund(stripe.refunds[0], "failed")
    deliver()
    return refund


def test_the_buyer_learns_that_a_refund_failed(bounced, paid, client):
    page = client.get(paid.private_url)
    assert "did not go through" in texts(page, ".history li")[-1]
    assert texts(page, ".sums dt") == ["Total", "To be refunded"]
    for text in (page.text, mail_about("did not go through").body):
        assert ("We still owe it" in text, "expired_or_canceled" in text) == (True, False)


@pytest.mark.parametrize("news", ["deliver", "reconcile"])
def test_all_refunded_in_the_dashboard_after_a_failure(
    news, request, bounced, paid, book, stripe, client
):
    in_dashboard(stripe, paid, 2000)
    for _ in range(2):
        request.getfixturevalue(news)()
    assert refunds_of(paid) == [("5.00", "paid"), ("15.00", "paid")]
    assert (fresh(paid).status, fresh(book).stock, books_today()[0]) == ("refunded", 5, 0)
    assert "We still owe" not in client.get(paid.private_url).text


def test_a_failure_is_read_before_the_refund_that_follows_it(paid, stripe, reconcile, deliver):
    refund_five(paid)
    reconcile()
    stripe.end_refund(stripe.refunds[0], "failed")
    in_dashboard(stripe, paid, 2000)
    deliver(stripe.events[-1:])
    assert refunds_of(paid) == [("5.00", "paid"), ("15.00", "paid")]


def test_part_of_a_failed_refund_is_made_in_the_dashboard(bounced, paid, stripe, deliver):
    in_dashboard(stripe, paid, 200)
    deliver()
    assert refunds_of(paid) == [("2.00", "paid"), ("3.00", "failed")]
    assert books_today()[0] == 15


def test_a_second_try_under_way_is_not_offered_to_pay_by_hand(
    bounced, paid, stripe, deliver, staff_client
):
    stripe.refund_status = "pending"
    in_dashboard(stripe, paid, 500)
    deliver()
    page = staff_client.get(url(paid)).text
    assert ("Stripe is sending it" in page, "Mark paid back" in page) == (True, False)


def test_a_dashboard_refund_marked_paid_before_its_news_counts_once(bounced, paid, stripe, deliver):
    in_dashboard(stripe, paid, 500)
    refunds.mark_refund_paid(bounced)
    deliver()
    assert refunds_of(paid) == [("5.00", "paid")]


def test_money_given_back_twice_is_in_the_books(bounced, paid, stripe, deliver):
    refunds.mark_refund_paid(bounced)
    in_dashboard(stripe, paid, 2000)
    deliver()
    assert (books_today()[0], fresh(paid).refundable) == (-5, 0)
    assert "$5.00 more than was left" in notes(paid)[0]


def test_without_keys_the_desk_says_that_they_are_missing(paid, settings, staff_client):
    settings.STRIPE_SECRET_KEY = ""
    review = staff_client.post(url(paid, "refund"), {"amount": "5"})
    refund_five(paid)
    for page in (review, staff_client.get(url(paid)), staff_client.get("/admin/")):
        assert ("keys are missing" in page.text, "Stripe is sending" in page.text) == (True, False)
    assert "Mark paid back" in page.text


def test_after_a_restore_a_refund_waits_for_the_owner(paid, stripe, restored, staff_client):
    restored()
    refund_five(paid)
    tasks.follow_up(paid.number)
    tasks.reconcile()
    assert stripe.refunds == []
    assert "restored from a backup" in staff_client.get(url(paid)).text
    hold.release()
    tasks.reconcile()
    assert refunds_of(paid) == [("5.00", "paid")]


def test_a_refund_sent_since_the_backup_is_not_sent_again(paid, stripe):
    refund_five(paid)
    theirs = {"bookhall_token": "unknown to this copy"}
    stripe.create_refund(
        {"payment_intent": paid.payment_reference, "amount": 500, "metadata": theirs}
    )
    tasks.follow_up(paid.number)
    assert (refunds_of(paid), len(stripe.refunds)) == ([("5.00", "paid")], 1)


def test_a_refund_of_a_former_accounts_payment_is_left_to_staff(paid, stripe, reconcile):
    stripe.objects.clear()
    refund_five(paid)
    reconcile()
    assert (refunds_of(paid), StripeRefund.objects.get().due_at) == ([("5.00", "failed")], None)
