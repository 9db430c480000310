import pytest

from core.tests.browser_forms import open_form
from shop.orders import fulfilment, payments


@pytest.fixture
def parcel(make_book, make_order, shipping_shop):
    order = make_order({make_book("a"): 1}, delivery="shipping", payment="bank-transfer")
    payments.record_payment(order)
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
    fulfilment.ship(parcel, fulfilment.Tracking("DHL", "1"))
    path = f"/admin/shop/order/{parcel.pk}/tracking/"
    form = open_form(staff_client, path)
    fulfilment.correct_tracking(parcel, fulfilment.Tracking("DHL", "2"))
    staff_client.post(path, form | {"carrier": "UPS"})
    parcel.refresh_from_db()
    assert (parcel.carrier, parcel.tracking_number) == ("UPS", "2")


@pytest.mark.parametrize("step", ["paid", "ship", "cancel"])
def test_going_back_after_a_step_is_no_error(parcel, staff_client, step):
    path = f"/admin/shop/order/{parcel.pk}/{step}/"
    staff_client.post(path, {"reason": "Torn"}, follow=True)
    assert levels(staff_client.get(path, follow=True)) == ["info"]
