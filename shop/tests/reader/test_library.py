import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from shop.catalogue.models import Book
from shop.orders import refunds
from shop.tests.chapters.helpers import write
from shop.tests.editions import change_books
from shop.tests.reader.helpers import texts


@pytest.fixture
def shelf(api, ann):
    return lambda query="": api(ann)("GET", f"/library{query}").json()["items"]


@pytest.mark.main_flow
def test_it_holds_what_is_bought_or_begun_with_the_latest_first(
    make_manuscript, buy_ebook, make_order, read, ann, bob, shelf, client, page
):
    begun, bought, sampled, unpaid, others = (make_manuscript(sku).book for sku in "abcde")
    buy_ebook(ann, begun), buy_ebook(ann, bought), buy_ebook(bob, others)
    make_order({}, ebooks=[unpaid], member=ann)
    read(ann, sampled, 1), read(ann, begun, 3), read(bob, others, 1)
    items = shelf()
    assert [(i["sku"], i["bought"]) for i in items] == [("a", True), ("c", False), ("b", True)]
    assert (items[0]["percent"] >= 66, items[2]["percent"]) == (True, None)
    assert [len(item["downloads"]) for item in items] == [1, 0, 1]
    assert [item["sku"] for item in shelf("?limit=1&offset=1")] == ["c"]
    client.force_login(ann)
    assert texts(page("/library/"), ".library .actions") == [
        "Continue: Book a Download EPUB: Book a",
        "Continue: Book c Add the e-book: Book c",
        "Read: Book b Download EPUB: Book b",
    ]


def test_a_withdrawn_book_stays_for_its_buyer_alone(
    make_manuscript, buy_ebook, read, ann, shelf, api
):
    bought, sampled = make_manuscript("a").book, make_manuscript("b").book
    order = buy_ebook(ann, bought)
    read(ann, bought, 2), read(ann, sampled, 1)
    change_books(is_listed=False, ebook_price=None)
    (item,) = shelf()
    address = item["downloads"][0]["url"].partition("/api/v1")[2]
    assert (item["sku"], api(ann)("GET", address).status_code) == ("a", 200)
    refunds.issue_refund(order, key="k")
    assert shelf() == []


def test_a_book_with_nothing_out_offers_nothing_yet(make_book, buy_ebook, ann, client, page):
    book = make_book("a", ebook_price=4, title="<script>")
    write(book, days=1)
    buy_ebook(ann, Book.objects.get())
    client.force_login(ann)
    shown = page("/library/")
    assert texts(shown, ".row-title") == ["<script>"]
    assert ("No chapter is out yet" in shown.html, texts(shown, ".library .button")) == (True, [])


def test_it_is_private_and_says_when_it_is_empty(ann, client, page, api):
    assert client.get("/library/").url.startswith("/accounts/login/")
    assert api()("GET", "/library").status_code == 401
    client.force_login(ann)
    assert texts(page("/library/"), ".empty h2") == ["Your library is empty"]
    assert texts(page("/"), ".menu [href='/library/']") == ["Your library"]


def test_more_books_cost_no_more_queries(make_manuscript, buy_ebook, read, ann, client):
    client.force_login(ann)

    def queries_with(skus):
        for sku in skus:
            book = make_manuscript(sku).book
            buy_ebook(ann, book), read(ann, book, 2)
        client.get("/library/")
        with CaptureQueriesContext(connection) as captured:
            client.get("/library/")
        return len(captured)

    assert queries_with("a") == queries_with("bcd") <= 10
