from decimal import Decimal
from functools import partial
from io import StringIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import transaction

from core import images
from shop.catalogue import services
from shop.catalogue.models import Book


def form_of(book):
    return f"/admin/shop/book/{book.pk}/change/"


@pytest.mark.main_flow
def test_an_uploaded_cover_is_shown_and_cached_for_good(submit, picture, stored, page, client, api):
    submit("/admin/shop/book/add/", sku="a", title="Kim", cover_upload=picture())
    image = page("/books/").css_first(".cover img").attrs
    assert (image["width"], image["height"], image["loading"]) == ("200", "300", "lazy")
    for source in image["srcset"].split(", "):
        response = client.get(source.split()[0])
        assert (response["Content-Type"], response.getvalue()[8:12]) == ("image/webp", b"WEBP")
        assert "immutable" in response["Cache-Control"]
    address = f"http://testserver{image['src']}"
    assert api()("GET", "/books/a").json()["cover"] == address
    assert page("/books/a/").css_first('[property="og:image"]').attrs["content"] == address


def test_only_pictures_under_media_are_served(stored, tmp_path, client, db):
    (tmp_path / "media" / "covers" / "folder.webp").mkdir(parents=True)
    (tmp_path / "media" / "covers" / "notes.txt").touch()
    (tmp_path / "outside.webp").touch()
    for path in ("covers/../../outside.webp", "%2e%2e/outside.webp", "covers/notes.txt"):
        assert client.get(f"/media/{path}").status_code == 404
    for path in ("covers/", "covers/folder.webp", "covers/gone.webp"):
        response = client.get(f"/media/{path}")
        assert (response.status_code, response.get("Cache-Control")) == (404, None)


def test_a_replaced_or_removed_cover_leaves_no_file(make_book, submit, picture, stored, page):
    form = form_of(make_book("a"))
    submit(form, cover_upload=picture("red"))
    red = stored()
    submit(form, cover_upload=picture("red"))
    submit(form, title="Kim")
    assert stored() == red
    submit(form, cover_upload=picture("blue"))
    assert len(stored()) == 2
    assert not stored() & red
    submit(form, **{"cover_upload-clear": "on"})
    assert not stored()
    assert page("/books/a/").css_first(".cover-title").text() == "Kim"


def test_a_change_that_is_rolled_back_keeps_the_old_cover(make_book, picture, stored):
    book = make_book("a")
    services.set_cover(book, images.resize(picture().read()))
    with transaction.atomic():
        services.set_cover(book, None)
        transaction.set_rollback(True)
    assert len(stored()) == 2


def test_of_covers_saved_at_once_one_is_left(make_book, picture, stored, race):
    make_book("a")
    covers = [images.resize(picture(colour).read()) for colour in ("red", "blue", "green", "tan")]
    race([partial(services.set_cover, Book.objects.get(), cover) for cover in covers])
    paths = Book.objects.get().cover_picture.paths.values()
    assert {file.name for file in stored()} == {path.split("/")[-1] for path in paths}


def test_a_deleted_book_takes_only_its_own_files(
    make_book, submit, picture, epub, stored, staff_client
):
    submit(form_of(make_book("twin")), cover_upload=picture())
    twins, book = stored(), make_book("a")
    submit(form_of(book), cover_upload=picture(), ebook_upload=epub)
    assert len(stored() - twins) == 3
    staff_client.post(f"/admin/shop/book/{book.pk}/delete/", {"post": "yes"})
    assert stored() == twins


@pytest.mark.parametrize(
    ("field", "reason"), [("cover_upload", "not a JPEG"), ("ebook_upload", "not a whole EPUB")]
)
def test_a_wrong_file_is_explained_and_nothing_saved(make_book, submit, stored, field, reason):
    wrong = SimpleUploadedFile("book.epub", b"PK, but no more")
    response = submit(form_of(make_book("a")), title="Typed", **{field: wrong})
    assert reason in response.text
    assert 'value="Typed"' in response.text
    assert (Book.objects.get().title, stored()) == ("Book a", set())


def test_an_ebook_is_private_and_replaced_cleanly(make_book, submit, epub, stored, staff_client):
    form = form_of(make_book("a"))
    submit(form, ebook_upload=epub)
    (file,) = stored()
    shown = staff_client.get(form).text
    assert ("EPUB, " in shown, file.name in shown, "media" in file.parts) == (True, False, False)
    submit(form, ebook_upload=SimpleUploadedFile("x", b"%PDF-1.7 text"))
    assert [(f.suffix, f.read_bytes()) for f in stored()] == [(".pdf", b"%PDF-1.7 text")]


def test_a_sold_ebook_cannot_be_taken_from_its_buyer(
    make_book, make_order, ann, submit, epub, stored, staff_client
):
    book = make_book("a", ebook_price=Decimal(0))
    services.set_ebook(book, epub)
    make_order({}, ebooks=[book], member=ann)
    refused = submit(form_of(book), **{"ebook_upload-clear": "on"})
    assert "Buyers still download" in refused.text
    refused = staff_client.post(f"/admin/shop/book/{book.pk}/delete/", {"post": "yes"})
    assert "Unlist the book instead" in refused.text
    assert (Book.objects.count(), len(stored())) == (1, 1)


def import_covers(*arguments):
    output = StringIO()
    call_command("import_covers", *arguments, stdout=output)
    return output.getvalue()


def test_a_folder_of_covers_is_matched_by_sku_or_isbn(make_book, picture, stored, tmp_path):
    for sku, isbn in (("é.1", ""), ("b", "9780306406157"), ("c", "")):
        make_book(sku, isbn=isbn)
    folder = tmp_path / "covers"
    (folder / "more").mkdir(parents=True)
    for name in ("e\u0301.1.JPG", "0-306-40615-2.png", "more/b.png", "nobody.png", ".hidden"):
        (folder / name).write_bytes(picture().read())
    (folder / "c.png").write_text("not a picture")
    assert "2 attached, 0 kept, 3 skipped" in import_covers(folder, "--dry-run")
    assert not stored()
    report = import_covers(folder)
    for line in ("'c.png' skipped: This is not", "'nobody.png' skipped: No book", "earlier file"):
        assert line in report
    assert set(Book.objects.exclude(cover="").values_list("sku", flat=True)) == {"é.1", "b"}
    assert "0 attached, 3 kept" in import_covers(folder)
    assert "2 attached" in import_covers(folder, "--replace")
    assert len(stored()) == 4


def test_a_folder_without_covers_is_an_error(db, tmp_path):
    for folder, reason in ((tmp_path, "has no picture"), (tmp_path / "gone", "not a folder")):
        with pytest.raises(CommandError, match=reason):
            import_covers(folder)
