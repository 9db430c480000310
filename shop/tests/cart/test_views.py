"""The cart's page keeps the quantities that were typed on it."""

import pytest

from core.tests.browser_forms import open_form
from shop.cart.cart import Cart
from shop.orders.services import cancel_as_buyer
from shop.tests.checkout.helpers import notices
from shop.tests.editions import printed


def box(book):
    return f"copies-{printed(book).pk}"


def copies(member):
    return {line.book.sku: line.quantity for line in Cart.of_member(member).lines()}


def test_check_out_keeps_the_quantities_that_were_typed(books, ann, client):
    form = open_form(client, "/cart/") | {box(books[0]): 3, box(books[1]): 2}
    assert client.post("/cart/update/", form | {"next": "/checkout/"}).url == "/checkout/"
    assert copies(ann) == {"a": 3, "b": 2}


@pytest.mark.parametrize("button", ["set", "save"])
def test_so_do_the_buttons_of_another_line(books, ann, client, button):
    form = open_form(client, "/cart/") | {box(books[0]): 3}
    client.post(f"/cart/{button}/b/", form | {"format": "print"})
    assert copies(ann) == {"a": 3}


def test_an_older_cart_page_writes_only_what_was_changed_on_it(books, ann, client):
    form = open_form(client, "/cart/") | {box(books[0]): 3}
    Cart.of_member(ann).set(printed(books[1]), 4)
    client.post("/cart/update/", form)
    assert copies(ann) == {"a": 3, "b": 4}


def test_a_bad_quantity_is_named_and_the_others_are_kept(books, ann, client):
    form = open_form(client, "/cart/") | {box(books[0]): "x", box(books[1]): 2}
    page = client.post("/cart/update/", form | {"next": "/checkout/"}, follow=True)
    assert page.resolver_match.url_name == "cart" and "“Book a”" in notices(page)
    assert copies(ann) == {"a": 1, "b": 2}


def test_a_double_tap_on_add_adds_one_copy(make_book, client):
    form = open_form(client, make_book("a").get_absolute_url())
    for _tap in range(2):
        client.post("/cart/add/a/", form)
    assert [line.quantity for line in client.get("/cart/").context["lines"]] == [1]


def test_putting_an_order_back_lowers_no_quantity(make_book, make_order, ann, client):
    one, other = make_book("a"), make_book("b")
    order = make_order({one: 1, other: 2}, member=ann)
    cancel_as_buyer(order)
    Cart.of_member(ann).add(printed(one), 3)
    client.force_login(ann)
    for _click in range(2):
        client.post(f"/orders/{order.pk}/again/")
    assert copies(ann) == {"a": 3, "b": 2}
