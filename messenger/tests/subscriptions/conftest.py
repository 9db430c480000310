import pytest
from django.utils import timezone

from shop.chapters.services import add_chapter


@pytest.fixture
def serial(make_manuscript):
    """“Tides”, by Ida Marsh, with one free chapter that is out and not yet announced."""
    return make_manuscript("tides", chapters=1, title="Tides", authors="Ida Marsh").book


@pytest.fixture
def author(serial):
    return serial.authors.get()


@pytest.fixture
def publish(db):
    def add(book, title="Ebb", html="<p>The secret of the harbour.</p>", **when):
        when = {"publish_at": timezone.now(), **when}
        return add_chapter(book, title=title, clean_html=html, **when)

    return add
