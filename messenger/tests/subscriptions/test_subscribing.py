from functools import partial

import pytest
from django.contrib.auth.models import AnonymousUser
from django.template.loader import render_to_string

from messenger.subscriptions.models import Subscription
from messenger.subscriptions.services import subscribe
from shop.catalogue.edits import Edit
from shop.catalogue.services import save_books

LIST = "/account/subscriptions/"
TIDES = f"{LIST}books/tides/"


@pytest.fixture
def page(client, ann):
    client.force_login(ann)
    return client


def unlist(book):
    save_books([Edit(book.sku, {"is_listed": False})])


@pytest.mark.main_flow
def test_member_subscribes_chooses_email_and_leaves(page, serial, ann):
    assert page.post(TIDES, {"next": "/books/tides/"}).url == "/books/tides/"
    assert not ann.subscriptions.get().by_email
    listed = page.post(TIDES, {"email": "on"}, follow=True).text
    assert "Inbox and email" in listed
    assert "Confirm your address" in listed
    assert "No subscriptions yet" in page.post(TIDES, {"leave": "on"}, follow=True).text


def test_htmx_gets_the_box_alone(page, serial, ann, confirm):
    box = page.post(TIDES, {"email": "on"}, headers={"HX-Request": "true"}).text
    assert "You are subscribed" in box
    assert "Confirm your address" in box
    assert "<html" not in box
    confirm(ann)
    assert "Confirm" not in page.post(TIDES, {"email": "on"}, headers={"HX-Request": "true"}).text


def test_neither_a_guest_nor_a_link_subscribes(client, serial, ann):
    assert client.post(TIDES).url.startswith("/accounts/login/")
    by_htmx = client.post(TIDES, headers={"HX-Request": "true"})
    assert by_htmx["HX-Redirect"].startswith("/accounts/login/")
    client.force_login(ann)
    assert client.get(TIDES).url == "/books/tides/"
    assert not Subscription.objects.exists()


def test_box_costs_a_guest_no_query_and_a_member_one(serial, ann, rf, django_assert_num_queries):
    for user, queries, offer in [(AnonymousUser(), 0, "?next=/here/"), (ann, 1, TIDES)]:
        request = rf.get("/here/")
        request.user = user
        with django_assert_num_queries(queries):
            box = render_to_string(
                "messenger/subscriptions/_subscribe_to_book.html", {"book": serial}, request
            )
        assert offer in box
        assert 'href="/books/tides/feed/"' in box


def test_page_of_an_author_with_chapters_offers_a_subscription(page, author, make_book, ann):
    address = f"{LIST}authors/{author.pk}/"
    assert address in page.get(author.get_absolute_url()).text
    page.post(address)
    assert ann.subscriptions.get().author == author
    assert "You are subscribed" in page.get(author.get_absolute_url()).text
    in_print = make_book("print", authors="Only Paper").authors.get()
    assert "Get new chapters" not in page.get(in_print.get_absolute_url()).text


def test_unlisted_book_is_for_buyers_to_join_and_subscribers_to_leave(
    serial, author, ann, bob, make_member, buy_ebook, api, page
):
    subscribe(ann, serial)
    subscribe(ann, author)
    buy_ebook(bob, serial)
    unlist(serial)
    assert page.get(LIST).text.count("Not in the shop at present") == 2
    for path in ("/subscriptions/books/tides", f"/subscriptions/authors/{author.pk}"):
        assert api(make_member(f"stranger-{path.split('/')[2]}"))("PUT", path).status_code == 404
        assert api(ann)("DELETE", path).status_code == 204
    assert api(bob)("PUT", "/subscriptions/books/tides").status_code == 200
    assert Subscription.objects.get().member == bob


def test_list_costs_the_same_however_long(
    page, ann, make_manuscript, django_assert_max_num_queries
):
    for n in range(8):
        book = make_manuscript(f"b{n}", chapters=1, authors=f"Writer {n}").book
        subscribe(ann, book)
        subscribe(ann, book.authors.get())
    page.get(LIST)
    with django_assert_max_num_queries(7):
        assert page.get(LIST).text.count("Latest chapter") == 8


def test_api_subscribes_lists_and_leaves(api, serial, author, ann, bob):
    call = api(ann)
    assert call("PUT", "/subscriptions/books/tides", {"by_email": True}).json()["by_email"]
    assert call("PUT", "/subscriptions/books/tides").json()["by_email"]
    call("PUT", f"/subscriptions/authors/{author.pk}")
    items = call("GET", "/subscriptions").json()["items"]
    assert [(i["kind"], i["sku"], i["author_id"], i["name"], i["by_email"]) for i in items] == [
        ("author", None, author.pk, "Ida Marsh", False),
        ("book", "tides", None, "Tides", True),
    ]
    assert api(bob)("GET", "/subscriptions").json() == {"items": []}
    for _ in range(2):
        assert call("DELETE", "/subscriptions/books/tides").status_code == 204
    assert ann.subscriptions.get().author == author


def test_api_refuses_what_it_cannot_do(api, serial, ann):
    assert api()("PUT", "/subscriptions/books/tides").status_code == 401
    assert api(ann)("PUT", "/subscriptions/books/none").status_code == 404
    assert api(ann)("PUT", f"/subscriptions/authors/{10**30}").status_code in (404, 422)
    assert api(ann)("PUT", "/subscriptions/books/tides", {"by_email": "maybe"}).status_code == 422
    assert not Subscription.objects.exists()


def test_double_click_makes_one_subscription(serial, ann, race):
    assert len({own.pk for own in race([partial(subscribe, ann, serial)] * 4)}) == 1
