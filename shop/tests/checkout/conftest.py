from decimal import Decimal

import pytest
from django.core.files.base import ContentFile

from accounts.models import Member
from shop.cart.cart import Cart
from shop.tests.editions import printed


@pytest.fixture
def buyers(db):
    """Members whose carts hold these books, every second one filled in the opposite order."""

    def make(count, *books):
        Member.objects.bulk_create(Member(username=f"buyer{number}") for number in range(count))
        members = list(Member.objects.filter(username__startswith="buyer").order_by("pk"))
        for number, member in enumerate(members):
            for book in books[:: -1 if number % 2 else 1]:
                Cart.of_member(member).add(printed(book))
        return members

    return make


@pytest.fixture
def books(make_book, ann, client):
    """Two, which Ann has in her cart."""
    client.force_login(ann)
    made = [make_book(sku) for sku in "ab"]
    for book in made:
        Cart.of_member(ann).add(printed(book))
    return made


@pytest.fixture
def ebook(make_book):
    book = make_book("e", title="Kim", ebook_price=Decimal("4.00"))
    book.ebook_file.save("kim.epub", ContentFile(b"the text"))
    return book
