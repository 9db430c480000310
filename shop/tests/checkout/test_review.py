"""Checkout keeps what was typed, and says what has changed."""

from decimal import Decimal

import pytest
from django.test import Client

from shop.cart.cart import Cart
from shop.catalogue.models import Book
from shop.orders.addresses import Address
from shop.orders.models import Order
from shop.shipping.models import ShippingRate
from shop.tax.models import TaxRate
from shop.tests.checkout.helpers import GUEST, TO_BERLIN, agree, notices, place, review
from shop.tests.editions import change_books, printed


def test_choosing_an_earlier_address_keeps_the_rest(books, shipping_shop, make_order, ann, client):
    bonn = Address("Markt 1", "Bonn", "", "53111", "DE")
    order = make_order({}, member=ann, delivery="shipping", payment="bank-transfer", address=bonn)
    Cart.of_member(ann).add(printed(books[0]))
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
        (
            lambda b: change_books(b, price=Decimal(12)),
            "The price of “Book b” has changed from $10.00 to $12.00.",
        ),
        (lambda b: b.delete(), "“Book b” is no longer in your cart."),
        (lambda b: Book.objects.all().delete(), "“Book a”, “Book b”"),
        (lambda b: b.update(is_listed=False), "“Book b” is not for sale now."),
        (lambda b: change_books(b, stock=0), "“Book b” is sold out."),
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


def test_a_second_tab_of_the_review_leads_to_the_order_and_the_next_cart_is_new(books, client):
    first, second = review(client, GUEST), review(client, GUEST)
    order = agree(client, first).context["order"]
    assert agree(client, second).context["order"] == order
    client.post("/cart/add/a/")
    assert agree(client, review(client, GUEST)).context["order"] != order


def test_a_cart_ordered_on_another_device_is_not_called_saved(books, make_book, ann, client):
    ann.saved_lines.create(edition=printed(make_book("later")), quantity=1)
    shown = review(client, GUEST)
    place(ann)
    assert "emptied or ordered" in notices(agree(client, shown))
