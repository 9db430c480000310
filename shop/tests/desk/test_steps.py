import pytest

from core.tests.browser_forms import open_form
from shop.orders.models import Order
from shop.orders.services import (
    Tracking,
    cancel_order,
    correct_tracking,
    expire_order,
    record_payment,
    ship_order,
)
from shop.tests.desk.helpers import fresh, said, select, texts, url

TRACKING = {"carrier": "DHL", "tracking_number": "JD014", "tracking_url": "https://dhl.example/1"}


def offered(client, order):
    return texts(client.get(url(order)), ".acts .act")


@pytest.mark.main_flow
def test_an_assistant_takes_a_transfer_from_unpaid_to_shipped(desk, unpaid):
    assert offered(desk, unpaid) == ["Mark paid", "Cancel the order", "Packing slip"]
    desk.post(url(unpaid, "paid"), {"reference": "Statement 7"})
    assert offered(desk, unpaid) == ["Ship", "Refund", "Cancel the order", "Packing slip"]
    page = desk.post(url(unpaid, "ship"), TRACKING, follow=True)
    assert offered(desk, unpaid) == ["Correct the tracking", "Refund", "Packing slip"]
    assert (fresh(unpaid).status, unpaid.payment_reference) == ("shipped", "Statement 7")
    assert ["Sam" in event for event in texts(page, ".history li")] == [False, True, True]
    assert "10117 Berlin" in page.text


def test_a_pickup_is_paid_for_on_collection(desk, make_order, kim):
    order = make_order({kim: 1})
    assert desk.post(url(order, "ready"), {"next": "/admin/"}).url == "/admin/"
    assert offered(desk, order)[0] == "Mark paid and collected"
    desk.post(url(order, "collected"))
    assert fresh(order).status == "collected"
    assert order.paid_at


def test_opening_a_step_changes_nothing(desk, paid):
    for step in ("paid", "ready", "collected", "ship", "tracking", "cancel", "refund", "note"):
        assert desk.get(url(paid, step)).status_code in (200, 302, 405)
    assert (fresh(paid).status, paid.events.count()) == ("placed", 2)


def test_a_refusal_keeps_what_was_typed(desk, paid):
    page = desk.post(url(paid, "ship"), {**TRACKING, "tracking_url": "dhl dot com"})
    assert "web address" in said(page)
    assert select(page, "[name=tracking_number]")[0].attributes["value"] == "JD014"
    assert fresh(paid).status == "placed"


def test_a_page_opened_before_a_cancellation_cannot_ship(desk, paid):
    cancel_order(paid)
    assert "Cancelled" in said(desk.post(url(paid, "ship"), TRACKING))
    assert fresh(paid).status == "cancelled"


def test_tracking_is_corrected_from_what_it_was(desk, paid):
    desk.post(url(paid, "ship"), TRACKING)
    assert 'value="JD014"' in desk.get(url(paid, "tracking")).text
    desk.post(url(paid, "tracking"), {**TRACKING, "tracking_number": "JD015"})
    assert fresh(paid).tracking_number == "JD015"


def test_cancelling_asks_first_and_restocks_once(desk, paid, kim):
    assert "owed $24.00" in desk.get(url(paid, "cancel")).text
    assert "required" in said(desk.post(url(paid, "cancel")))
    for _ in range(2):
        desk.post(url(paid, "cancel"), {"reason": "Water damage"})
    assert (fresh(kim).stock, paid.refunds.get().amount) == (50, 24)
    assert paid.events.get(kind="cancelled").detail == "Water damage"


@pytest.mark.parametrize(
    ("left", "status", "text"), [(2, "placed", "is paid"), (1, "cancelled", "owed")]
)
def test_a_late_transfer_revives_the_order_or_is_owed_back(
    desk, unpaid, make_book, left, status, text
):
    expire_order(unpaid, even_if_early=True)
    make_book("kim", stock=left)
    assert offered(desk, unpaid) == ["Mark paid"]
    assert text in said(desk.post(url(unpaid, "paid"), follow=True))
    assert fresh(unpaid).status == status


def test_an_online_payment_cannot_be_marked_by_hand(desk, unpaid):
    Order.objects.update(payment="stripe")
    assert "Mark paid" not in offered(desk, unpaid)
    assert "cannot be done" in said(desk.post(url(unpaid, "paid")))
    assert fresh(unpaid).paid_at is None


def test_a_note_stays_text_and_among_the_staff(desk, client, paid):
    page = desk.post(url(paid, "note"), {"text": "<b>Rang twice</b>"}, follow=True)
    assert "<b>Rang twice</b>" in texts(page, ".history .note")[0]
    buyers_page = client.get(paid.private_url)
    assert buyers_page.status_code == 200
    assert "Rang twice" not in buyers_page.text


def test_an_order_cannot_be_edited_or_deleted(staff_client, paid):
    assert staff_client.post(url(paid), {"total": "1"}).status_code == 405
    staff_client.post(url(paid, "delete"), {"post": "yes"})
    deletion = {"action": "delete_selected", "_selected_action": paid.pk, "post": "yes"}
    staff_client.post("/admin/shop/order/", deletion)
    assert fresh(paid).total == 24


def test_a_scanned_tracking_number_loses_its_control_characters(desk, paid):
    desk.post(url(paid, "ship"), {**TRACKING, "tracking_number": "\x02JD014\x03"})
    assert fresh(paid).tracking_number == "JD014"


@pytest.fixture
def parcel(make_book, make_order, shipping_shop):
    order = make_order({make_book("a"): 1}, delivery="shipping", payment="bank-transfer")
    record_payment(order)
    return order


def levels(page):
    return [message.level_tag for message in page.context["messages"]]


@pytest.mark.parametrize("step", ["ready", "collected", "cancel"])
def test_a_step_taken_twice_succeeds_once(make_book, make_order, staff_client, step):
    order, counts = make_order({make_book("a"): 1}), []
    for _click in range(2):
        path = f"/admin/shop/order/{order.pk}/{step}/"
        assert "error" not in levels(staff_client.post(path, {"reason": "Torn"}, follow=True))
        counts.append(order.events.count())
    assert counts[0] == counts[1] > 1


def test_shipping_again_is_refused_only_with_other_tracking(parcel, staff_client):
    path = f"/admin/shop/order/{parcel.pk}/ship/"
    pages = [staff_client.post(path, {"carrier": c}, follow=True) for c in ("DHL", "DHL", "UPS")]
    assert ["error" in levels(page) for page in pages] == [False, False, True]


def test_an_older_tracking_form_writes_only_its_change(parcel, staff_client):
    ship_order(parcel, Tracking("DHL", "1"))
    path = f"/admin/shop/order/{parcel.pk}/tracking/"
    form = open_form(staff_client, path)
    correct_tracking(parcel, Tracking("DHL", "2"))
    staff_client.post(path, form | {"carrier": "UPS"})
    parcel.refresh_from_db()
    assert (parcel.carrier, parcel.tracking_number) == ("UPS", "2")


@pytest.mark.parametrize("step", ["paid", "ship", "cancel"])
def test_going_back_after_a_step_is_no_error(parcel, staff_client, step):
    path = f"/admin/shop/order/{parcel.pk}/{step}/"
    staff_client.post(path, {"reason": "Torn"}, follow=True)
    assert levels(staff_client.get(path, follow=True)) == ["info"]
