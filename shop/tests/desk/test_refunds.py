from decimal import Decimal

import pytest

from accounts.models import Mail
from shop.orders import refunds
from shop.orders.models import Order, Refund
from shop.orders.services import cancel_order
from shop.tests.desk.helpers import fresh, hidden_fields, said, select, texts, url


def copies(order, count):
    return {f"copies-{order.lines.get().pk}": count}


def refund(client, order, answers, clicks=1):
    review = client.post(url(order, "refund"), answers)
    for _ in range(clicks):
        page = confirm(client, order, review)
    return page


def confirm(client, order, review, *, is_further=True):
    """Without the CSRF token, by which a double click is known, so that the view must cope."""
    ticks = select(review, "[name=besides]") if is_further else []
    answers = hidden_fields(review) | {box.attrs["name"]: box.attrs["value"] for box in ticks}
    del answers["csrfmiddlewaretoken"]
    return client.post(url(order, "refund"), answers, follow=True)


def test_the_amount_is_shown_before_anything_is_refunded(desk, paid):
    review = desk.post(url(paid, "refund"), copies(paid, 1))
    assert texts(review, ".figure") == ["$10.00"]
    assert not Refund.objects.exists()


@pytest.mark.parametrize(("count", "amount"), [(1, 10), (2, 24)])
def test_a_double_click_refunds_once(desk, paid, kim, count, amount):
    page = refund(desk, paid, {**copies(paid, count), "restock": "on"}, clicks=2)
    assert said(page) == f"A refund of ${amount}.00 is issued."
    assert (Refund.objects.get().amount, fresh(kim).stock) == (amount, 48 + count)


def test_an_amount_alone_and_then_everything_without_restocking(desk, paid, kim):
    refund(desk, paid, {"amount": "3.50", "restock": "on", "is_paid_back": "on"})
    refund(desk, paid, {"everything": ""})
    assert list(Refund.objects.values_list("amount", "state")) == [(3.5, "paid"), (20.5, "pending")]
    assert (fresh(paid).status, fresh(kim).stock) == ("refunded", 48)


def test_going_back_keeps_the_answers_but_not_the_suggested_amount(desk, paid):
    review = desk.post(url(paid, "refund"), {**copies(paid, 1), "reason": "Torn"})
    form = desk.post(url(paid, "refund"), {**hidden_fields(review), "change": ""})
    assert select(form, "[name=reason]")[0].attributes["value"] == "Torn"
    assert "value" not in select(form, "[name=amount]")[0].attributes
    assert not Refund.objects.exists()


def test_wrong_answers_are_explained(desk, paid):
    for answers, problem in [
        ({}, "Choose copies"),
        ({"amount": "24.01"}, "at most $24.00"),
        ({"amount": "0"}, "more than nothing"),
        ({"amount": "-1"}, "more than nothing"),
        ({"amount": "1.005"}, "no such fractions"),
        ({"amount": "NaN"}, "Enter a number"),
        ({"amount": "1e400"}, "digits"),
        (copies(paid, 3), "The buyer has 2"),
    ]:
        assert problem in said(desk.post(url(paid, "refund"), answers))


def test_a_refund_that_another_overtook_is_refused(desk, paid):
    review = desk.post(url(paid, "refund"), {"amount": "20"})
    refunds.issue_refund(paid, key="other", quantities={paid.lines.get().pk: 1})
    assert "at most $14.00" in said(desk.post(url(paid, "refund"), hidden_fields(review)))
    assert fresh(paid).refunded == 10


def test_a_refund_is_marked_paid_back_once(desk, assistant, paid):
    owed = refunds.issue_refund(paid, key="k")
    for _ in range(2):
        desk.post(url(paid, f"refund/{owed.pk}"), {"reference": "Statement 8"})
    assert (fresh(owed).state, owed.reference) == ("paid", "Statement 8")
    assert paid.events.get(kind="refund-paid").by == assistant


def test_a_stripe_refund_is_settled_by_hand_only_once_it_has_failed(desk, paid, settings):
    settings.STRIPE_SECRET_KEY = "sk_live_1"
    Order.objects.update(payment="stripe")
    refund(desk, paid, {"everything": "", "is_paid_back": "on"})
    owed = Refund.objects.get()
    desk.post(url(paid, f"refund/{owed.pk}"))
    assert fresh(owed).state == "pending"
    refunds.mark_refund_failed(owed, error="The card has expired.")
    desk.post(url(paid, f"refund/{owed.pk}"))
    assert fresh(owed).state == "paid"


def test_a_free_order_is_taken_back_with_nothing_owed(desk, make_book, make_order):
    gift = make_book("gift", price=Decimal(0))
    order = make_order({gift: 2})
    assert url(order, "refund") in desk.get(url(order)).text
    refund(desk, order, {**copies(order, 1), "restock": "on"}, clicks=2)
    assert (Refund.objects.get().state, fresh(gift).stock) == ("paid", 4)


def test_money_kept_from_a_closed_order_can_still_be_refunded(desk, paid):
    refund(desk, paid, {**copies(paid, 2), "amount": "20"})
    assert fresh(paid).status == "refunded"
    assert desk.get(url(paid, "refund")).status_code == 200
    refund(desk, paid, {"everything": ""})
    assert fresh(paid).refunded == 24
    assert "nothing left to refund" in said(desk.get(url(paid, "refund"), follow=True))


@pytest.mark.parametrize("by_copy", [False, True])
def test_going_back_and_sending_a_refund_again_refunds_once(desk, paid, by_copy):
    answers = copies(paid, 1) if by_copy else {"amount": "5"}
    other_tab = desk.post(url(paid, "refund"), answers)
    refund(desk, paid, answers)
    for review in (other_tab, desk.post(url(paid, "refund"), answers)):
        page = confirm(desk, paid, review, is_further=False)
        assert "was already issued" in texts(page, "#recent")[0]
        assert Refund.objects.count() == 1
    for _ in range(2):
        confirm(desk, paid, page)
    assert Refund.objects.count() == 2


def test_refunding_everything_again_is_no_error(desk, paid):
    refund(desk, paid, {"everything": ""})
    page = desk.post(url(paid, "refund"), {"everything": ""}, follow=True)
    assert (select(page, ".error, .errorlist"), Refund.objects.count()) == ([], 1)


def test_a_transfer_for_a_cancelled_order_is_recorded_and_owed_back(desk, unpaid, kim):
    cancel_order(unpaid)
    assert texts(desk.get(url(unpaid)), ".acts .act") == ["Record a late payment"]
    page = desk.post(url(unpaid, "paid"), {"reference": "Statement 9"}, follow=True)
    assert "owed back" in said(page)
    assert (fresh(unpaid).status, unpaid.owed_back, fresh(kim).stock) == ("cancelled", 24, 50)
    assert "$24.00" in texts(desk.get("/admin/"), "#refunds li")[0]
    assert "we owe you the money back" in Mail.objects.get(subject__contains="receipt").body
