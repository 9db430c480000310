from decimal import Decimal

import pytest

from core.errors import Conflict
from shop.cart.cart import Cart
from shop.catalogue.models import Book
from shop.orders import refunds
from shop.orders.services import cancel_as_buyer, record_payment
from shop.tax.models import TaxRate
from shop.tests.checkout.helpers import stock
from shop.tests.editions import change_books

DOWNLOAD = "/library/e/download/"


def test_paying_opens_the_ebook_and_a_refund_closes_it(ebook, make_order, ann, bob, client):
    order = make_order({}, ebooks=[ebook], member=ann)
    client.force_login(ann)
    assert (order.delivery, order.status, stock(ebook)) == ("download", "pending", 5)
    assert client.get(DOWNLOAD).status_code == 404
    record_payment(order)
    Book.objects.update(is_listed=False)
    assert (order.status, client.get(DOWNLOAD).getvalue()) == ("delivered", b"the text")
    client.force_login(bob)
    assert client.get(DOWNLOAD).status_code == 404
    refunds.issue_refund(order, key="k")
    client.force_login(ann)
    assert (client.get(DOWNLOAD).status_code, stock(ebook)) == (404, 5)


def test_a_free_ebook_opens_at_once(ebook, make_order, ann):
    change_books(ebook_price=Decimal(0))
    assert make_order({}, ebooks=[ebook], member=ann).status == "delivered"


def test_an_ebook_is_bought_once(ebook, make_order, ann, client):
    order = make_order({ebook: 1}, ebooks=[ebook, ebook], member=ann)
    assert order.total == 14
    record_payment(order)
    with pytest.raises(Conflict, match="no longer"):
        cancel_as_buyer(order)
    with pytest.raises(Conflict, match="already have"):
        make_order({}, ebooks=[ebook], member=ann)
    client.force_login(ann)
    assert "already have" in client.get("/checkout/", follow=True).text


def test_an_ebook_needs_a_file_and_an_account(ebook, make_book, ann, client):
    without_file = make_book("a", ebook_price=Decimal(1)).editions.get(format="ebook")
    with pytest.raises(Conflict, match="not for sale"):
        Cart.of_member(ann).add(without_file)
    client.post("/cart/add/e/", {"format": "ebook"})
    assert client.get("/checkout/", follow=True).resolver_match.url_name == "account_login"


def test_refunding_the_printed_copy_returns_its_own_tax_and_leaves_nothing_to_pack(
    ebook, make_order, ann
):
    TaxRate.objects.create(country="*", percent=0, ebook_percent=25)
    order = make_order({ebook: 1}, ebooks=[ebook], member=ann)
    record_payment(order)
    printed = refunds.issue_refund(
        order, key="a", quantities={order.lines.get(format="print").pk: 1}
    )
    assert (printed.amount, printed.tax, order.status) == (10, 0, "delivered")
    assert refunds.issue_refund(order, key="b").tax == Decimal("0.80")


def test_an_ebook_that_awaits_payment_cannot_be_ordered_again(ebook, make_order, ann, api, client):
    first = make_order({}, ebooks=[ebook], member=ann)
    reason = f"in your order {first.number}, not yet paid"
    with pytest.raises(Conflict, match=reason):
        make_order({}, ebooks=[ebook], member=ann)
    client.force_login(ann)
    assert reason in client.get("/checkout/", follow=True).text
    assert reason in api(ann)("GET", "/cart").json()["items"][0]["problem"]
    cancel_as_buyer(first)
    assert make_order({}, ebooks=[ebook], member=ann).status == "pending"


def test_a_missing_file_is_explained_to_its_buyer(ebook, make_order, ann, client):
    record_payment(make_order({}, ebooks=[ebook], member=ann))
    ebook.ebook_file.storage.delete(ebook.ebook_file.name)
    client.force_login(ann)
    assert "file is missing" in client.get(DOWNLOAD, follow=True).text
