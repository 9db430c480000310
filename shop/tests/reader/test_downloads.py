from io import BytesIO
from zipfile import ZipFile

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from core.redis.rate_limit import Rate
from shop.catalogue.services import set_ebook
from shop.chapters.models import Chapter, Manuscript
from shop.chapters.services import edit_chapter, schedule_chapter
from shop.orders import refunds
from shop.reader import services
from shop.tests.chapters.helpers import write
from shop.tests.editions import change_books
from shop.tests.reader.helpers import texts

PDF = b"%PDF-1.7 the whole book"
DOWNLOAD = "/library/a/download/"


def epub():
    file = BytesIO()
    with ZipFile(file, "w") as archive:
        archive.writestr("META-INF/container.xml", "as uploaded")
    return file.getvalue()


EPUB = epub()


def chapters_in(response):
    names = ZipFile(BytesIO(response.getvalue())).namelist()
    return [name.removeprefix("EPUB/") for name in names if "chapter-" in name]


@pytest.fixture
def book(make_manuscript, buy_ebook, ann, client):
    book = make_manuscript("a", chapters=2, title="진/Kim: a novel").book
    buy_ebook(ann, book)
    client.force_login(ann)
    return book


@pytest.fixture
def imported(book):
    set_ebook(book, ContentFile(EPUB))
    Chapter.objects.update(source="text.xhtml")
    Manuscript.objects.update(matches_file=True)
    return book


def test_a_current_file_is_given_as_it_is(imported, client):
    response = client.get(DOWNLOAD)
    assert (response.getvalue(), response["Content-Type"]) == (EPUB, "application/epub+zip")
    assert response["Content-Disposition"].endswith("%EC%A7%84-Kim.epub")
    assert "no-store" in response["Cache-Control"]


def test_a_file_with_an_unpublished_chapter_is_withheld(imported, client, api, ann):
    Chapter.objects.filter(number=2).update(publish_at=None)
    assert chapters_in(client.get(DOWNLOAD)) == ["chapter-1.xhtml"]
    assert api(ann)("GET", "/library/a/download?original=true").status_code == 409


def test_a_file_that_differs_from_the_chapters_is_not_given(imported, client):
    set_ebook(imported, ContentFile(EPUB))
    assert "chapter-2.xhtml" in chapters_in(client.get(DOWNLOAD))
    assert "no such file" in client.get(f"{DOWNLOAD}?original=1", follow=True).text


def test_a_chapter_written_since_leaves_buyers_the_imported_file(imported, client):
    added = write(imported, days=None)
    edit_chapter(added, version=added.version, title="Retitled", publish_at=None)
    assert client.get(DOWNLOAD).getvalue() == EPUB
    schedule_chapter(added, timezone.now())
    assert len(chapters_in(client.get(DOWNLOAD))) == 3
    assert client.get(f"{DOWNLOAD}?original=1").getvalue() == EPUB


@pytest.mark.parametrize("content", [PDF, EPUB], ids=["pdf", "epub"])
def test_a_draft_leaves_buyers_their_file(make_book, buy_ebook, ann, client, content):
    set_ebook(book := make_book("a", ebook_price=4), ContentFile(content))
    buy_ebook(ann, book)
    write(book, days=None)
    assert "Pre-order" not in client.get("/books/a/").text
    client.force_login(ann)
    assert client.get(DOWNLOAD).getvalue() == content
    set_ebook(book, ContentFile(PDF + b", corrected"))
    assert client.get(DOWNLOAD).getvalue() == PDF + b", corrected"


@pytest.mark.parametrize("content", [PDF, EPUB], ids=["pdf", "epub"])
def test_a_file_beside_the_chapters_waits_until_all_are_out(book, client, page, content):
    set_ebook(book, ContentFile(content))
    built, original = (a.attrs["href"] for a in page("/library/").css("[href*=download]"))
    assert (len(chapters_in(client.get(built))), client.get(original).getvalue()) == (2, content)
    write(book, days=1)
    set_ebook(book, ContentFile(content))  # This one may hold that chapter.
    assert texts(page("/library/"), "[href*=download]") == [f"Download EPUB: {book}"]
    assert "no such file" in client.get(original, follow=True).text


def test_the_chapters_stand_in_for_a_lost_file(imported, client):
    imported.ebook_file.storage.delete(imported.ebook_file.name)
    assert len(chapters_in(client.get(DOWNLOAD))) == 2


def test_a_book_with_nothing_out_says_so(imported, client, api, ann):
    Chapter.objects.update(publish_at=None)
    assert "is out yet" in said_by(client.get(DOWNLOAD, follow=True))
    assert "is out yet" in api(ann)("GET", "/library/a/download").json()["detail"]


def said_by(response):
    return " ".join(map(str, response.context["messages"]))


@pytest.mark.main_flow
def test_only_a_buyer_downloads_and_only_until_a_refund(book, api, ann, bob):
    def status(member):
        return api(member)("GET", "/library/a/download").status_code

    change_books(is_listed=False, ebook_price=None)
    assert [status(member) for member in (ann, bob, None)] == [200, 404, 401]
    refunds.issue_refund(ann.orders.get(), key="k")
    assert status(ann) == 404


def test_building_is_rationed(book, api, ann, monkeypatch):
    monkeypatch.setattr(services, "BUILD_RATE", Rate(1, 60))
    assert [api(ann)("GET", "/library/a/download").status_code for _ in "12"] == [200, 429]
