import pytest

from social.recommendations.books import books_for
from social.shelves.models import Entry


@pytest.fixture
def like(db):
    def make(member, *books, **fields):
        for book in books:
            Entry.objects.create(member=member, book=book, **(fields or {"is_liked": True}))

    return make


@pytest.fixture
def shop(make_book, make_member, like):
    """Three readers like both sea books, and four like both moor books."""
    tags = {"tide": "sea", "reef": "sea", "moor": "hills", "fell": "hills", "oven": "food"}
    books = {
        sku: make_book(sku, title=sku.title(), authors=f"Author of {sku}", tags=tag)
        for sku, tag in tags.items()
    }
    for number in range(7):
        skus = ("tide", "reef") if number < 3 else ("moor", "fell")
        like(make_member(f"reader{number}"), *(books[sku] for sku in skus))
    return books


@pytest.fixture
def listed():
    return lambda member, limit=10: {one.book.sku: one.reason for one in books_for(member, limit)}
