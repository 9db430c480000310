"""The audience belongs to the shelf, and an older form never widens one."""

from decimal import Decimal

import pytest

from core.tests.browser_forms import open_form
from social.graph.services import follow_member
from social.recommendations import training
from social.recommendations.books import books_for
from social.reviews.services import write_review
from social.shelves import services
from social.shelves.models import Entry, Review

FORM = "/books/a/shelve/"


def audiences(member):
    return dict(member.entries.values_list("book__sku", "audience"))


@pytest.fixture
def own(bob, browser_of):
    return browser_of(bob)


@pytest.fixture
def secret(bob, own):
    """An empty shelf, set to Only me on its page."""
    shelf = services.create_shelf(bob, "Secret")
    page = f"/people/bob/shelves/?shelf={shelf.pk}"
    assert f"/shelves/{shelf.pk}/audience/" in own.get(page).text
    own.post(f"/shelves/{shelf.pk}/audience/", {"audience": "only-me"})
    return shelf


@pytest.mark.main_flow
@pytest.mark.parametrize("way", ["tick", "name", "api"])
def test_a_later_book_on_a_private_shelf_shows_nowhere(
    ann, bob, book, secret, own, browser_of, api, way
):
    follow_member(ann, bob)
    if way == "api":
        api(bob)("PUT", "/books/a/review", {"text": "My words"})
        sent = {"rating": 5, "shelves": ["SECRET"], "audience": "everyone"}
        assert api(bob)("PATCH", "/books/a/entry", sent).json()["audience"] == "only-me"
    else:
        shelf = {"shelves": "Secret"} if way == "tick" else {"new_shelf": "secret"}
        sent = open_form(own, FORM) | {"text": "My words", "rating": "5.00"} | shelf
        assert "Who sees it: Only me" in own.post(FORM, sent, follow=True).text
    for viewer in (None, ann):
        get, call = browser_of(viewer).get, api(viewer)
        theirs = [get(path) for path in ("/people/bob/", "/people/bob/shelves/", "/feed/")]
        theirs += [call("GET", p) for p in ("/people/bob/shelves", "/people/bob/books", "/feed")]
        for page in theirs:
            assert "Secret" not in page.text and "Middlemarch" not in page.text
        assert not any(word in get("/books/a/").text for word in ("My words", "1 rating"))
        assert call("GET", "/books/a/reviews").json()["ratings"] == 0
        assert get(Review.objects.get().get_absolute_url()).status_code == 404
    assert not any("Bob" in suggested.reason for suggested in books_for(ann, 5))
    assert not training.read_likes(training.read_catalogue()).nnz


@pytest.mark.parametrize(
    ("shelf", "click"),
    [
        ("all", {"rating": "3"}),
        ("want-to-read", {"status": "want-to-read"}),
        ("read", {"status": "read"}),
        ("liked", {"is_liked": "on"}),
    ],
)
def test_a_standard_shelf_covers_its_later_books(bob, book, own, shelf, click):
    own.post(f"/shelves/{shelf}/audience/", {"audience": "only-me"})
    assert "Everyone sees what you mark here." not in own.get("/books/a/").text
    assert "Only you see this" in own.post("/books/a/mark/", click, follow=True).text
    assert audiences(bob) == {"a": "only-me"}


@pytest.mark.parametrize("shelf", ["all", "reviewed"])
def test_a_first_review_takes_its_shelfs_audience(bob, book, api, shelf):
    api(bob)("PUT", f"/shelves/{shelf}/audience", {"audience": "followers"})
    api(bob)("PUT", "/books/a/review", {"text": "My words"})
    assert audiences(bob) == {"a": "followers"}


def test_a_book_is_no_wider_than_its_shelf_and_the_page_says_why(bob, book, secret, own):
    services.mark_book(bob, book, shelves=["Secret"])
    sent = open_form(own, FORM) | {"audience": "everyone"}
    assert "because it is on “Secret”" in own.post(FORM, sent, follow=True).text
    page = own.post("/books/a/mark/", {"audience": "everyone"}, follow=True)
    assert "because it is on “Secret”" in page.text
    page = own.post("/shelves/all/audience/", {"audience": "everyone"}, follow=True)
    assert "1 book here stays more private" in page.text
    assert audiences(bob) == {"a": "only-me"}


def test_one_book_of_a_private_library_can_be_shared(bob, book, own):
    services.set_shelf_audience(bob, "all", "only-me")
    sent = open_form(own, FORM)
    assert sent["audience"] == ["only-me"]
    own.post(FORM, sent | {"text": "For all", "audience": "everyone"})
    assert audiences(bob) == {"a": "everyone"}


def test_leaving_or_deleting_a_private_shelf_publishes_nothing(bob, book, make_book, secret):
    for each in (book, make_book("b")):
        services.mark_book(bob, each, status="read", shelves=["Secret"])
    services.mark_book(bob, book, shelves=[])
    services.delete_shelf(secret)
    assert audiences(bob) == {"a": "only-me", "b": "only-me"}


def test_opening_a_shelf_leaves_a_book_that_is_private_by_itself(bob, book, make_book, secret, own):
    services.mark_book(bob, book, shelves=["Secret"], audience="only-me")
    services.mark_book(bob, make_book("b"), shelves=["Secret"])
    url = f"/shelves/{secret.pk}/audience/"
    own.post(url, {"audience": "everyone"})
    assert audiences(bob) == {"a": "only-me", "b": "everyone"}
    own.post(url, {"audience": "followers", "every_book": "on"})
    assert audiences(bob) == {"a": "followers", "b": "followers"}


def test_a_whole_library_is_opened_in_one_step_when_asked(bob, book, secret, own):
    services.set_shelf_audience(bob, "read", "only-me")
    services.mark_book(bob, book, status="read", shelves=["Secret"], audience="only-me")
    page = own.get("/people/bob/shelves/").text
    assert 'name="every_book"' in page and 'name="every_shelf"' in page
    sent = {"audience": "everyone", "every_book": "on", "every_shelf": "on"}
    own.post("/shelves/all/audience/", sent)
    assert audiences(bob) == {"a": "everyone"}


def test_a_shelf_is_made_private_and_making_it_again_does_not_open_it(bob, own, api):
    own.post("/shelves/new/", {"name": "Secret", "audience": "only-me"})
    own.post("/shelves/new/", {"name": "secret", "audience": "everyone"})
    assert api(bob)("POST", "/shelves", {"name": "Secret"}).json()["audience"] == "only-me"
    services.set_shelf_audience(bob, "read", "followers")
    for viewer, told in [(bob, {"everyone", "followers", "only-me"}), (None, {None})]:
        shelves = api(viewer)("GET", "/people/bob/shelves").json()["items"]
        assert {shelf["audience"] for shelf in shelves} == told


def test_a_book_shelved_while_its_shelf_is_hidden_is_hidden(bob, make_book, race):
    key = str(services.create_shelf(bob, "Sea").pk)
    books = [make_book(sku) for sku in "abcd"]
    shelve = [lambda book=book: services.mark_book(bob, book, shelves=["Sea"]) for book in books]
    race([*shelve, lambda: services.set_shelf_audience(bob, key, "only-me")])
    assert audiences(bob) == dict.fromkeys("abcd", "only-me")


@pytest.mark.main_flow
def test_an_older_review_form_leaves_a_book_private(bob, book, review, own):
    older = open_form(own, FORM)
    services.mark_book(bob, book, audience="only-me", rating=Decimal(2))
    write_review(bob, book, "Newer words")
    own.post(FORM, older | {"has_spoilers": "on"})
    kept = Entry.objects.values_list("audience", "rating", "review__text", "review__has_spoilers")
    assert kept.get() == ("only-me", 2, "Newer words", True)


def test_back_does_not_bring_older_choices_into_the_review_form(book, own):
    page = own.get(FORM)
    assert "no-store" in page["Cache-Control"]
    assert '<form method="post" autocomplete="off">' in page.text


def test_a_form_that_said_only_me_does_not_publish_a_book_removed_since(bob, book, own):
    services.mark_book(bob, book, status="read", audience="only-me")
    older = open_form(own, FORM)
    services.remove_entry(bob, book)
    own.post(FORM, older | {"text": "For me"})
    assert audiences(bob) == {"a": "only-me"}


def test_a_tick_outlives_a_mistake_and_the_last_one_can_be_cleared(bob, book, secret, own):
    sent = open_form(own, FORM) | {"shelves": "Secret"}
    again = own.post(FORM, sent | {"finished_on": "2999-01-01"}).text
    assert "between 1900" in again and 'name="initial-shelves"' not in again
    own.post(FORM, sent)
    assert secret.entries.exists()
    own.post(FORM, open_form(own, FORM) | {"shelves": []})
    assert not secret.entries.exists()


def test_an_older_rename_form_undoes_no_newer_name(bob, secret, own):
    page = f"/people/bob/shelves/?shelf={secret.pk}"
    assert "no-store" in own.get(page)["Cache-Control"]
    older = open_form(own, page, containing="initial-name")
    services.rename_shelf(secret, "Newer")
    own.post(f"/shelves/{secret.pk}/", older)
    assert bob.shelves.values_list("name", "audience").get() == ("Newer", "only-me")


def test_rewriting_a_review_by_the_api_leaves_its_spoiler_mark(bob, book, api):
    api(bob)("PUT", "/books/a/review", {"text": "She leaves", "has_spoilers": True})
    assert api(bob)("PUT", "/books/a/review", {"text": "She leaves."}).json()["has_spoilers"]
