from decimal import Decimal
from functools import partial
from threading import Barrier

import pytest
from django.db.models import QuerySet

from core.errors import Conflict
from core.redis.rate_limit import Rate, RateLimited
from shop.cart.cart import Cart
from shop.checkout import services
from shop.checkout.bill import Choices
from shop.orders.models import Delivery, Order, Payment
from shop.tests.checkout.helpers import PICKUP, place, stock
from shop.tests.editions import printed

KEY = {"Idempotency-Key": "k"}


@pytest.mark.main_flow
def test_an_order_takes_stock_and_empties_the_cart_once(make_book, api, ann):
    book, call = make_book("a", price=Decimal("7.35")), api(ann)
    call("PUT", "/cart/a", {"quantity": 3})
    first, again = (call("POST", "/orders", PICKUP, **KEY) for _ in "12")
    assert (first.status_code, first.json()["total"]) == (201, "22.05")
    assert again.json() == first.json()
    assert stock(book) == 2
    assert call("GET", "/cart").json()["items"] == []
    assert call("GET", "/orders").json()["items"] == [first.json()]


def test_short_stock_refuses_the_whole_order_and_keeps_the_cart(make_book, api, ann):
    plenty, _scarce, call = make_book("a"), make_book("b", stock=1), api(ann)
    for sku in "ab":
        call("PUT", f"/cart/{sku}", {"quantity": 2})
    response = call("POST", "/orders", PICKUP, **KEY)
    assert (response.status_code, response.json()["detail"]) == (409, "“Book b” has only 1 left.")
    assert stock(plenty) == 5
    assert len(call("GET", "/cart").json()["items"]) == 2
    assert call("POST", "/orders", PICKUP).status_code == 422


def test_the_api_quotes_and_ships(make_book, shipping_shop, api, ann):
    make_book("a")
    call = api(ann)
    call("PUT", "/cart/a", {"quantity": 1})
    address = {"street": "1 Main St", "city": "Salem", "postcode": "97301", "country": "US"}
    body = {"delivery": "shipping", "payment": "bank-transfer", "address": address}
    assert "region" in call("POST", "/orders/quote", body).json()["detail"]
    address["region"] = "OR"
    bill = call("POST", "/orders/quote", body).json()
    assert (bill["shipping"], bill["total"]) == ("4.00", "14.00")
    assert call("POST", "/orders", {**body, "quote": "stale"}, **KEY).status_code == 409
    order = call("POST", "/orders", {**body, "quote": bill["quote"]}, **KEY).json()
    assert (order["status"], order["address"]) == ("pending", address)


@pytest.mark.parametrize(
    "wrong", [{"payment": "stripe"}, {"delivery": "download"}, {"email": "a\nb@example.org"}]
)
def test_the_api_refuses_what_the_shop_does_not_offer(make_book, api, ann, wrong):
    Cart.of_member(ann).add(printed(make_book("a")))
    assert api(ann)("POST", "/orders", PICKUP | wrong, **KEY).status_code == 422


@pytest.mark.main_flow
def test_last_copy_sells_once(make_book, buyers, race):
    book = make_book("a", stock=1)
    members = buyers(12, book)
    results = race([partial(place, member) for member in members])
    assert (Order.objects.count(), stock(book)) == (1, 0)
    for member, result in zip(members, results, strict=True):
        assert bool(Cart.of_member(member).lines()) == ("sold out" in str(result))


def test_200_buyers_racing_for_10_copies_make_10_orders(make_book, buyers, race):
    book = make_book("a", stock=10)
    results = race([partial(place, member) for member in buyers(200, book)])
    assert (Order.objects.count(), stock(book)) == (10, 0)
    assert sum("sold out" in str(result) for result in results) == 190


def test_without_the_lock_the_last_copy_would_be_promised_twice(
    make_book, buyers, race, monkeypatch
):
    members, both_have_read = buyers(2, make_book("a", stock=1)), Barrier(2)
    prepare = services.quote_order
    monkeypatch.setattr(QuerySet, "select_for_update", lambda rows: rows)
    monkeypatch.setattr(
        services, "quote_order", lambda *a, **k: (both_have_read.wait(10), prepare(*a, **k))[1]
    )
    # The column would refuse to go below zero, which is a second line of defence.
    monkeypatch.setattr(services.stock, "take", lambda *order, by: None)
    race([partial(place, member) for member in members])
    assert Order.objects.count() == 2


def test_carts_filled_in_opposite_orders_all_go_through(make_book, buyers, race):
    books = [make_book(sku, stock=10) for sku in "ab"]
    race([partial(place, member) for member in buyers(10, *books)])
    assert (Order.objects.count(), *map(stock, books)) == (10, 0, 0)


@pytest.mark.parametrize("keys", ["kkkkkk", "abcdef"])
@pytest.mark.parametrize("is_guest", [False, True])
def test_one_cart_submitted_many_times_at_once_is_one_order(make_book, ann, race, keys, is_guest):
    book, member = make_book("a", stock=2), None if is_guest else ann
    cart = Cart.of_guest("g") if is_guest else Cart.of_member(ann)
    cart.add(printed(book))
    choices = Choices(Delivery.PICKUP, Payment.IN_PERSON)
    results = race(
        [partial(services.place_order, cart, choices, key=k, member=member) for k in keys]
    )
    assert (Order.objects.count(), stock(book)) == (1, 1)
    assert results.count(Order.objects.get()) == keys.count(keys[0])


def test_a_cart_not_yet_emptied_cannot_be_ordered_again(make_book, buyers, monkeypatch):
    (member,) = buyers(1, make_book("a"))
    monkeypatch.setattr(Cart, "subtract", lambda cart, quantities: None)
    place(member, "first")
    with pytest.raises(Conflict, match="just been ordered"):
        place(member, "second")


def test_guests_at_one_address_cannot_hold_the_whole_shop(make_book, make_order, monkeypatch):
    monkeypatch.setattr(services, "GUEST_ORDERS", Rate.parse("1/hour"))
    book = make_book("a")
    make_order({book: 1})
    with pytest.raises(RateLimited):
        make_order({book: 1})
    assert stock(book) == 4


def test_a_note_keeps_its_lines_but_no_character_that_mail_forbids(make_book, api, ann):
    Cart.of_member(ann).add(printed(make_book("a")))
    api(ann)("POST", "/orders", {**PICKUP, "note": "Ring\0\ntwice"}, **{"Idempotency-Key": "k"})
    assert Order.objects.get().note == "Ring\ntwice"
