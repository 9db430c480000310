"""The cart and checkout keep what was typed, and say what has changed."""

from decimal import Decimal

import pytest
from django.test import Client

from core.tests.browser_forms import open_form
from shop.cart.cart import Cart
from shop.models import Book, Order, ShippingRate, TaxRate
from shop.orders import fulfilment
from shop.orders.addresses import Address
from shop.tests.checkout.buying import GUEST, TO_BERLIN, agree, place, review


@pytest.fixture
def books(make_book, ann, client):
    """Two, which Ann has in her cart."""
    client.force_login(ann)
    made = [make_book(sku) for sku in "ab"]
    for book in made:
        Cart.of_member(ann).add(book)
    return made


def copies(member):
    return {line.book.sku: line.quantity for line in Cart.of_member(member).lines()}


def notices(page):
    return " ".join(map(str, page.context["messages"]))


def test_check_out_keeps_the_quantities_that_were_typed(books, ann, client):
    form = open_form(client, "/cart/") | {f"copies-{books[0].pk}": 3, f"copies-{books[1].pk}": 2}
    assert client.post("/cart/update/", form | {"next": "/checkout/"}).url == "/checkout/"
    assert copies(ann) == {"a": 3, "b": 2}


@pytest.mark.parametrize("button", ["set", "save"])
def test_so_do_the_buttons_of_another_line(books, ann, client, button):
    form = open_form(client, "/cart/") | {f"copies-{books[0].pk}": 3}
    client.post(f"/cart/{button}/b/", form | {"format": "print"})
    assert copies(ann) == {"a": 3}


def test_an_older_cart_page_writes_only_what_was_changed_on_it(books, ann, client):
    form = open_form(client, "/cart/") | {f"copies-{books[0].pk}": 3}
    Cart.of_member(ann).set(books[1], 4)
    client.post("/cart/update/", form)
    assert copies(ann) == {"a": 3, "b": 4}


def test_a_bad_quantity_is_named_and_the_others_are_kept(books, ann, client):
    form = open_form(client, "/cart/") | {f"copies-{books[0].pk}": "x", f"copies-{books[1].pk}": 2}
    page = client.post("/cart/update/", form | {"next": "/checkout/"}, follow=True)
    assert page.resolver_match.url_name == "cart" and "“Book a”" in notices(page)
    assert copies(ann) == {"a": 1, "b": 2}


def test_a_double_tap_on_add_adds_one_copy(make_book, client):
    form = open_form(client, make_book("a").get_absolute_url(), containing="format")
    for _tap in range(2):
        client.post("/cart/add/a/", form)
    assert [line.quantity for line in client.get("/cart/").context["lines"]] == [1]


def test_putting_an_order_back_lowers_no_quantity(make_book, make_order, ann, client):
    one, other = make_book("a"), make_book("b")
    order = make_order({one: 1, other: 2}, member=ann)
    fulfilment.cancel_as_buyer(order)
    Cart.of_member(ann).add(one, 3)
    client.force_login(ann)
    for _click in range(2):
        client.post(f"/orders/{order.pk}/again/")
    assert copies(ann) == {"a": 3, "b": 2}


def test_choosing_an_earlier_address_keeps_the_rest(books, shipping_shop, make_order, ann, client):
    bonn = Address("Markt 1", "Bonn", "", "53111", "DE")
    order = make_order({}, member=ann, delivery="shipping", payment="bank-transfer", address=bonn)
    Cart.of_member(ann).add(books[0])
    typed = TO_BERLIN | {"note": "Ring twice", "phone": "123", "address": order.pk}
    form = client.post("/checkout/", typed).context["form"]
    shown = [form[name].value() for name in ("city", "note", "phone", "email")]
    assert shown == ["Bonn", "Ring twice", "123", GUEST["email"]] and not form.errors


@pytest.mark.parametrize("step", ["details", "review"])
def test_signing_out_elsewhere_is_explained_and_the_lines_are_offered(books, ann, client, step):
    shown, phone = review(client, GUEST), Client()
    phone.force_login(ann)
    phone.post("/accounts/logout/")
    page = agree(client, shown) if step == "review" else review(client, GUEST)
    assert "was not placed" in notices(page) and "Saved for later" in notices(page)
    assert "Move all to the cart" in page.text and not Order.objects.exists()
    client.post("/cart/restore/")
    assert agree(client, client.get("/checkout/review/")).context["order"].lines.count() == 2


def test_a_session_that_ended_during_review_is_explained(books, client):
    shown = review(client, GUEST)
    client.session.flush()
    assert "was not placed" in notices(agree(client, shown))


def test_going_back_after_ordering_does_not_deny_the_order(books, client):
    agree(client, review(client, GUEST))
    for path in ("/checkout/review/", "/checkout/"):
        assert notices(client.get(path, follow=True)) == ""


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda b: b.update(price=12), "The price of “Book b” has changed from $10.00 to $12.00."),
        (lambda b: b.delete(), "“Book b” is no longer in your cart."),
        (lambda b: Book.objects.all().delete(), "“Book a”, “Book b”"),
        (lambda b: b.update(is_listed=False), "“Book b” is not for sale now."),
        (lambda b: b.update(stock=0), "“Book b” is sold out."),
        (lambda b: ShippingRate.objects.update(first_book=9), "from $4.00 to $9.00"),
        (lambda b: ShippingRate.objects.update(country="FR"), "does not ship to this country"),
        (lambda b: TaxRate.objects.create(country="DE", percent=7), "The tax has changed"),
    ],
)
def test_what_changed_during_review_is_named(books, shipping_shop, client, change, words):
    shown = review(client, TO_BERLIN)
    change(Book.objects.filter(sku="b"))
    said = notices(agree(client, shown))
    assert "was not placed" in said and words in said and not Order.objects.exists()


def test_so_is_pickup_being_switched_off(books, shipping_shop, set_shop, client):
    shown = review(client, GUEST)
    set_shop(offers_pickup=False)
    assert "no longer offers “Pick up at the shop”" in notices(agree(client, shown))


def test_cancelling_twice_is_no_error(make_book, make_order, client):
    order = make_order({make_book("a"): 1})
    for _click in range(2):
        page = client.post(f"/orders/{order.pk}/cancel/?key={order.secret}", follow=True)
        assert notices(page) == "Your order is cancelled."


@pytest.mark.parametrize(
    ("model", "values", "field", "other"),
    [
        (ShippingRate, {"first_book": 4}, "first_book", "each_further_book"),
        (TaxRate, {"percent": 7}, "percent", "ebook_percent"),
    ],
)
def test_an_older_rate_form_writes_only_its_change(staff_client, model, values, field, other):
    rate = model.objects.create(country="DE", **values)
    path = f"/admin/shop/{model._meta.model_name}/{rate.pk}/change/"
    form = open_form(staff_client, path)
    model.objects.update(**{field: 9})
    staff_client.post(path, form | {other: "2"})
    assert model.objects.values_list(field, other).get() == (Decimal(9), Decimal(2))


def test_a_second_tab_of_the_review_leads_to_the_order_and_the_next_cart_is_new(books, client):
    first, second = review(client, GUEST), review(client, GUEST)
    order = agree(client, first).context["order"]
    assert agree(client, second).context["order"] == order
    client.post("/cart/add/a/")
    assert agree(client, review(client, GUEST)).context["order"] != order


def test_a_cart_ordered_on_another_device_is_not_called_saved(books, make_book, ann, client):
    ann.saved_lines.create(book=make_book("later"), quantity=1)
    shown = review(client, GUEST)
    place(ann)
    assert "emptied or ordered" in notices(agree(client, shown))
