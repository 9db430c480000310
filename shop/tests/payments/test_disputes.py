from datetime import timedelta
from decimal import Decimal
from itertools import permutations

import pytest
from django.utils import timezone

from accounts.models import Mail
from core.errors import Conflict
from shop.orders import refunds
from shop.orders.queries import owned_ebooks
from shop.orders.services import Tracking, cancel_as_buyer, cancel_order, mark_collected, ship_order
from shop.payments import events
from shop.payments.client import api as stripe_api
from shop.payments.models import StripeEventCursor
from shop.tax.models import TaxRate
from shop.tests.desk.helpers import select, texts, url
from shop.tests.payments.helpers import books_today, fresh, history, mail_about, refunds_of


@pytest.fixture
def order(shipping_shop, make_order, book):
    """Two copies at 10.00, shipped for 4.00, with 4.00 of tax included."""
    TaxRate.objects.create(country="DE", percent=20)
    return make_order({book: 2}, delivery="shipping", payment="stripe")


@pytest.fixture
def dispute(paid, session, stripe, deliver):
    opened = stripe.dispute(session)
    deliver()
    return opened


@pytest.fixture
def end(stripe, deliver):
    def move(dispute, status):
        stripe.move_dispute(dispute, status)
        deliver(stripe.undelivered() * 2)

    return move


def test_the_owner_is_told_by_mail_and_on_the_first_screen(dispute, paid, staff_client):
    mail, screen = mail_about("is disputed"), staff_client.get("/admin/")
    assert (mail.to, dispute["id"] in mail.body) == ("shop@example.org", True)
    for text in (mail.body, texts(screen, "#disputes li")[0]):
        assert all(part in text for part in ("$24.00", "product not received", "answer by"))
    assert select(screen, "#to-pack .title") == []


def test_a_shop_without_an_address_still_tells_its_owner(
    paid, session, set_shop, make_member, stripe, deliver
):
    set_shop(email="")
    make_member("boss", is_superuser=True, email="boss@example.org")
    stripe.dispute(session)
    deliver()
    assert mail_about("is disputed").to == "boss@example.org"


def test_nothing_leaves_the_shop_meanwhile(dispute, paid, staff_client, api, make_member, client):
    for step in (
        lambda: ship_order(paid, Tracking()),
        lambda: refunds.issue_refund(paid, key="k"),
        lambda: cancel_as_buyer(paid),
    ):
        with pytest.raises(Conflict):
            step()
    call = api(make_member("boss", is_staff=True, is_superuser=True))
    assert call("POST", f"/desk/orders/{paid.pk}/ship").status_code == 409
    assert texts(staff_client.get(url(paid)), ".acts .act") == ["Cancel the order"]
    assert texts(client.get(paid.private_url), ".status") == ["On hold"]


def test_a_disputed_pickup_is_not_made_ready_in_bulk(
    make_order, book, pay, stripe, deliver, staff_client
):
    order = make_order({book: 1}, payment="stripe")
    stripe.dispute(pay(order))
    deliver()
    staff_client.post("/admin/shop/order/", {"action": "mark_ready", "_selected_action": order.pk})
    with pytest.raises(Conflict, match="dispute"):
        mark_collected(order)
    assert fresh(order).status == "placed"


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("needs_response", "won"),
        ("warning_needs_response", "warning_closed"),
        ("under_review", "prevented"),
    ],
)
def test_an_end_without_loss_lifts_the_hold(
    first, last, paid, session, stripe, deliver, end, staff_client
):
    dispute = stripe.dispute(session, first)
    deliver()
    assert fresh(paid).is_disputed
    end(dispute, last)
    ship_order(paid, Tracking())
    assert "payment stands" in mail_about("has ended").body
    assert (books_today()[0], select(staff_client.get("/admin/"), "#disputes")) == (24, [])


def test_an_inquiry_that_becomes_a_dispute_is_told_again(paid, session, stripe, deliver, end):
    inquiry = stripe.dispute(session, "warning_needs_response")
    deliver()
    end(inquiry, "needs_response")
    assert Mail.objects.filter(subject__contains="is disputed").count() == 2


def test_a_loss_is_booked_and_nothing_is_packed_or_paid_again(
    dispute, paid, book, end, client, staff_client
):
    end(dispute, "lost")
    client.post(f"/orders/{paid.pk}/cancel/?key={paid.secret}")
    assert (fresh(paid).status, fresh(book).stock, refunds_of(paid)) == ("cancelled", 5, [])
    assert books_today() == (0, [("sale", 24), ("chargeback", -24)])
    assert paid.disputes.get().chargebacks.get().tax == paid.tax == 4
    assert "do not pay it back again" in mail_about("is lost").body
    screen = staff_client.get("/admin/")
    assert "after $24.00 charged back" in texts(screen, "#takings")[0]
    assert "Lost" in texts(screen, "#disputes li")[0]


def test_a_loss_closes_ebooks_and_a_late_win_opens_them(
    ann, make_manuscript, make_order, pay, stripe, end
):
    order = make_order({}, ebooks=[make_manuscript("e").book], member=ann, payment="stripe")
    dispute = stripe.dispute(pay(order))
    end(dispute, "under_review")
    assert owned_ebooks(ann).count() == 1
    for status in ("lost", "appeal_under_review", "lost"):
        end(dispute, status)
        assert (owned_ebooks(ann).count(), books_today()[0]) == (0, 0)
    assert not refunds.can_refund(fresh(order))
    end(dispute, "won")
    assert owned_ebooks(ann).count() == 1
    assert books_today() == (4, [("sale", 4), ("chargeback", -4), ("chargeback", 4)])


@pytest.mark.parametrize(("status", "sent"), [("won", [2400]), ("lost", [])])
def test_a_refund_waits_for_the_outcome(
    status, sent, dispute, paid, ann, stripe, end, reconcile, staff_client
):
    cancel_order(paid)
    reconcile()
    assert refunds_of(paid) == [("24.00", "pending")]
    assert "Held until the dispute" in texts(staff_client.get("/admin/"), "#refunds li")[0]
    with pytest.raises(Conflict):
        refunds.mark_refund_paid(paid.refunds.get(), by=ann)
    end(dispute, status)
    reconcile()
    assert [refund["amount"] for refund in stripe.refunds] == sent
    assert (refunds_of(paid), books_today()[0]) == ([("24.00", "paid")], 0)


def test_a_late_win_owes_the_buyer_of_a_cancelled_order(dispute, paid, end, reconcile):
    end(dispute, "lost")
    end(dispute, "won")
    reconcile()
    assert (refunds_of(paid), books_today()[0]) == ([("24.00", "paid")], 0)


def test_a_refund_that_fails_after_the_loss_is_not_owed(
    paid, session, stripe, end, reconcile, deliver
):
    stripe.refund_status = "pending"
    refunds.issue_refund(paid, key="k", amount=Decimal(5))
    reconcile()
    end(stripe.dispute(session), "lost")
    assert books_today()[0] == -5
    stripe.end_refund(stripe.refunds[0], "failed")
    deliver()
    assert (refunds_of(paid), books_today()[0]) == ([("5.00", "paid")], 0)
    assert not Mail.objects.filter(subject__contains="did not go through").exists()


def test_part_of_a_shipped_order_is_lost(paid, session, stripe, end):
    ship_order(paid, Tracking())
    end(stripe.dispute(session, amount=600), "lost")
    assert (fresh(paid).status, fresh(paid).refundable) == ("shipped", 18)
    assert (paid.disputes.get().chargebacks.get().tax, refunds.issue_refund(paid, key="k").tax) == (
        1,
        3,
    )


def test_a_dispute_prevented_by_giving_the_money_back_is_a_loss(dispute, end):
    dispute["balance_transactions"] = [{"object": "balance_transaction", "amount": -2400}]
    end(dispute, "prevented")
    assert books_today()[0] == 0


@pytest.mark.parametrize("sequence", list(permutations(range(3), 2)))
def test_its_events_may_come_twice_out_of_order_or_never(sequence, paid, session, stripe, deliver):
    dispute = stripe.dispute(session)
    stripe.move_dispute(dispute, "under_review")
    stripe.move_dispute(dispute, "lost")
    news = stripe.undelivered()
    deliver([news[place] for place in sequence] * 2)
    assert history(paid) == ["placed", "paid", "charged-back", "cancelled"]


def test_simultaneous_events_book_one_loss(dispute, stripe, post_event, race):
    stripe.move_dispute(dispute, "lost")
    race([lambda: post_event(stripe.events[-1])] * 4)
    assert books_today() == (0, [("sale", 24), ("chargeback", -24)])


def test_a_slow_answer_does_not_reopen_it(dispute, paid, end):
    asked_at, stale = timezone.now(), stripe_api().disputes.retrieve(dispute["id"])
    end(dispute, "won")
    events._record_dispute(paid.stripe_sessions.get(), stale, asked_at)
    assert not fresh(paid).is_disputed


def test_it_is_followed_with_no_webhook_at_all(paid, session, stripe, reconcile):
    reconcile()
    dispute = stripe.dispute(session)
    reconcile()
    assert fresh(paid).is_disputed
    stripe.move_dispute(dispute, "lost")
    reconcile()
    assert books_today()[0] == 0


def test_one_older_than_stripes_list_of_events_is_found(paid, session, stripe, reconcile):
    reconcile()
    stripe.dispute(session, "lost")
    del stripe.objects[stripe.events[-1]["id"]]
    StripeEventCursor.objects.update(disputes_read_at=timezone.now() - timedelta(days=1))
    reconcile()
    assert books_today()[0] == 0
