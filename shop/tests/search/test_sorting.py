from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from analytics import popularity
from analytics.models import DailyViews
from shop.models import Book


@pytest.fixture
def books(make_book):
    make_book("dear", price=Decimal("9999999999.99"), year=-700)
    make_book("unpriced", price=None, year=2020)
    make_book("free", price=Decimal(0))
    make_book("ebook", price=None, ebook_price=Decimal(3), ebook_file="e.epub", year=2020)


def view(sku, views, days_ago):
    day = timezone.localdate() - timedelta(days=days_ago)
    DailyViews.objects.create(day=day, book=Book.objects.get(sku=sku), views=views)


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
    assert [book.sku for book in page.context["books"]] == order.split()
    windows = (api()("GET", f"/books?sort={sort}&limit=1&offset={n}").json() for n in range(5))
    assert [item["sku"] for window in windows for item in window["items"]] == order.split()


def test_a_new_price_moves_a_book(books, make_book, skus):
    assert skus(sort="price")[0] == "free"
    make_book("free", price=Decimal(4))
    assert skus(sort="price")[:2] == ["ebook", "free"]


def test_recent_views_count_for_more_and_old_ones_lapse(books, skus):
    view("unpriced", 12, days_ago=14)
    view("free", 4, days_ago=0)
    assert skus(sort="popularity")[0] == "dear"
    popularity.update()
    assert Book.objects.get(sku="unpriced").popularity == 3
    assert skus(sort="popularity")[:2] == skus("book")[:2] == ["free", "unpriced"]
    DailyViews.objects.filter(views=4).update(day=timezone.localdate() - timedelta(days=60))
    popularity.update()
    assert skus(sort="popularity") == ["unpriced", "dear", "free", "ebook"]


def test_an_unknown_sort_is_refused_by_the_api_and_ignored_by_the_page(books, api, client):
    assert api()("GET", "/books?sort=colour").status_code == 422
    assert client.get("/books/?sort=colour").context["sort"] == "popularity"
