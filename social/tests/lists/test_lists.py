import pytest

from core.errors import Forbidden
from core.tests.browser_forms import form_in, open_form
from shop.merges.services import merge_books, split_off
from shop.tests.editions import printed
from social.lists import services
from social.shelves.models import ShelfItem
from social.shelves.services import change_entry, create_shelf


@pytest.fixture
def books(make_book):
    return [
        make_book(sku, title=title)
        for sku, title in zip("abc", ["Emma", "Kim", "Dracula"], strict=True)
    ]


def make_list(member, books, **fields):
    shelf = create_shelf(member, "Winter")
    for book in books:
        services.add_book(shelf, book)
    services.arrange(shelf, notes={shelf.items.first().pk: "<b>Read it.</b>"}, places={})
    services.describe(shelf, **fields)
    return shelf


def titles(page, shelf):
    return [each.text() for each in page(shelf.get_absolute_url()).css(".row-title")]


def test_a_member_makes_a_list_in_their_own_order(books, client, ann, page):
    client.force_login(ann)
    arrange = client.post("/shelves/new/", {"name": "Winter", "as_list": ""}).url
    for book in books:
        found = client.post(
            arrange, open_form(client, arrange) | {"words": book.title}, follow=True
        )
        assert f'name="add" value="{book.sku}"' in found.text
        client.post(arrange, form_in(found) | {"add": book.sku})
    shelf = ann.shelves.get()
    last = shelf.items.get(entry__book=books[2]).pk
    client.post(
        arrange,
        open_form(client, arrange)
        | {f"place-{last}": "1", f"note-{last}": "Teeth.", "remove": "b"},
    )
    assert "is_featured" not in client.get(arrange).text
    client.logout()
    assert titles(page, shelf) == ["Dracula", "Emma"]
    assert "Teeth." in client.get(shelf.get_absolute_url()).text
    assert "Teeth." not in client.get("/books/c/").text + client.get("/lists/").text


def test_an_older_tab_keeps_what_was_written_since(books, client, ann):
    client.force_login(ann)
    shelf = make_list(ann, books[:1])
    older = open_form(client, arrange := f"/lists/{shelf.pk}/arrange/")
    services.add_book(shelf, books[1])
    shelf.items.update(note="New")
    client.post(arrange, older | {"description": "Cold.", "done": ""})
    assert [*shelf.items.values_list("note", flat=True), ann.shelves.get().description] == [
        "New",
        "New",
        "Cold.",
    ]


def test_a_list_shows_only_what_its_shelf_does(books, ann, page, client):
    shelf = make_list(ann, books[:2])
    change_entry(ann, books[0], audience="only-me")
    assert (
        titles(page, shelf) == ["Kim"]
        and "Read it" not in client.get(shelf.get_absolute_url()).text
    )
    change_entry(ann, books[1], audience="followers")
    assert client.get(shelf.get_absolute_url()).status_code == 404


@pytest.mark.parametrize(
    "withdraw",
    [
        lambda shelf, book: change_entry(shelf.member, book, audience="only-me"),
        lambda shelf, book: services.remove_book(shelf, book),
        lambda shelf, book: services.describe(shelf, is_featured=False),
        lambda shelf, book: type(shelf.member).objects.update(is_staff=False),
    ],
)
def test_a_staff_pick_is_signed_on_the_books_page_until_withdrawn(
    books, make_member, page, withdraw
):
    shelf = make_list(
        make_member("mo", name="Mo", is_staff=True, is_superuser=True), books[:1], is_featured=True
    )
    for path in ("/books/a/", "/"):
        assert page(path).css_first(".pick").text().split()[:3] == [
            "<b>Read",
            "it.</b>",
            "Mo," if "a" in path else "Mo",
        ]
    assert "Winter" in page("/lists/").text()
    withdraw(shelf, books[0])
    assert [page(path).css(".pick") for path in ("/books/a/", "/")] == [[], []]


def test_only_staff_with_the_permission_make_the_shops_lists(books, ann, make_member):
    for member in (ann, make_member("clerk", is_staff=True)):
        with pytest.raises(Forbidden):
            make_list(member, books, is_featured=True)


def test_notes_follow_a_merge_and_a_split(books, ann):
    change_entry(ann, books[1], status="read")
    shelf, edition = make_list(ann, books[:1]), printed(books[0])
    merge_books(books[1], books[:1])
    assert ShelfItem.objects.values_list("entry__book__sku", "note").get() == (
        "b",
        "<b>Read it.</b>",
    )
    edition.refresh_from_db()
    split_off(edition)
    assert shelf.items.values_list("entry__book__sku", "note").get() == ("a", "<b>Read it.</b>")
