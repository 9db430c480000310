from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from analytics.ranking import queries as ranking_queries
from shop.catalogue.models import Book
from shop.chapters.models import Chapter, Manuscript
from shop.orders.models import OrderLine

MARKUP = '"><script>alert(1)</script>'


def illustrate(number):
    file = ContentFile(b"<svg xmlns='http://www.w3.org/2000/svg'/>", "map.svg")
    chapter = Chapter.objects.get(number=number)
    chapter.illustrations.create(name="map.svg", file=file, content_type="image/svg+xml")


@pytest.mark.main_flow
def test_a_sample_ends_with_a_way_to_buy_and_buying_opens_the_rest(
    make_manuscript, client, ann, buy_ebook
):
    book = make_manuscript("a").book
    client.force_login(ann)
    sample = client.get("/books/a/read/", follow=True).text
    assert "Text of chapter 1" in sample and "Buy the e-book for $4.00" in sample
    locked = client.get("/books/a/read/2/")
    assert locked.status_code == 403 and "Text of chapter" not in locked.text
    assert 'action="/cart/add/a/"' in locked.text
    assert client.get("/books/a/read/contents/").text.count('href="#lock"') == 2

    buy_ebook(ann, book)
    assert "Text of chapter 2" in client.get("/books/a/read/2/").text
    assert "The end" in client.get("/books/a/read/3/").text
    assert 'href="#lock"' not in client.get("/books/a/read/contents/").text
    assert client.get("/books/a/read/").url == "/books/a/read/3/#place"


def test_a_paid_chapter_and_its_pictures_are_for_its_buyer_until_a_refund(
    make_manuscript, ann, bob, reader, api, buy_ebook
):
    book, stranger = make_manuscript("a").book, Client()
    illustrate(2)
    stranger.force_login(bob)

    def answers(client, member):
        pages = [client.get(f"/books/a/read/2/{rest}") for rest in ("", "images/map.svg")]
        return [each.status_code for each in (*pages, api(member)("GET", "/books/a/chapters/2"))]

    buy_ebook(ann, book)
    assert answers(reader, ann) == [200, 200, 200]
    assert answers(Client(), None) == answers(stranger, bob) == [403, 404, 403]
    assert reader.get("/api/v1/books/a/chapters/2").status_code == 403
    OrderLine.objects.update(refunded_quantity=1)
    assert answers(reader, ann) == [403, 404, 403]


def test_a_picture_is_inert_and_kept_by_no_shared_cache(make_manuscript, client):
    make_manuscript("a")
    illustrate(1)
    address = "/books/a/read/1/images/map.svg"
    picture = client.get(address)
    assert picture.getvalue().startswith(b"<svg") and picture["Content-Type"] == "image/svg+xml"
    assert "sandbox" in picture["Content-Security-Policy"]
    assert {"private", "no-cache"} == set(picture["Cache-Control"].split(", "))
    again = {"If-None-Match": picture["ETag"]}
    assert client.get(address, headers=again).status_code == 304
    Manuscript.objects.update(free_chapters=0)
    assert client.get(address, headers=again).status_code == 404


@pytest.mark.parametrize(
    ("delay", "notice"), [(None, "previewing a draft"), (1, "previewing a scheduled chapter")]
)
def test_an_unpublished_chapter_is_only_for_an_editor_who_is_told_so(
    make_manuscript, client, staff_client, api, delay, notice
):
    make_manuscript("a", free=None)
    illustrate(2)
    Chapter.objects.filter(number=2).update(publish_at=delay and timezone.now() + timedelta(delay))
    for path in ("/books/a/read/2/", "/books/a/read/2/images/map.svg"):
        assert client.get(path).status_code == 404
    assert api()("GET", "/books/a/chapters/2").status_code == 404
    for path in ("1/", "3/", "contents/"):
        assert "Chapter 2" not in client.get(f"/books/a/read/{path}").text
    assert 'rel="next" href="../3/"' in client.get("/books/a/read/1/").text
    assert notice in staff_client.get("/books/a/read/2/").text


def test_an_editor_is_told_that_a_chapter_is_paid(make_manuscript, staff_client):
    make_manuscript("a")
    assert "previewing" not in staff_client.get("/books/a/read/1/").text
    assert "previewing a paid chapter" in staff_client.get("/books/a/read/2/").text


def test_a_withdrawn_book_stays_open_to_its_buyer_alone(
    make_manuscript, ann, reader, client, buy_ebook
):
    buy_ebook(ann, make_manuscript("a").book)
    Book.objects.update(is_listed=False)
    assert "Text of chapter 3" in reader.get("/books/a/read/3/").text
    assert "Continue reading" in reader.get("/").text
    assert client.get("/books/a/read/1/").status_code == 404


def test_the_offer_says_why_there_is_nothing_to_buy(make_manuscript, make_order, ann, reader):
    make_manuscript("a", ebook_price=None)
    assert "not for sale" in reader.get("/books/a/read/1/").text
    order = make_order({}, ebooks=[make_manuscript("b").book], member=ann)
    page = reader.get("/books/b/read/2/").text
    assert f"See order {order.number}" in page and "Buy the e-book" not in page


def test_a_serial_so_far_ends_with_a_way_to_subscribe(make_manuscript, reader):
    make_manuscript("a", chapters=1)
    Manuscript.objects.update(is_serial=True)
    page = reader.get("/books/a/read/1/").text
    assert "You are up to date" in page and ">Subscribe<" in page


def test_a_book_with_nothing_out_says_so(make_manuscript, make_book, client):
    make_manuscript("a")
    make_book("print")
    Chapter.objects.update(publish_at=None)
    assert "No chapter has been published" in client.get("/books/a/read/", follow=True).text
    for path in ("print/read/", "a/read/9/", f"a/read/{10**30}/"):
        assert client.get(f"/books/{path}").status_code == 404


@pytest.mark.parametrize(
    ("language", "tag"), [("eng", "en"), ("pt_BR", "pt-BR"), ("ja", "ja"), ("Old Norse", "")]
)
def test_the_text_has_its_books_language_and_direction(make_manuscript, client, language, tag):
    make_manuscript("a", language=language)
    Manuscript.objects.update(is_right_to_left=True)
    assert f'lang="{tag}" dir="rtl"' in client.get("/books/a/read/1/").text


def test_time_left_in_japanese_goes_by_characters(make_manuscript, client, rewrite):
    make_manuscript("a", language="ja")
    rewrite(1, "本" * 4500)
    assert "About 10 min" in client.get("/books/a/read/1/").text


def test_the_look_is_chosen_without_javascript_and_comes_with_the_page(make_manuscript, client):
    make_manuscript("a")
    chosen = {"theme": "sepia", "size": "5", "next": "/books/a/read/1/"}
    page = client.post("/reader/look/", chosen, follow=True).text
    assert 'data-theme="sepia" data-size="5"' in page
    client.cookies["reader"] = "neon.99"
    assert 'data-theme="auto" data-size="3"' in client.get("/books/a/read/1/").text


def test_titles_stay_text(make_manuscript, reader):
    make_manuscript("a", title=MARKUP, authors=MARKUP)
    Chapter.objects.update(title=MARKUP)
    for path in ("/", "/books/a/read/1/", "/books/a/read/2/", "/books/a/read/contents/", "/"):
        page = reader.get(path).text
        assert "&lt;script&gt;alert" in page and "<script>alert" not in page


def test_reading_counts_once_as_a_view_of_the_book(make_manuscript, client, api):
    book = make_manuscript("a", free=2).book
    client.get("/books/a/read/3/")
    assert ranking_queries.place_today(book) is None
    for path in ("read/1/", "read/2/", ""):
        client.get(f"/books/a/{path}")
        assert [item["views"] for item in api()("GET", "/ranking").json()["items"]] == [1]


def test_with_redis_down_free_chapters_are_served(make_manuscript, reader, stop_redis):
    make_manuscript("a")
    illustrate(1)
    stop_redis()
    assert "Text of chapter 1" in reader.get("/books/a/read/", follow=True).text
    for path in ("contents/", "1/images/map.svg"):
        assert reader.get(f"/books/a/read/{path}").status_code == 200


def test_a_chapter_keeps_to_its_budget(make_manuscript, ann, reader, buy_ebook):
    buy_ebook(ann, make_manuscript("a", chapters=12).book)
    reader.get("/books/a/read/5/")
    for path, budget in (("5/", 6), ("contents/", 5)):
        with CaptureQueriesContext(connection) as queries:
            reader.get(f"/books/a/read/{path}")
        assert 0 < len(queries) <= budget
