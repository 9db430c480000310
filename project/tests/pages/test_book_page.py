"""The busiest pages bring much along in few queries. None of it may be stale or misplaced."""

from decimal import Decimal

import pytest

from messenger.conversations import unread
from messenger.conversations.queries import participant_for
from messenger.conversations.services import send_message, set_muted
from messenger.notices.services import send_notice
from shop.cart.cart import Cart, Line
from shop.cart.queries import saved_lines
from shop.cart.services import save_for_later
from shop.catalogue.detail import detail_of, related_books
from shop.catalogue.models import Book
from shop.tests.editions import change_books, ebook, printed

pytestmark = pytest.mark.main_flow


def skus(books):
    return [book.sku for book in books]


def test_a_change_shows_on_the_next_request(make_book, ann, client):
    Cart.of_member(ann).add(printed(make_book("a", tags="sea")))
    client.force_login(ann)
    pages = ["/books/a/", "/books/?tags=sea", "/cart/"]
    assert all("$10.00" in client.get(page).text for page in pages)
    change_books(price=Decimal(12), stock=0)
    for page in pages:
        text = client.get(page).text
        assert "$12.00" in text and "$10.00" not in text and "sold out" in text.lower(), page
    Book.objects.update(is_listed=False)
    assert client.get("/books/a/").status_code == client.post("/cart/add/a/").status_code == 404
    ann.is_active = False
    ann.save()
    assert "Sign out" not in client.get("/cart/").text


def test_no_book_is_on_two_shelves_and_none_is_unlisted(make_book):
    series = [make_book(f"s{n}", series="Oz", series_position=n) for n in range(10)]
    make_book("hidden", is_listed=False)
    theirs = [make_book(f"a{n}") for n in range(4)]
    others = [make_book(f"o{n}", authors="Other", is_listed=n != 1) for n in range(4)]
    proposed = [book.pk for book in (others[3], series[3], series[4], theirs[0], *others[:3])]
    shelves = related_books(series[4], detail_of(series[4]), proposed)
    assert skus(shelves.same_series) == ["s2", "s3", "s5", "s6", "s7", "s8"]
    assert skus(shelves.same_author) == ["s0", "s1", "s9", "a0", "a1", "a2"]
    assert skus(shelves.recommended) == ["o3", "o0", "o2"]


def test_a_book_with_no_author_series_or_tag_has_a_page(make_book, client):
    make_book("a", authors="")
    detail = client.get("/books/a/").context["detail"]
    assert detail.contributors == detail.tags == detail.same_author == []


def test_a_book_may_be_in_the_cart_and_saved_in_each_format(
    make_manuscript, make_book, ann, client
):
    both, later = make_manuscript("a").book, make_book("b")
    for line in (Line(printed(both), 2), Line(printed(later), 3), Line(ebook(both), 1)):
        save_for_later(ann, [line])
    Cart.of_member(ann).add(printed(both))
    client.force_login(ann)
    context = client.get("/cart/").context
    assert context["lines"] == [Line(printed(both), 1)]
    assert context["saved"] == saved_lines(ann) and len(context["saved"]) == 3


def test_the_badge_is_the_unread_count(ann, bob, make_member, client):
    for key in "123":
        send_message(sender=bob, recipient=ann, text="Hello", key=key)
    send_message(sender=ann, recipient=bob, text="Hello", key="4")
    muted = send_message(
        sender=make_member("cy"), recipient=ann, text="Hello", key="5"
    ).conversation
    set_muted(participant_for(ann, muted.pk), True)
    send_notice(ann, kind="test", key="1", text="Hello", url="/")
    send_message(sender=bob, recipient=ann, text="Hello", key="6")
    client.force_login(ann)
    assert client.get("/books/").context["unread_count"]() == unread.unread_count(ann) > 1
