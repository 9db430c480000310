from decimal import Decimal
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from accounts.models import Member
from core.errors import Invalid
from shop.catalogue.models import Book
from social.imports import likes as importer
from social.shelves.models import Audience, Entry, Status
from social.shelves.services import mark_book, set_shelf_audience


@pytest.fixture
def import_likes(make_book, tmp_path):
    make_book("a"), make_book("b")

    def run(text):
        (tmp_path / "likes.csv").write_text(text)
        call_command("import_likes", tmp_path / "likes.csv", stdout=(said := StringIO()))
        return said.getvalue().splitlines()

    return run


def likes():
    return set(Entry.objects.filter(is_liked=True).values_list("member__username", "book__sku"))


@pytest.mark.main_flow
def test_likes_are_public_and_absent_members_have_no_password(import_likes, ann):
    said = import_likes("member,sku\nANN,a\nnew,a\nNew,b\n")
    assert said == ["3 added, 0 unchanged, 0 skipped."]
    assert likes() == {("ann", "a"), ("new", "a"), ("new", "b")}
    assert {entry.audience for entry in Entry.objects.all()} == {Audience.EVERYONE}
    assert not Member.objects.get(username="new").has_usable_password()


def test_old_likes_are_not_told_as_news(import_likes):
    import_likes("member,sku\nx,a\n")
    assert (timezone.now() - Entry.objects.get().changed_at).days == 365


def test_repeats_within_a_batch_across_batches_and_of_the_file_double_nothing(
    import_likes, monkeypatch
):
    monkeypatch.setattr(importer, "BATCH_SIZE", 2)
    text = "User;Book ID\nx;a\nx;a\nx;b\nX;a\n"
    assert import_likes(text) == ["2 added, 2 unchanged, 0 skipped."]
    assert import_likes(text) == ["0 added, 4 unchanged, 0 skipped."]
    assert Entry.objects.count() == 2


def test_an_entry_that_exists_keeps_all_but_its_like(import_likes, ann, make_book):
    kept = {"audience": Audience.ONLY_ME, "status": Status.READ, "rating": Decimal(3)}
    entry = Entry.objects.create(member=ann, book=make_book("c"), **kept)
    import_likes("member,sku\nann,c\n")
    assert Entry.objects.filter(is_liked=True, changed_at=entry.changed_at, **kept).count() == 1


def test_bad_rows_are_listed_and_make_no_members(import_likes):
    said = import_likes("member,sku\nx,a\ny,zz\nno name,a\n,b\nz,a,b\n")
    assert said[:3] == [
        "Line 3 skipped: No book has the SKU 'zz'.",
        "Line 4 skipped: 'no name' cannot be a username.",
        "Line 5 skipped: It needs both a member and a SKU.",
    ]
    assert said[3].startswith("Line 6 skipped: It has 3 cells")
    assert [member.username for member in Member.objects.all()] == ["x"]


def test_a_file_of_nothing_usable_is_an_error(import_likes):
    with pytest.raises(Invalid, match="no column called sku"):
        import_likes("member,title\nx,a\n")
    with pytest.raises(CommandError, match="no row"):
        import_likes("member,sku\nx,zz\n")


def test_a_guessed_encoding_is_told(make_book, tmp_path):
    make_book("café")
    (file := tmp_path / "likes.csv").write_text("member,sku\nann,café\n", encoding="cp1252")
    call_command("import_likes", file, stdout=(said := StringIO()))
    assert "The file is not UTF-8, and is read as" in said.getvalue()


@pytest.mark.parametrize(("shelf", "of_a"), [("liked", "only-me"), ("all", "everyone")])
def test_a_like_takes_the_audience_of_its_members_shelf(import_likes, ann, shelf, of_a):
    set_shelf_audience(ann, shelf, "only-me")
    mark_book(ann, Book.objects.get(sku="a"), status="read", audience="everyone")
    import_likes("member,sku\nann,a\nann,b\n")
    assert dict(ann.entries.values_list("book__sku", "audience")) == {"a": of_a, "b": "only-me"}
