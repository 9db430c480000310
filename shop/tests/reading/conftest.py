import pytest
from django.test import Client

from shop.models import Chapter
from shop.publishing.editing import set_text


@pytest.fixture
def reader(ann):
    client = Client()
    client.force_login(ann)
    return client


@pytest.fixture
def rewrite(db):
    """rewrite(1, "First paragraph.", "Second.") corrects that chapter."""

    def correct(number, *texts):
        chapter = Chapter.objects.get(number=number)
        set_text(chapter, "".join(f"<p>{text}</p>" for text in texts))
        chapter.save()

    return correct
