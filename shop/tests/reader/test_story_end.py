from datetime import timedelta

import pytest
from django.utils import timezone

from shop.chapters.services import add_chapter
from shop.reader.models import Place


@pytest.fixture
def book(make_manuscript):
    return make_manuscript("a", free=None).book


def add(book, title, days=0):
    add_chapter(
        book, title=title, clean_html="<p>Words.</p>", publish_at=timezone.now() + timedelta(days)
    )


def finish(api, member, chapter):
    return api(member)("PUT", "/books/a/place", {"chapter": chapter, "ended": True}).json()


def test_the_story_ends_before_its_back_matter(book, api, ann):
    add(book, "Colophon"), add(book, "Licence")
    glance = finish(api, ann, 5)
    assert glance["finished_at"] is None and glance["percent"] < 100
    ended = finish(api, ann, 3)
    assert ended["finished_at"] and ended["percent"] == 100


def test_it_has_not_ended_while_a_chapter_is_scheduled(book, api, ann, client):
    assert "The end" in client.get("/books/a/read/3/").text
    add(book, "Four", days=2)
    assert finish(api, ann, 3)["finished_at"] is None
    assert "You are up to date" in client.get("/books/a/read/3/").text


def test_the_next_chapter_opened_from_the_contents_leaves_the_place(book, read, reader, ann):
    read(ann, book, 1)
    assert 'href="/books/a/read/2/?at"' in reader.get("/books/a/read/contents/").text
    assert "data-elsewhere" in reader.get("/books/a/read/2/?at").text
    assert Place.objects.get().position == 1


def test_an_older_tab_saves_no_place_for_whoever_has_signed_in_since(book, reader, bob):
    sent = {"paragraph": 2, "tab": "t", "member": bob.pk}
    assert reader.post("/books/a/read/1/place/", sent).status_code == 401
    assert not Place.objects.exists()
