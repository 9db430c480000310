"""What an unconfirmed member does is theirs alone, until they are confirmed."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from accounts.models import Member
from accounts.services import change_profile, confirm_member
from core.outbox import deliver_events
from project.privacy.services import delete_members
from social.graph import edges, popularity
from social.graph.services import follow_member
from social.imports.models import LibraryImport
from social.imports.queries import rank_wanted_titles
from social.imports.services import start_library_import
from social.recommendations import people, training
from social.recommendations.books import books_for
from social.recommendations.store import current_model
from social.reviews import services as reviews
from social.reviews.queries import visible_review
from social.reviews.services import like_review
from social.shelves.models import Review
from social.shelves.services import mark_book
from social.tests.imports.helpers import goodreads


def browser(member=None):
    client = Client()
    if member:
        client.force_login(member)
    return client


def bring(member, *rows):
    file = SimpleUploadedFile("mine.csv", goodreads(*rows).encode())
    LibraryImport.run(start_library_import(member, file, audience="everyone", with_reviews=True).pk)


@pytest.fixture
def book(make_book):
    return make_book("a", title="Middlemarch")


@pytest.fixture
def signs(stranger, ann, bob, book, make_book, make_member, api, monkeypatch):
    """The stranger does all that they can. Gives a function that says where it shows."""
    monkeypatch.setattr(training, "PAUSE_FACTOR", 0)
    monkeypatch.setattr(popularity, "CACHE_FROM_FOLLOWS", 0)
    change_profile(stranger, {"bio": "Cheap pills", "name": "Pill Shop"})
    cat, idol = make_member("cat"), make_member("idol")
    follow_member(ann, stranger)
    follow_member(stranger, idol)
    follow_member(cat, idol)
    mark_book(stranger, book, rating=Decimal(1), is_liked=True, shelves=["Bargains"])
    reviews.write_review(stranger, book, "Spam words")
    liked = reviews.write_review(bob, make_book("b"), "Fair.")
    like_review(stranger, liked)
    bring(stranger, "Absent")

    def read():
        training.refresh_if_due()
        deliver_events()
        guest, follower = browser().get, browser(ann).get
        return {
            "review": "Spam words" in guest("/books/a/").text,
            "review, to a follower": "Spam words" in follower("/books/a/reviews/").text,
            "rating": "1 rating" in guest("/books/a/").text,
            "api": api()("GET", "/books/a/reviews").json()["ratings"] == 1,
            "shelves": "Bargains" in follower("/people/stranger/shelves/").text,
            "feed": "Middlemarch" in follower("/feed/").text,
            "like": visible_review(bob, liked.pk).like_count == 1,
            "bio": "Cheap pills" in follower("/people/stranger/").text,
            "bio in the api": "Cheap pills" in api()("GET", "/people/stranger").text,
            "search": "Pill Shop" in browser(bob).get("/people/?name=pill").text,
            "followers": "Pill Shop" in guest("/people/idol/?show=followers").text,
            "reason": any("Pill Shop" in one.reason for one in books_for(ann, 5)),
            "model": bool(current_model().likings.count.sum()),
            "suggested": "stranger" in [s.member.username for s in people.people_for(cat, 9)],
            "walked through": any("Pill Shop" in s.reason for s in people.people_for(ann, 9)),
            "most followed": stranger.pk in popularity.most_followed(),
            "active": stranger.pk in popularity.activity()["member"],
            "wanted": rank_wanted_titles().exists(),
        }

    return read


@pytest.mark.main_flow
def test_nothing_is_public_or_counted_until_they_are_confirmed(signs, stranger, bob):
    assert [name for name, shows in signs().items() if shows] == []
    assert not bob.notices.exists()
    confirm_member(stranger)
    assert [name for name, shows in signs().items() if not shows] == []
    assert bob.notices.get().kind == "review-like"


@pytest.mark.parametrize("end", ["deactivated", "deleted"])
def test_nothing_counts_once_they_are_gone(signs, stranger, end):
    confirm_member(stranger)
    assert all(signs().values())
    if end == "deleted":
        delete_members([stranger.pk])
    else:
        stranger.is_active = False
        stranger.save(update_fields=["is_active"])
    assert [name for name, shows in signs().items() if shows] == []


def test_they_see_their_own_and_are_told_why_nobody_else_does(signs, stranger, api):
    get = browser(stranger).get
    assert "Spam words" in get("/books/a/").text
    assert "Cheap pills" in get("/people/stranger/").text
    assert "Cheap pills" in api(stranger)("GET", "/people/stranger").text
    pages = ["/books/a/", "/books/a/shelve/", "/books/a/reviews/", "/shelves/import/"]
    pages += ["/people/stranger/", "/people/stranger/shelves/"]
    told = '<a href="/account/">Confirm it in Settings</a>'
    assert [page for page in pages if told not in get(page).text] == []
    assert "Everyone sees" not in get("/books/a/").text
    confirm_member(stranger)
    assert [page for page in pages if told in get(page).text] == []


def test_their_follows_neither_rank_a_member_nor_crowd_out_others(
    ann, bob, make_member, monkeypatch
):
    monkeypatch.setattr(edges, "STRONGEST_EDGES", 2)
    follow_member(bob, ann)
    for number in range(3):
        for followed in (ann, bob):
            follow_member(
                Member.objects.get_or_create(username=f"s{number}", is_confirmed=False)[0], followed
            )
    assert popularity.most_followed() == [ann.pk]
    assert [one.member for one in people.people_for(ann, 9)] == [bob]
    assert "@s0" in browser(ann).get("/people/ann/?show=followers").text  # To be removable.


@pytest.mark.parametrize("is_confirmed", [False, True])
def test_new_reviews_are_limited_by_the_day(make_member, make_book, api, monkeypatch, is_confirmed):
    monkeypatch.setattr(reviews, "REVIEWS_A_DAY", 2)
    monkeypatch.setattr(reviews, "UNCONFIRMED_REVIEWS_A_DAY", 1)
    writer, limit = make_member("writer", is_confirmed=is_confirmed), 1 + is_confirmed
    for sku in "abcd":
        make_book(sku)
    answers = [api(writer)("PUT", f"/books/{sku}/review", {"text": "Words"}) for sku in "abc"]
    assert [answer.status_code for answer in answers] == [200] * limit + [429] * (3 - limit)
    assert int(answers[-1]["Retry-After"]) > 80_000
    page = browser(writer).post("/books/c/shelve/", {"text": "Typed", "audience": "everyone"})
    assert "Try again in" in page.text and "Typed" in page.text
    assert api(writer)("PUT", "/books/a/review", {"text": "Rewritten"}).status_code == 200
    bring(writer, {"Title": "Book d", "My Review": "Imported"})
    assert Review.objects.count() == limit + 1
    Review.objects.update(written_at=timezone.now() - timedelta(hours=25))
    assert api(writer)("PUT", "/books/c/review", {"text": "Words"}).status_code == 200


def test_reviews_written_at_once_keep_to_the_limit(stranger, make_book, race):
    books = [make_book(f"b{n}") for n in range(12)]
    race([lambda book=book: reviews.write_review(stranger, book, "Words") for book in books])
    assert Review.objects.count() == 10
