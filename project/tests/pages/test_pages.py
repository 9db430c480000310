"""What holds for every page and route."""

from contextlib import suppress
from decimal import Decimal

import pytest
from django.contrib import admin
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import NoReverseMatch, reverse
from redis.connection import AbstractConnection

from accounts import tokens
from accounts.models import Member
from analytics.counters.services import count_view, save_recent_views
from messenger.conversations.services import send_message
from shop.cart.cart import Cart
from shop.orders.addresses import Address
from shop.tests.editions import printed
from social.graph.services import block_member, follow_member
from social.reviews.services import like_review, write_review
from social.shelves.services import change_entry

MARKUP = '"><script>alert(1)</script>'
PUBLIC = [
    "/",
    "/books/?tags=sea,-war&q=script",
    "/books/a/",
    "/ranking/",
    "/people/",
    "/people/bob/",
    "/people/bob/shelves/",
    "/books/a/reviews/",
]
BUYING = ["/cart/", "/checkout/"]
PRIVATE = ["/orders/", "/messages/", "/messages/to/bob/", "/account/", "/feed/", "/books/a/shelve/"]


@pytest.fixture
def site(make_book, ann, bob, make_member, make_order, shipping_shop):
    """A little of everything, with markup wherever a person can type."""
    Member.objects.update(name=MARKUP, bio=MARKUP)
    for sku in "abcdefgh":
        book = make_book(
            sku, title=MARKUP, authors=MARKUP, tags=f"sea;{MARKUP}", description=MARKUP
        )
        count_view(book, "someone")
        other = make_member(f"other-{sku}", name=MARKUP)
        follow_member(bob, other)
        send_message(sender=other, recipient=ann, text=MARKUP, key="k")
        Cart.of_member(ann).add(printed(book))
        for reader in (ann, bob, other):
            change_entry(reader, book, rating=Decimal(3), shelves=[MARKUP])
            review = write_review(reader, book, f"{MARKUP} ||{MARKUP}||")
        like_review(bob, review)
    save_recent_views()
    follow_member(ann, bob)
    block_member(bob, other)
    tokens.issue_token(ann)
    send_message(sender=bob, recipient=ann, text=MARKUP, key="k")
    address = Address(MARKUP, MARKUP, MARKUP, "", "IE")
    chosen = {"delivery": "shipping", "payment": "bank-transfer", "address": address}
    make_order({book: 1}, member=bob, name=MARKUP, note=MARKUP, **chosen)


def test_peoples_text_stays_text(site, ann, bob, client, staff_client):
    client.force_login(ann)
    searches = [f"/books/?q={MARKUP}", f"/books/?tags={MARKUP}", f"/people/?name={MARKUP}"]
    responses = [client.get(page, follow=True) for page in [*PUBLIC, *PRIVATE, *BUYING, *searches]]
    responses += [client.post("/cart/add/a/", follow=True), staff_client.get("/analytics/")]
    client.force_login(bob)
    responses += [client.get("/orders/"), client.get(bob.orders.get().get_absolute_url())]
    for response in responses:
        assert response.status_code == 200
        assert "<script>alert" not in response.text, response.request


def test_an_empty_site_has_no_broken_page(ann, client):
    client.force_login(ann)
    for page in ("/", "/books/", "/ranking/", "/people/", "/cart/", "/orders/", "/messages/"):
        assert client.get(page).status_code == 200


def test_private_pages_send_a_guest_to_sign_in(site, client):
    for page in [*PRIVATE, "/admin/", "/analytics/"]:
        assert client.get(page, follow=True).resolver_match.url_name == "account_login"


def test_every_admin_page_opens(site, staff_client):
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        pages = [reverse(f"{name}_changelist") + query for query in ("", "?q=a", "?q=1")]
        pages += [reverse(f"{name}_change", args=[row.pk]) for row in model.objects.all()[:1]]
        for page in pages:
            assert staff_client.get(page).status_code == 200, page
        with suppress(NoReverseMatch):  # Some rows are made only by another's page.
            assert staff_client.get(reverse(f"{name}_add")).status_code in (200, 403)


def test_deleting_a_member_keeps_their_orders_and_what_others_were_sent(
    site, ann, bob, staff_client, api, drift, client
):
    order = bob.orders.get()
    api(ann)("GET", "/following")
    staff_client.post(f"/admin/accounts/member/{bob.pk}/delete/", {"post": "yes"})
    order.refresh_from_db()
    assert (order.member, drift()) == (None, [])
    last = api(ann)("GET", "/inbox").json()["items"][-1]
    assert (last["sender"], last["text"]) == (None, MARKUP)
    client.force_login(ann)
    assert "A former member" in client.get(f"/messages/{last['conversation']}/").text


@pytest.mark.parametrize(
    ("page", "queries", "round_trips"),
    [
        ("/", 22, 11),
        ("/books/?tags=sea", 2, 6),
        ("/books/a/", 6, 6),
        ("/books/a/reviews/", 8, 4),
        ("/people/bob/shelves/", 13, 4),
        ("/feed/", 8, 4),
        ("/cart/", 3, 4),
        ("/people/bob/", 14, 6),
        ("/messages/", 8, 4),
    ],
)
def test_a_page_keeps_to_its_budget(site, ann, client, monkeypatch, page, queries, round_trips):
    client.force_login(ann)
    client.get(page)
    sent, send_command = [], AbstractConnection.send_packed_command
    monkeypatch.setattr(
        AbstractConnection,
        "send_packed_command",
        lambda *args, **options: (sent.append(1), send_command(*args, **options)),
    )
    with CaptureQueriesContext(connection) as captured:
        client.get(page)
    assert 0 < len(captured) <= queries and 0 < len(sent) <= round_trips, (len(captured), len(sent))


@pytest.mark.parametrize(
    ("page", "queries"), [("/books/?tags=sea", 0), ("/books/a/", 0), ("/cart/", 1)]
)
def test_a_guests_page_keeps_to_its_budget(site, client, django_assert_num_queries, page, queries):
    client.post("/cart/add/a/")
    client.get(page)
    with django_assert_num_queries(queries):
        client.get(page)


def test_adding_to_the_cart_keeps_to_its_budget(site, ann, client, django_assert_num_queries):
    client.force_login(ann)
    client.post("/cart/add/a/")
    with django_assert_num_queries(2):
        client.post("/cart/add/b/")


def test_with_redis_down_public_pages_work_and_nobody_is_signed_out(site, ann, api, stop_redis):
    client, call = Client(), api(ann)
    client.force_login(ann)
    start_redis = stop_redis()
    for page in PUBLIC:
        assert Client().get(page).status_code == client.get(page).status_code == 200, page
    assert client.get("/nowhere/").status_code == 404
    for path in ("/books?tags=sea", "/ranking", "/inbox", "/following", "/recommendations/people"):
        assert call("GET", path).json()["items"], path
    refused = [client.get(page) for page in [*PRIVATE, *BUYING, "/healthz"]]
    for response in [*refused, call("GET", "/cart"), Client().post("/cart/add/a/")]:
        assert (response.status_code, response["Retry-After"]) == (503, "5"), response.request
    start_redis()
    assert len(client.get("/cart/").context["lines"]) == 8


def test_with_the_database_down_every_answer_is_a_503(site, ann, api, client, stop_database):
    call = api(ann)
    client.force_login(ann)
    call("GET", "/books")
    stop_database()
    responses = [client.get(page) for page in [*PUBLIC, *PRIVATE, "/nowhere/"]]
    responses += [api()("GET", "/books"), call("GET", "/orders")]
    assert {response.status_code for response in responses} == {503}


def test_every_api_error_is_json_with_a_detail(site, api, ann, client):
    call = api(ann)
    token = {"Authorization": f"Bearer {tokens.issue_token(ann)}"}
    responses = {
        400: client.post("/api/v1/messages", "{", "application/json", headers=token),
        401: api()("GET", "/cart"),
        404: call("GET", "/nowhere"),
        405: call("PATCH", "/cart"),
        422: call("GET", "/books?limit=0"),
    }
    for status, response in responses.items():
        assert (response.status_code, bool(response.json()["detail"])) == (status, True)


def test_the_api_reference_needs_no_other_host(db, client):
    assert "/api/v1/inbox" in client.get("/api/v1/openapi.json").json()["paths"]
    assert "https://" not in client.get("/api/v1/docs").text
