"""An import shows nothing that its member did not choose to show, and loses no review."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from accounts import tokens
from core.tests.browser_forms import open_form
from social.imports import services, tasks
from social.imports.models import LibraryImport, LibraryRow
from social.reviews.services import write_review
from social.shelves.models import Entry, Review
from social.shelves.services import create_shelf, set_shelf_audience
from social.tests.imports.helpers import goodreads

IMPORT, ROWS = "/shelves/import/", "/shelves/import/rows/"
EMMA = {"Title": "Emma", "My Review": "Imported words.", "Bookshelves": "secret"}
ANNOTATED = EMMA | {"Title": "Emma: Annotated"}


@pytest.fixture
def client(client, ann):
    client.force_login(ann)
    return client


@pytest.fixture
def emma(make_book):
    return make_book("emma", title="Emma")


@pytest.mark.parametrize("way", ["page", "api"])
def test_nothing_is_public_unless_chosen(client, ann, emma, way):
    file = {"file": SimpleUploadedFile("mine.csv", goodreads(EMMA).encode())}
    if way == "page":
        client.post(IMPORT, open_form(client, IMPORT) | file)
    else:
        token = {"Authorization": f"Bearer {tokens.issue_token(ann)}"}
        client.post("/api/v1/library-import", file, headers=token)
    LibraryImport.run(ann.library_imports.get().pk)
    assert ann.entries.get().audience == ann.shelves.get().audience == "only-me"


@pytest.mark.main_flow
def test_importing_again_as_only_me_hides_what_the_first_import_showed(
    import_library, ann, emma, make_book
):
    text = goodreads(EMMA, "Picked", "Later")
    import_library(text, audience="everyone")
    services.choose_book(ann, LibraryRow.objects.get(title="Picked").pk, make_book("b"))
    dates = set(Entry.objects.values_list("changed_at"))
    assert import_library(text, audience="only-me").shelved == 2
    assert set(Entry.objects.values_list("changed_at")) == dates
    make_book("c", title="Later")
    tasks.rematch_waiting_rows()
    assert [entry.audience for entry in Entry.objects.all()] == ["only-me"] * 3


@pytest.mark.parametrize("way", ["import", "pick", "night"])
def test_a_row_takes_the_audience_of_the_shelf_it_lands_on(
    import_library, client, ann, make_book, way
):
    shelf = create_shelf(ann, "Secret")
    if way != "import":
        import_library(goodreads(EMMA), audience="everyone")
    set_shelf_audience(ann, str(shelf.pk), "only-me")
    make_book("emma", title="Emma")
    if way == "import":
        import_library(goodreads(EMMA), audience="everyone")
    elif way == "pick":
        client.post(f"{ROWS}{LibraryRow.objects.get().pk}/choose/", {"sku": "emma"})
    else:
        tasks.rematch_waiting_rows()
    assert shelf.entries.get().audience == "only-me"


def test_a_private_library_stays_so_through_a_public_import(import_library, ann, emma):
    set_shelf_audience(ann, "all", "only-me")
    import_library(goodreads(EMMA), audience="everyone")
    assert ann.entries.get().audience == "only-me"


def test_our_own_export_makes_each_shelf_as_wide_as_its_widest_book(import_library, ann, make_book):
    make_book("a"), make_book("b")
    rows = "a,Book a,read,only-me,Mixed; Secret\nb,Book b,read,everyone,Mixed"
    import_library(f"sku,title,status,audience,shelves\n{rows}")
    shelves = dict(ann.shelves.values_list("name", "audience"))
    assert shelves == {"Mixed": "everyone", "Secret": "only-me"}
    assert ann.entries.get(book__sku="b").audience == "everyone"


@pytest.fixture
def picked(import_library, client, ann, emma):
    """The page after "This one", for a book that has a review."""
    write_review(ann, emma, "Written here.")
    import_library(goodreads(ANNOTATED))
    row = LibraryRow.objects.get()
    return row, client.post(f"{ROWS}{row.pk}/choose/", {"sku": "emma"}, follow=True)


@pytest.mark.main_flow
def test_this_one_keeps_both_reviews_and_says_so(picked, client, import_library):
    _row, page = picked
    assert "the imported one is kept" in page.text
    assert Review.objects.get().text == "Written here."
    client.post(f"{IMPORT}discard/")
    import_library(goodreads(ANNOTATED), with_reviews=False)
    for path in (f"{ROWS}?show=kept", "/books/emma/shelve/"):
        assert client.get(path).text.count("Imported words.") == 1


def test_a_kept_review_is_added_once(picked, client, import_library):
    row, _page = picked
    for _again in range(2):
        assert "notice error" not in client.post(f"{ROWS}{row.pk}/review/", follow=True).text
    import_library(goodreads(ANNOTATED))
    assert Review.objects.get().text == "Written here.\n\nImported words."
    assert LibraryRow.objects.get().review == ""


def test_a_kept_review_is_its_members_alone_to_see_or_discard(picked, client, bob, ann):
    row, _page = picked
    client.force_login(bob)
    assert "Imported words." not in client.get("/books/emma/shelve/").text
    for action in ("review", "discard"):
        client.post(f"{ROWS}{row.pk}/{action}/")
    assert (LibraryRow.objects.get().review, Review.objects.count()) == ("Imported words.", 1)
    client.force_login(ann)
    client.post(f"{ROWS}{row.pk}/discard/")
    assert LibraryRow.objects.values_list("state", "review").get() == ("chosen", "")


def test_a_row_matched_at_night_keeps_its_review_too(import_library, client, ann, make_book):
    import_library(goodreads(EMMA))
    write_review(ann, make_book("emma", title="Emma"), "Written here.")
    tasks.rematch_waiting_rows()
    assert "Imported words." in client.get(ROWS).text


@pytest.mark.parametrize("action", ["choose", "discard", "none"])
def test_a_step_that_is_done_already_is_no_error(import_library, client, emma, action):
    import_library(goodreads(ANNOTATED))
    url = f"{ROWS}{LibraryRow.objects.get().pk}/{action}/"
    for _again in range(2):
        assert "notice error" not in client.post(url, {"sku": "emma"}, follow=True).text


def test_second_reviews_do_not_offer_to_discard_the_other_lists(picked, client, import_library):
    import_library(goodreads(ANNOTATED | {"Title": "Not Sold Here", "Author": "Nobody"}))
    assert "Discard them all" in client.get(f"{ROWS}?show=missing").text
    assert "Discard them all" not in client.get(f"{ROWS}?show=kept").text
