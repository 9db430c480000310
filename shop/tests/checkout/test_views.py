from decimal import Decimal

import pytest
from django.test import Client

from accounts.models import Mail
from shop.cart.cart import Cart
from shop.orders.models import Order
from shop.shipping.models import ShippingRate
from shop.tests.checkout.helpers import GUEST, TO_BERLIN, agree, review, stock
from shop.tests.editions import printed


@pytest.fixture
def guest(make_book, client):
    make_book("a")
    client.post("/cart/add/a/", follow=True)
    return client


@pytest.mark.main_flow
def test_a_guest_orders_and_follows_the_order_by_its_link(shipping_shop, guest):
    shown = review(guest, TO_BERLIN)
    assert "10117 Berlin" in shown.text and "$14.00" in shown.text
    page = agree(guest, shown)
    order = Order.objects.get()
    assert (order.member, order.status, order.total) == (None, "pending", 14)
    assert "IBAN DE02" in page.text
    assert order.private_url in Mail.objects.get(to="gil@example.org").body
    assert Client().get(order.private_url).status_code == 200
    assert Client().get(f"{order.get_absolute_url()}?key=wrong").status_code == 404


def test_submitting_twice_shows_the_one_order(guest):
    shown = review(guest, GUEST)
    assert agree(guest, shown).context["order"] == agree(guest, shown).context["order"]
    assert Order.objects.count() == 1


def test_a_changed_price_is_shown_before_it_is_charged(make_book, guest):
    shown = review(guest, GUEST)
    make_book("a", price=Decimal("12.00"))
    again = agree(guest, shown)
    assert "has changed" in again.text and "$12.00" in again.text
    assert not Order.objects.exists()
    assert agree(guest, again).context["order"].total == 12


@pytest.mark.parametrize("change", ["rate", "address"])
def test_so_is_a_change_of_shipping(shipping_shop, guest, change):
    shown = review(guest, TO_BERLIN)
    if change == "rate":
        ShippingRate.objects.update(first_book=9)
    else:
        review(guest, TO_BERLIN | {"street": "From another tab 1"})
    assert "has changed" in agree(guest, shown).text
    assert not Order.objects.exists()


def test_a_buyer_who_loses_the_last_copy_keeps_the_cart_and_sees_why(make_book, guest):
    shown = review(guest, GUEST)
    make_book("a", stock=0)
    page = agree(guest, shown)
    assert page.resolver_match.url_name == "cart" and "is sold out" in page.text


@pytest.mark.parametrize(
    ("wrong", "field"),
    [
        ({"postcode": "1"}, "postcode"),
        ({"street": " "}, "street"),
        ({"country": "FR"}, "country"),
        ({"country": ""}, "country"),
        ({"payment": "in-person"}, "payment"),
        ({"email": "gil"}, "email"),
        ({"name": "\u200b"}, "name"),
    ],
)
def test_a_mistake_is_marked_and_what_was_typed_is_kept(shipping_shop, guest, wrong, field):
    ShippingRate.objects.update(country="DE")
    page = review(guest, TO_BERLIN | wrong)
    assert list(page.context["form"].errors) == [field]
    assert 'value="Berlin"' in page.text


def test_a_shop_with_no_way_to_sell_says_so(set_shop, guest):
    set_shop(offers_pickup=False)
    assert "not taking orders" in guest.get("/checkout/").text
    assert review(guest, GUEST).context["form"].errors


def test_a_member_finds_their_addresses_filled_in(
    make_book, make_order, shipping_shop, ann, client
):
    book = make_book("a")
    make_order({book: 1}, member=ann, delivery="shipping", payment="bank-transfer")
    Cart.of_member(ann).add(printed(book))
    client.force_login(ann)
    assert "Unter den Linden 8" in client.get("/checkout/").text


def test_a_cancelled_order_goes_back_into_the_cart(make_book, make_order, client):
    book = make_book("a")
    order = make_order({book: 2})
    for step in ("cancel", "again"):
        page = client.post(f"/orders/{order.pk}/{step}/?key={order.secret}", follow=True)
    assert (stock(book), page.context["lines"][0].quantity) == (5, 2)


def test_the_next_order_starts_without_the_last_ones_answers(guest):
    agree(guest, review(guest, {**GUEST, "note": "Wrap it for Mo"}))
    guest.post("/cart/add/a/")
    form = guest.get("/checkout/review/", follow=True)
    assert form.resolver_match.url_name == "checkout"
    assert "Wrap it" not in form.text and GUEST["email"] not in form.text


def test_the_private_link_opens_while_redis_is_away(guest, stop_redis):
    order = agree(guest, review(guest, GUEST)).context["order"]
    stop_redis()
    assert guest.get(order.private_url).context["order"] == order


def test_a_note_is_counted_as_the_browser_counts_it_and_cleaned_as_by_the_api(guest):
    agree(guest, review(guest, {**GUEST, "note": "Ring\x07\r\n" + "a" * 994}))
    assert Order.objects.get().note == "Ring\n" + "a" * 994
