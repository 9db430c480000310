from decimal import Decimal

import pytest

from shop.tests.search.helpers import shown


@pytest.fixture
def books(make_book):
    make_book("dear", price=Decimal("9999999999.99"), year=-700)
    make_book("unpriced", price=None, year=2020)
    make_book("free", price=Decimal(0))
    make_book("ebook", price=None, ebook_price=Decimal(3), ebook_file="e.epub", year=2020)


@pytest.mark.parametrize(
    ("sort", "order"),
    [
        ("price", "free ebook dear unpriced"),
        ("-price", "dear ebook free unpriced"),
        ("newest", "ebook unpriced dear free"),
        ("added", "ebook free unpriced dear"),
    ],
)
def test_the_page_and_the_api_sort_alike(books, client, api, sort, order):
    page = client.get("/books/", {"q": "book", "sort": sort})
    assert shown(page) == order.split()
    windows = (api()("GET", f"/books?sort={sort}&limit=1&offset={n}").json() for n in range(5))
    assert [item["sku"] for window in windows for item in window["items"]] == order.split()


def test_a_new_price_moves_a_book(books, make_book, skus):
    assert skus(sort="price")[0] == "free"
    make_book("free", price=Decimal(4))
    assert skus(sort="price")[:2] == ["ebook", "free"]


def test_an_unknown_sort_is_refused_by_the_api_and_ignored_by_the_page(books, api, client):
    assert api()("GET", "/books?sort=colour").status_code == 422
    assert 'aria-current="true">Most popular<' in client.get("/books/?sort=colour").text


def test_each_list_sorts_by_the_price_that_it_shows(make_book, api, client):
    make_book("a", price=Decimal(8))
    make_book("b", price=Decimal(20), ebook_price=Decimal(4), ebook_file="b.pdf")
    assert [item["sku"] for item in api()("GET", "/books?sort=price").json()["items"]] == ["a", "b"]
    assert shown(client.get("/books/?sort=price")) == ["b", "a"]
