from datetime import timedelta
from io import BytesIO

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone
from PIL import Image
from selectolax.lexbor import LexborHTMLParser

from shop.publishing.editing import add_chapter
from shop.publishing.models import Chapter, Illustration
from shop.reading.access import access_to
from shop.reading.marking import Report, keep_place


def picture(format="PNG", colour="teal"):
    encoded = BytesIO()
    Image.new("RGB", (40, 60), colour).save(encoded, format)
    return encoded.getvalue()


def said(page, selector):
    return [" ".join(node.text().split()) for node in page.css(selector)]


@pytest.fixture
def write(db):
    """write(book, html, days=2) adds a chapter that comes then; days=None adds a draft."""

    def add(book, html="<p>Text.</p>", *, title="Added", days=0, pictures=()):
        publish_at = None if days is None else timezone.now() + timedelta(days=days)
        chapter = add_chapter(book, title=title, clean_html=html, publish_at=publish_at)
        for name in pictures:
            kind = name.rpartition(".")[2]
            file = ContentFile(picture(kind), name)
            Illustration.objects.create(
                chapter=chapter, name=name, file=file, content_type=f"image/{kind}"
            )
        return chapter

    return add


@pytest.fixture
def page(client):
    def get(address):
        response = client.get(address, follow=True)
        assert response.status_code == 200
        return LexborHTMLParser(response.text)

    return get


@pytest.fixture
def read(db):
    """read(ann, book, 2) puts her place at the start of that chapter."""

    def begin(member, book, number):
        chapter = Chapter.objects.get(edition=book.pk, number=number)
        keep_place(access_to(book.sku, member), chapter, Report())

    return begin
