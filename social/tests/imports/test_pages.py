import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from social.imports.models import LibraryImport, LibraryRow
from social.shelves.models import Entry
from social.tests.imports.helpers import goodreads, storygraph

IMPORT, WAITING, WANTED = "/shelves/import/", "/shelves/import/rows/", "/admin/social/wantedtitle/"


@pytest.fixture
def client(client, ann):
    client.force_login(ann)
    return client


def send(client, text):
    file = SimpleUploadedFile("mine.csv", text.encode())
    return client.post(IMPORT, {"file": file, "audience": "only-me"}, follow=True)


def test_the_page_goes_from_upload_to_progress_to_summary(client, ann, make_book):
    make_book("a", title="Emma")
    assert "0 of 2 books" in send(client, goodreads("Emma", "Absent", "")).text
    assert "0 of 2 books" in client.get(f"{IMPORT}progress/").text
    LibraryImport.run(ann.library_imports.get().pk)
    assert client.get(f"{IMPORT}progress/")["HX-Refresh"] == "true"
    page = client.get(IMPORT).text
    assert "1 book is not in the shop" in page
    assert "neither a title nor an ISBN" in page
    assert Entry.objects.get().audience == "only-me"
    assert "1 book waiting" in client.get("/people/ann/shelves/").text


def test_a_wrong_file_is_explained_and_the_choices_are_kept(client):
    page = send(client, "title,price\na,1").text
    assert "not a library from Goodreads" in page
    assert 'value="only-me" selected' in page


def test_an_import_is_stopped_from_its_page(client):
    send(client, goodreads("Emma"))
    assert "You stopped this import" in client.post(f"{IMPORT}stop/", follow=True).text


def test_a_book_is_picked_from_candidates_or_from_a_search(client, import_library, make_book):
    make_book("a", title="Emma"), make_book("b", title="The Stranger")
    import_library(goodreads("Emma: Annotated", "<i>L'Étranger"))
    undecided, missing = LibraryRow.objects.order_by("line")
    assert 'name="sku" value="a"' in client.get(WAITING).text
    found = client.get(f"{WAITING}{missing.pk}/", {"words": "stranger"}).text
    assert 'name="sku" value="b"' in found
    assert "&lt;i&gt;L" in found
    for row, sku in ((undecided, "a"), (missing, "b")):
        page = client.post(f"{WAITING}{row.pk}/choose/", {"sku": sku}, follow=True)
    assert "Nothing is waiting" in page.text
    assert Entry.objects.count() == 2


def test_only_its_member_sees_or_changes_a_row(client, import_library, bob, make_book):
    make_book("a", title="Emma")
    import_library(goodreads("Emma: Annotated"), member=bob)
    row = LibraryRow.objects.get()
    assert "Annotated" not in client.get(WAITING).text
    assert "waiting" not in client.get("/people/bob/shelves/").text
    assert client.get(f"{WAITING}{row.pk}/").status_code == 404
    for action in ("choose", "none", "discard"):
        client.post(f"{WAITING}{row.pk}/{action}/", {"sku": "a"})
    client.post(f"{IMPORT}discard/")
    assert (LibraryRow.objects.get().state, Entry.objects.count()) == ("undecided", 0)


def test_rows_are_discarded_singly_or_all_at_once(client, import_library):
    import_library(goodreads("a", "b", "c"))
    first, second, _third = LibraryRow.objects.order_by("pk")
    client.post(f"{WAITING}{first.pk}/discard/")
    assert "Undo" in client.get(f"{WAITING}?discarded={first.pk}").text
    assert "Undo" not in client.get(WAITING).text
    assert "shelves yet</dt><dd>2<" in client.get(IMPORT).text
    client.post(f"{WAITING}{first.pk}/restore/")
    assert LibraryRow.objects.filter(state="missing").count() == 3
    for row in (first, second):
        client.post(f"{WAITING}{row.pk}/discard/")
    assert LibraryRow.objects.count() == 2
    client.post(f"{IMPORT}discard/")
    assert not LibraryRow.objects.exists()


def test_a_full_page_of_rows_keeps_its_budget(
    client, import_library, make_book, django_assert_max_num_queries
):
    import_library(goodreads(*(f"{make_book(f'n{n}').title}: Annotated" for n in range(25))))
    client.get(WAITING)
    with django_assert_max_num_queries(9):
        assert client.get(WAITING).text.count("None of these") == 20


def test_the_owner_sees_counts_of_members_and_never_who(staff_client, import_library, make_member):
    manuscripts = ("Piranesi", "Piranesi: A Novel")
    import_library(goodreads(*manuscripts, "=SUM(A1)"), member=make_member("zelda"))
    import_library(
        storygraph({"Title": "PIRANESI", "Read Status": "to-read"}), member=make_member("yorick")
    )
    page = staff_client.get(WANTED).text
    assert page.index("Piranesi") < page.index("=SUM")
    assert "zelda" not in page
    assert staff_client.get(f"{WANTED}{LibraryRow.objects.first().pk}/change/").status_code == 404
    assert staff_client.get(f"{WANTED}export.csv").getvalue().decode("utf-8-sig").splitlines() == [
        "title,authors,isbn,members,want_to_read,undecided",
        "Piranesi,A. Writer,,2,1,0",
        "'=SUM(A1),A. Writer,,1,0,0",
    ]


def test_wanted_titles_need_their_permission(client, make_member):
    client.force_login(clerk := make_member("clerk", is_staff=True))
    assert client.get(WANTED).status_code == client.get(f"{WANTED}export.csv").status_code == 403
    clerk.user_permissions.add(Permission.objects.get(codename="view_wantedtitle"))
    assert WANTED in client.get(reverse("admin:index")).text
    assert client.get(WANTED).status_code == 200


def test_deleting_a_member_shows_none_of_their_rows_and_removes_them(
    staff_client, import_library, ann
):
    import_library(goodreads("A private title"))
    page = staff_client.get(reverse("admin:accounts_member_delete", args=[ann.pk]))
    assert "A private title" not in page.text
    ann.delete()
    assert not LibraryRow.objects.exists()


def test_a_subtitle_that_begins_with_or_needs_no_mark(import_library, make_book):
    make_book("a", title="Moby-Dick", authors="Herman Melville")
    import_library('Title,Author,Exclusive Shelf\n"Moby-Dick or, The Whale",Herman Melville,read\n')
    assert Entry.objects.get().book.sku == "a"
