import pytest

from core.errors import Conflict
from core.redis.client import redis
from shop.cart import cart as carts
from shop.cart.cart import CART, Cart
from shop.catalogue.services import delete_books
from shop.tests.editions import printed


def contents(client):
    return {line.book.sku: line.quantity for line in client.get("/cart/").context["lines"]}


def saved(client):
    return {line.book.sku: line.quantity for line in client.get("/cart/").context["saved"]}


@pytest.mark.main_flow
def test_a_guest_gets_a_session_only_on_adding_a_book(make_book, client):
    make_book("a")
    for page in ("/", "/books/", "/books/a/", "/cart/"):
        assert "sessionid" not in client.get(page).cookies
    client.post("/cart/add/a/")
    client.post("/cart/add/a/")
    assert contents(client) == {"a": 2}
    client.post("/cart/set/a/", {"quantity": 0})
    assert contents(client) == {}


def test_a_cart_expires_a_week_after_its_last_use(make_book, ann):
    cart = Cart.of_member(ann)
    cart.add(printed(make_book("a")))
    assert redis().ttl(cart.key) > 6 * 86400
    redis().expire(cart.key, 10)
    cart.lines()
    assert 6 * 86400 < redis().ttl(cart.key) <= 7 * 86400


def test_signing_in_merges_the_carts_and_says_so(make_book, ann, client):
    a, b, _c = map(make_book, "abc")
    Cart.of_member(ann).add(printed(a))
    Cart.of_member(ann).add(printed(b))
    client.post("/cart/add/a/")
    client.post("/cart/add/c/")
    ann.set_password("phrase")
    ann.save()
    landing = client.post("/accounts/login/", {"login": "ann", "password": "phrase"}, follow=True)
    assert "earlier visit: “Book b”." in landing.text
    assert contents(client) == {"a": 1, "b": 1, "c": 1}
    assert list(CART.existing()) == [f"member:{ann.pk}"]


def test_signing_out_deletes_the_cart_and_saves_its_lines(make_book, ann, client):
    for sku in "ab":
        Cart.of_member(ann).add(printed(make_book(sku)), 2)
    client.force_login(ann)
    client.post("/accounts/logout/")
    assert list(CART.existing()) == []
    client.force_login(ann)
    assert (contents(client), saved(client)) == ({}, {"a": 2, "b": 2})
    client.post("/cart/restore/")
    assert (contents(client), saved(client)) == ({"a": 2, "b": 2}, {})


def test_a_line_moves_between_the_cart_and_saved_for_later(make_book, ann, client):
    Cart.of_member(ann).add(printed(make_book("a")), 3)
    client.force_login(ann)
    client.post("/cart/save/a/")
    assert (contents(client), saved(client)) == ({}, {"a": 3})
    make_book("a", price=None)
    assert "not for sale" in client.post("/cart/restore/a/", follow=True).text
    assert saved(client) == {"a": 3}
    client.post("/cart/unsave/a/")
    assert saved(client) == {}


def test_simultaneous_additions_all_count(make_book, ann, race):
    book = make_book("a")
    race([lambda: Cart.of_member(ann).add(printed(book))] * 10)
    assert Cart.of_member(ann).quantities() == {printed(book).pk: 10}


def test_a_full_cart_takes_no_new_title(make_book, ann, monkeypatch):
    monkeypatch.setattr(carts, "MAX_LINES", 1)
    cart, first = Cart.of_member(ann), make_book("a")
    cart.add(printed(first))
    cart.add(printed(first))
    with pytest.raises(Conflict, match="at most 1"):
        cart.add(printed(make_book("b")))


def test_a_deleted_book_leaves_the_cart(make_book, ann):
    cart, book = Cart.of_member(ann), make_book("a")
    cart.add(printed(book))
    delete_books([book.pk])
    assert (cart.lines(), cart.quantities()) == ([], {})


@pytest.mark.parametrize("quantity", ["-1", "many", "1.5", "10000", ""])
def test_a_bad_quantity_is_explained_and_changes_nothing(make_book, client, quantity):
    make_book("a")
    client.post("/cart/add/a/", follow=True)
    assert "notice error" in client.post("/cart/set/a/", {"quantity": quantity}, follow=True).text
    assert contents(client) == {"a": 1}


def test_the_api_sets_and_removes_lines(make_book, api, ann):
    make_book("a")
    make_book("unpriced", price=None)
    call = api(ann)
    call("PUT", "/cart/a", {"quantity": 2})
    cart = call("GET", "/cart").json()
    assert [(item["sku"], item["quantity"]) for item in cart["items"]] == [("a", 2)]
    assert cart["total"] == "20.00"
    assert call("PUT", "/cart/a", {"quantity": -1}).status_code == 422
    assert call("PUT", "/cart/unpriced", {"quantity": 1}).status_code == 409
    assert call("PUT", "/cart/a", {"quantity": 0}).json()["items"] == []


def test_signing_in_counts_only_the_saved_books_that_are_shown(make_book, ann, client):
    for book in make_book("a"), make_book("b", is_listed=False):
        ann.saved_lines.create(edition=printed(book), quantity=1)
    ann.set_password("phrase")
    ann.save()
    landing = client.post("/accounts/login/", {"login": "ann", "password": "phrase"}, follow=True)
    assert "1 book is saved for later." in landing.text
