import pytest
from django.test import Client
from selectolax.lexbor import LexborHTMLParser

from shop.chapters.models import Chapter
from shop.chapters.services import set_chapter_text
from shop.reader.queries import access_to
from shop.reader.services import PlaceUpdate, save_place


@pytest.fixture
def reader(ann):
    client = Client()
    client.force_login(ann)
    return client


@pytest.fixture
def page(client):
    def get(url):
        response = client.get(url, follow=True)
        assert response.status_code == 200
        return LexborHTMLParser(response.text)

    return get


@pytest.fixture
def read(db):
    """read(ann, book, 2) puts her place at the start of that chapter."""

    def begin(member, book, number):
        chapter = Chapter.objects.get(manuscript=book.pk, number=number)
        save_place(access_to(book.sku, member), chapter, PlaceUpdate())

    return begin


@pytest.fixture
def rewrite(db):
    """rewrite(1, "First paragraph.", "Second.") corrects that chapter."""

    def correct(number, *texts):
        chapter = Chapter.objects.get(number=number)
        set_chapter_text(chapter, "".join(f"<p>{text}</p>" for text in texts))
        chapter.save()

    return correct
