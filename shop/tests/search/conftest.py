from datetime import timedelta
from urllib.parse import urlencode

import pytest
from django.utils import timezone

from shop.catalogue.models import Book
from shop.catalogue.tag_expression import Expression
from shop.search.queries import Sort, find_books


@pytest.fixture
def skus(db):
    """What the index proposes, before SQL has left out whatever is not listed."""

    def found(text="", tags="", sort=Sort.RELEVANCE):
        ids = find_books(text, Expression.parse(tags)).ids(Sort(sort), slice(None))
        known = dict(Book.objects.values_list("pk", "sku"))
        return [known.get(pk) for pk in ids]

    return found


@pytest.fixture
def books(make_book):
    return [
        make_book("hobbit", title="The Hobbit", authors="J.R.R. Tolkien", series="Middle-earth"),
        make_book("hound", title="The Hound of the Baskervilles", authors="Arthur Conan Doyle"),
        make_book("eyre", title="Jane Eyre", authors="Charlotte Brontë", tags="gothic"),
    ]


@pytest.fixture
def crowd(make_member):
    return [make_member(f"reader{number}") for number in range(5)]


@pytest.fixture
def search(api):
    """search("hobbit", ann, bob): each of them finds a book by that text."""

    def run(text, *members):
        for member in members:
            assert api(member)("GET", f"/books?{urlencode({'q': text})}").json()["count"]

    return run


@pytest.fixture
def suggested(api):
    """The texts offered to a member or a guest; with `source`, only those from there."""

    def ask(text, member=None, source=None):
        items = api(member)("GET", f"/suggest?{urlencode({'q': text})}").json()["items"]
        return [item["text"] for item in items if source in (None, item["source"])]

    return ask


@pytest.fixture
def days_pass(monkeypatch):
    def move_on(days):
        later = timezone.now() + timedelta(days=days)
        monkeypatch.setattr(timezone, "now", lambda: later)

    return move_on
