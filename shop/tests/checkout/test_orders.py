from decimal import Decimal
from functools import partial
from threading import Barrier

import pytest
from django.db.models import QuerySet

from core.errors import Conflict
from shop.cart.cart import Cart
from shop.catalogue.editing import delete_books
from shop.checkout import orders
from shop.checkout.models import Delivery, Order, Payment, Status
from shop.models import Book

PICKUP = {"delivery": "pickup", "payment": "in-person"}


def place(member, key="k"):
    return orders.place(member, key=key, delivery=Delivery.PICKUP, payment=Payment.IN_PERSON)


def stock(book):
    return Book.objects.get(pk=book.pk).stock


@pytest.fixture
def buyers(make_member):
    def make(count, *books):
        members = [make_member(f"buyer{number}") for number in range(count)]
        for number, member in enumerate(members):
            for book in books[:: -1 if number % 2 else 1]:
                Cart.of_member(member).add(book)
        return members

    return make


@pytest.mark.main_flow
def test_an_order_takes_stock_and_empties_the_cart_once(make_book, api, ann):
    book, call = make_book("a", price=Decimal("7.35")), api(ann)
    call("PUT", "/cart/a", {"quantity": 3})
    first, again = (call("POST", "/orders", PICKUP, **{"Idempotency-Key": "k"}) for _ in "12")
    assert (first.status_code, first.json()["total"]) == (201, "22.05")
    assert again.json() == first.json()
    assert stock(book) == 2
    assert call("GET", "/cart").json()["items"] == []
    assert call("GET", "/orders").json()["items"] == [first.json()]


def test_short_stock_refuses_the_whole_order_and_keeps_the_cart(make_book, api, ann):
    plenty, _scarce, call = make_book("a"), make_book("b", stock=1), api(ann)
    for sku in "ab":
        call("PUT", f"/cart/{sku}", {"quantity": 2})
    response = call("POST", "/orders", PICKUP, **{"Idempotency-Key": "k"})
    assert (response.status_code, response.json()["detail"]) == (409, "“Book b” has only 1 left.")
    assert stock(plenty) == 5
    assert len(call("GET", "/cart").json()["items"]) == 2
    assert call("POST", "/orders", PICKUP).status_code == 422


@pytest.mark.main_flow
def test_last_copy_sells_once(make_book, buyers, race):
    book = make_book("a", stock=1)
    members = buyers(12, book)
    results = race([partial(place, member) for member in members])
    assert (Order.objects.count(), stock(book)) == (1, 0)
    for member, result in zip(members, results, strict=True):
        assert bool(Cart.of_member(member).lines()) == ("sold out" in str(result))


def test_without_the_lock_the_last_copy_would_sell_twice(make_book, buyers, race, monkeypatch):
    members, both_have_read, check = buyers(2, make_book("a", stock=1)), Barrier(2), orders._check
    monkeypatch.setattr(QuerySet, "select_for_update", lambda rows: rows)
    monkeypatch.setattr(orders, "_check", lambda *args: (both_have_read.wait(10), check(*args)))
    race([partial(place, member) for member in members])
    assert Order.objects.count() == 2


def test_carts_filled_in_opposite_orders_all_go_through(make_book, buyers, race):
    books = [make_book(sku, stock=10) for sku in "ab"]
    race([partial(place, member) for member in buyers(10, *books)])
    assert (Order.objects.count(), *map(stock, books)) == (10, 0, 0)


@pytest.mark.parametrize("keys", ["kkkkkk", "abcdef"])
def test_one_cart_submitted_many_times_at_once_is_one_order(make_book, buyers, race, keys):
    book = make_book("a", stock=10)
    (member,) = buyers(1, book)
    race([partial(place, member, key) for key in keys])
    assert (Order.objects.count(), stock(book)) == (1, 9)


def test_a_cart_not_yet_emptied_cannot_be_ordered_again(make_book, buyers, monkeypatch):
    (member,) = buyers(1, make_book("a"))
    monkeypatch.setattr(Cart, "take", lambda cart, quantities: None)
    place(member, "first")
    with pytest.raises(Conflict, match="just been ordered"):
        place(member, "second")


def test_a_changed_price_is_shown_before_it_is_charged(make_book, buyers, client):
    client.force_login(*buyers(1, make_book("a")))
    shown = client.get("/checkout/").context
    make_book("a", price=Decimal("12.00"))
    again = client.post("/checkout/", {"key": shown["key"], "quote": shown["quote"]}, follow=True)
    assert "has changed" in again.text and "$12.00" in again.text
    assert not Order.objects.exists()
    client.post("/checkout/", {"key": again.context["key"], "quote": again.context["quote"]})
    assert Order.objects.get().total == 12


def test_simultaneous_cancels_restock_once(make_book, buyers, race):
    book = make_book("a")
    number = place(*buyers(1, book)).number
    race([lambda: orders.move(Order.objects.get(pk=number), Status.CANCELLED)] * 5)
    assert stock(book) == 5


def test_a_collected_order_cannot_be_cancelled(make_book, buyers, api):
    book = make_book("a")
    order = place(*buyers(1, book))
    orders.move(order, Status.COLLECTED)
    assert api(order.member)("POST", f"/orders/{order.number}/cancel").status_code == 409
    assert stock(book) == 4


def test_an_outsider_cannot_see_or_cancel_an_order(make_book, buyers, bob, api, client):
    number = place(*buyers(1, make_book("a"))).number
    client.force_login(bob)
    responses = [
        client.get(f"/orders/{number}/"),
        client.post(f"/orders/{number}/cancel/"),
        api(bob)("GET", f"/orders/{number}"),
        api(bob)("POST", f"/orders/{number}/cancel"),
    ]
    assert {response.status_code for response in responses} == {404}


def test_an_order_outlives_its_book(make_book, buyers):
    book = make_book("a")
    order = place(*buyers(1, book))
    delete_books([book.pk])
    orders.move(order, Status.CANCELLED)
    assert [(line.sku, line.title, line.price) for line in order.lines.all()] == [
        ("a", "Book a", 10)
    ]
