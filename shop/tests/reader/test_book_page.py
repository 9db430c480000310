from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django.utils.formats import date_format

from shop.chapters.models import Manuscript
from shop.tests.chapters.helpers import write
from shop.tests.editions import change_books
from shop.tests.reader.helpers import texts


def day(days):
    return date_format(timezone.localtime() + timedelta(days=days))


@pytest.mark.parametrize(
    ("free", "button", "links"), [(0, [], 0), (2, ["Read a sample"], 2), (None, ["Read"], 3)]
)
def test_a_guest_is_led_to_the_free_chapters(make_manuscript, page, free, button, links):
    make_manuscript("a", free=free)
    shown = page("/books/a/")
    assert texts(shown, ".way-in a") == button
    assert "72 words · 1 min" in texts(shown, ".way-in")[0]
    assert len(shown.css(".book-contents li")) == 3
    addresses = [link.attrs["href"] for link in shown.css(".book-contents a")]
    assert addresses == [f"/books/a/read/{n + 1}/" for n in range(links)]
    assert texts(shown, ".book-contents")[0].count("In the e-book") == 3 - links


def test_a_buyer_reads_and_then_continues(make_manuscript, buy_ebook, ann, client, page, read):
    book = make_manuscript("a").book
    buy_ebook(ann, book)
    change_books(ebook_price=None)
    client.force_login(ann)
    shown = page("/books/a/")
    assert (texts(shown, ".way-in a"), len(shown.css(".book-contents a"))) == (["Read"], 3)
    assert "You own this e-book" in texts(shown, ".offers")[0]
    read(ann, book, 2)
    assert texts(page("/books/a/"), ".way-in a") == ["Continue"]


def test_only_the_date_of_the_next_chapter_is_told(make_manuscript, page):
    book = make_manuscript("a").book
    for days in (9, 2, None):
        write(book, title="Secret", days=days)
    shown = page("/books/a/")
    assert f"The next chapter comes on {day(2)}." in texts(shown, ".way-in")[0]
    assert "Secret" not in shown.html


def test_a_book_with_nothing_out_is_sold_as_such(make_book, page):
    book = make_book("a", ebook_price=4)
    write(book, days=None)
    shown = page("/books/a/")
    assert texts(shown, ".way-in")[0].startswith("No chapter is out yet. Buyers get each")
    assert "Pre-order $4.00" in texts(shown, ".offers")[0]
    write(book, days=3)
    assert f"The first chapter comes on {day(3)}." in texts(page("/books/a/"), ".way-in")[0]


def test_a_long_list_is_folded_and_costs_no_more_queries(
    make_manuscript, make_book, ann, client, page
):
    make_book("plain", authors="A"), make_manuscript("short", authors="B")
    make_manuscript("long", chapters=16, authors="C")
    client.force_login(ann)

    def queries(sku):
        page(f"/books/{sku}/")
        with CaptureQueriesContext(connection) as captured:
            page(f"/books/{sku}/")
        return [query["sql"] for query in captured]

    plain = queries("plain")
    assert not [sql for sql in plain if "shop_manuscript" in sql or "shop_orderline" in sql]
    assert len(queries("short")) == len(queries("long")) <= len(plain) + 6
    assert texts(page("/books/long/"), ".book-contents summary") == ["6 more chapters"]


def test_the_sitemap_has_the_chapters_that_anyone_may_read(make_manuscript, client):
    make_manuscript("a"), make_manuscript("hidden", is_listed=False)
    book = make_manuscript("b", chapters=2, free=None).book
    write(book, days=1), write(book, days=None)
    found = client.get("/sitemap-chapters.xml").context["urlset"]
    assert [url["location"].partition("/books/")[2] for url in found] == [
        *("a/read/1/", "b/read/1/", "b/read/2/")
    ]


def test_a_whole_imported_book_offers_a_subscription_only_as_a_serial(make_manuscript, page):
    make_manuscript("a")
    assert page("/books/a/").css(".subscribe")
    Manuscript.objects.update(matches_file=True)
    assert not page("/books/a/").css(".subscribe")
    Manuscript.objects.update(is_serial=True)
    assert page("/books/a/").css(".subscribe")
