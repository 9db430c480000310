import pytest
from django.utils import timezone

from core.outbox import PendingEvent, deliver_events
from core.tests.browser_forms import open_form
from core.tests.outbox import dying_after_the_commit
from shop.reader.models import Place
from social.reviews.services import write_review
from social.shelves import services
from social.shelves.models import Entry


@pytest.fixture
def book(make_manuscript):
    return make_manuscript("a", chapters=2, free=2).book


@pytest.fixture
def finish(ann, book, api):
    def reach_the_end(chapter=2):
        response = api(ann)("PUT", "/books/a/place", {"chapter": chapter, "ended": True})
        assert response.status_code == 200

    return reach_the_end


@pytest.fixture
def unheard():
    with dying_after_the_commit():
        yield


@pytest.mark.main_flow
def test_a_finished_book_is_read_and_private_until_shared(ann, finish, browser_of, client):
    finish(chapter=1)
    assert not Entry.objects.exists()
    finish()
    kept = Entry.objects.values_list("status", "audience", "finished_on").get()
    assert kept == ("read", "only-me", timezone.localdate())
    assert "Book a" not in client.get("/people/ann/shelves/").text
    own = browser_of(ann)
    assert all("Share it" in own.get(page, follow=True).text for page in ("/books/a/", "/shelves/"))
    assert "Share it" not in own.post("/books/a/mark/", {"audience": "everyone"}, follow=True).text
    assert "Book a" in client.get("/people/ann/shelves/").text


def test_keeping_it_private_ends_the_offer(ann, finish, browser_of):
    finish()
    page = browser_of(ann).post("/books/a/mark/", {"audience": "only-me"}, follow=True)
    assert "Share it" not in page.text and "Only you see this" in page.text


def test_taking_it_off_the_read_shelf_ends_the_offer(ann, finish, browser_of):
    finish()
    page = browser_of(ann).post("/books/a/mark/", {"status": "reading"}, follow=True)
    assert "on your Read shelf" not in page.text and "Only you see this" in page.text


def test_an_entry_keeps_the_audience_it_had(ann, book, finish):
    services.mark_book(ann, book, status="reading", audience="followers")
    finish()
    assert Entry.objects.values_list("status", "audience").get() == ("read", "followers")


def test_finishing_again_undoes_no_choice(ann, book, finish):
    finish()
    services.mark_book(ann, book, status="reading")
    Place.objects.all().delete()
    finish()
    assert Entry.objects.get().status == "reading"


def test_beat_shelves_what_was_missed(finish, unheard):
    finish()
    assert not Entry.objects.exists()
    deliver_events()
    assert Entry.objects.get().status == "read" and not PendingEvent.objects.exists()


@pytest.mark.parametrize("is_removed", [False, True])
def test_beat_leaves_a_choice_made_meanwhile(ann, book, finish, unheard, is_removed):
    finish()
    services.mark_book(ann, book, status="want-to-read")
    if is_removed:
        services.remove_entry(ann, book)
    deliver_events()
    assert [entry.status for entry in Entry.objects.all()] == ["want-to-read"] * (not is_removed)


def test_a_form_opened_just_before_the_finish_arrives_undoes_nothing(ann, book, finish, browser_of):
    client = browser_of(ann)
    shown = open_form(client, "/books/a/shelve/")
    finish()
    write_review(ann, book, "From another tab.")
    client.post("/books/a/shelve/", shown | {"rating": "4.00"})
    kept = Entry.objects.values_list("status", "finished_on", "rating", "review__text").get()
    assert kept == ("read", timezone.localdate(), 4, "From another tab.")


@pytest.mark.parametrize("was_reading", [False, True])
def test_a_private_read_shelf_covers_a_finished_book(ann, book, finish, browser_of, was_reading):
    services.set_shelf_audience(ann, "read", "only-me")
    if was_reading:
        services.mark_book(ann, book, status="reading")
    finish()
    assert Entry.objects.values_list("status", "audience").get() == ("read", "only-me")
    assert "Share it" not in browser_of(ann).get("/books/a/").text
