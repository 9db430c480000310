from decimal import Decimal

import pytest

from accounts.models import Mail
from core.errors import Conflict
from shop.catalogue.models import Book
from shop.catalogue.services import delete_books
from shop.orders import refunds
from shop.tests.chapters.helpers import write
from shop.tests.reader.helpers import texts


def test_a_first_chapter_puts_the_ebook_on_sale_everywhere(make_book, api, page, ann):
    make_book("dear", price=Decimal(9))
    book = make_book("a", price=None, ebook_price=Decimal(4))

    def by_price():
        items = api()("GET", "/books?sort=price").json()["items"]
        return [(item["sku"], item["ebook_price"]) for item in items]

    assert by_price() == [("dear", None), ("a", None)]
    write(book)
    assert by_price() == [("a", "4.00"), ("dear", None)]
    assert api()("GET", "/books/a").json()["ebook_price"] == "4.00"
    assert "$4.00 E-book" in texts(page("/books/"), ".card-price")
    assert '"price": "4.00"' in page("/books/a/").css_first("[type$='ld+json']").text()
    assert api(ann)("PUT", "/cart/a", {"quantity": 1, "format": "ebook"}).status_code == 200


def test_the_card_of_a_serial_without_a_price_invites_reading(make_manuscript, page):
    make_manuscript("a", free=None, price=None, ebook_price=None)
    assert texts(page("/books/"), ".card-price") == ["Read online"]


@pytest.mark.parametrize(
    "delete",
    [lambda book: delete_books([book.pk]), Book.delete, lambda _: Book.objects.all().delete()],
)
def test_a_sold_ebook_cannot_be_deleted_until_it_is_refunded(
    make_manuscript, buy_ebook, ann, delete
):
    book = make_manuscript("a").book
    order = buy_ebook(ann, book)
    with pytest.raises(Conflict, match="Unlist it instead"):
        delete(book)
    assert Book.objects.get().manuscript.chapters.count() == 3
    refunds.issue_refund(order, key="k")
    delete(book)
    assert (Book.objects.count(), order.lines.get().book) == (0, None)


def test_a_buyer_who_has_left_keeps_no_book_from_being_deleted(make_manuscript, buy_ebook, ann):
    book = make_manuscript("a").book
    buy_ebook(ann, book)
    ann.delete()
    delete_books([book.pk])
    assert not Book.objects.exists()


def test_the_order_and_its_receipt_lead_to_the_library(
    make_manuscript, buy_ebook, ann, client, page
):
    order = buy_ebook(ann, make_manuscript("a").book)
    client.force_login(ann)
    links = [link.attrs["href"] for link in page(order.get_absolute_url()).css("main .panel a")]
    assert links[:3] == ["/books/a/read/", "/library/a/download/", "/library/"]
    (receipt,) = Mail.objects.filter(body__contains="/library/")
    assert "receipt" in receipt.subject
