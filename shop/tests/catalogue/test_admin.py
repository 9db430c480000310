import pytest
from selectolax.lexbor import LexborHTMLParser

from core.tests.browser_forms import open_form
from shop.catalogue import services
from shop.catalogue.models import Book

FORM = {
    "sku": "a",
    "title": "Kim",
    "author_names": "Rudyard Kipling",
    "tag_names": "travel; spies",
    "isbn": "0-306-40615-2",
    "price": "7.50",
    "stock": "5",
    "initial-stock": "5",
    "is_listed": "on",
}


def test_a_book_added_in_the_admin_is_found_at_once(staff_client, api):
    assert api()("GET", "/books?tags=spies").json()["count"] == 0
    staff_client.post("/admin/shop/book/add/", FORM)
    (item,) = api()("GET", "/books?tags=spies&q=kipling").json()["items"]
    assert (item["isbn"], item["stock"]) == ("9780306406157", 5)


def test_saving_a_form_opened_before_a_sale_does_not_undo_the_sale(staff_client, make_book):
    book = make_book("a", stock=4)
    staff_client.post(f"/admin/shop/book/{book.pk}/change/", FORM)
    assert Book.objects.values_list("title", "stock").get() == ("Kim", 4)


def test_only_the_fields_that_were_touched_are_saved(staff_client, make_book):
    book = make_book("a", title="Renamed meanwhile", is_listed=False)
    shown = {f"initial-{name}": value for name, value in FORM.items()} | {"initial-is_listed": True}
    staff_client.post(f"/admin/shop/book/{book.pk}/change/", {**FORM, **shown, "year": 1901})
    assert Book.objects.values_list("title", "editions__price", "is_listed", "year").get() == (
        "Renamed meanwhile",
        10,
        False,
        1901,
    )


def test_a_wrong_isbn_is_explained(staff_client):
    response = staff_client.post("/admin/shop/book/add/", {**FORM, "isbn": "0306406153"})
    assert "not a valid ISBN" in response.text


def test_a_book_deleted_in_the_admin_leaves_the_counts(staff_client, make_book, api):
    book = make_book("a", tags="sea")
    assert api()("GET", "/books?tags=sea").json()["count"] == 1
    staff_client.post(f"/admin/shop/book/{book.pk}/delete/", {"post": "yes"})
    assert api()("GET", "/books?tags=sea").json()["count"] == 0


ADD = "/admin/shop/book/add/"


def change(book):
    return f"/admin/shop/book/{book.pk}/change/"


def test_an_edited_stock_undoes_no_sale_and_counts_once(staff_client, make_book, make_order):
    form = open_form(staff_client, change(book := make_book("a")))
    make_order({book: 2})
    page = staff_client.post(change(book), form | {"stock": 8}, follow=True)
    assert Book.objects.get().stock == 6 and "is now 6" in page.text
    staff_client.post(change(book), form | {"stock": 8, "year": 1901})
    assert Book.objects.values_list("stock", "year").get() == (6, 1901)
    staff_client.post(change(book), form | {"stock": 9})
    assert Book.objects.get().stock == 7


def test_adding_the_same_book_again_is_no_error_but_another_with_its_sku_is(staff_client):
    for _ in range(2):
        assert staff_client.post(ADD, FORM).status_code == 302
    assert "already exists" in staff_client.post(ADD, FORM | {"title": "Emma"}).text
    assert Book.objects.get().title == "Kim"


def test_chosen_files_outlast_mistakes_in_other_fields(staff_client, picture, epub, stored):
    files = {"cover_upload": picture(), "ebook_upload": epub}
    for _ in range(2):
        page = LexborHTMLParser(staff_client.post(ADD, FORM | files | {"isbn": "1"}).text)
        files = {box.attrs["name"]: box.attrs["value"] for box in page.css(".upload [checked]")}
    assert "Use picture.png" in page.text()
    staff_client.post(ADD, FORM | files)
    book = Book.objects.get()
    assert (book.cover_picture.size, book.ebook_kind) == ((200, 300), "EPUB")


@pytest.mark.parametrize("kept", [f"{'0' * 32}/gone.png", "../x", "/"])
def test_a_kept_file_that_is_gone_is_asked_for_again(staff_client, kept):
    page = staff_client.post(ADD, FORM | {"ebook_upload-kept": kept})
    assert list(page.context["adminform"].form.errors) == ["ebook_upload"]


@pytest.mark.parametrize("typed", ["978-0-547-77374-2", "0-547-77374-9", "978 0 547 77374 2"])
def test_an_isbn_is_found_however_it_is_written(staff_client, make_book, typed):
    make_book("other")
    book = make_book("a", isbn="9780547773742")
    found = staff_client.get("/admin/shop/book/", {"q": typed}).context["cl"].result_list
    assert list(found) == [book]


def test_another_books_isbn_is_warned_of(make_book, staff_client):
    make_book("b", title="<Emma>", isbn="9780306406157")
    page = staff_client.post(ADD, FORM, follow=True)
    assert "has the same ISBN" in page.text and "&lt;Emma&gt;</a> (b)" in page.text


def test_deleting_a_book_in_an_unshipped_order_is_warned_of(staff_client, make_book, make_order):
    other, book = make_book("b"), make_book("a")
    order = make_order({book: 2})
    selected = {"action": "delete_selected", "_selected_action": [book.pk, other.pk]}
    single = staff_client.get(f"/admin/shop/book/{book.pk}/delete/")
    for page in (single, staff_client.post("/admin/shop/book/", selected)):
        assert f"Book a: 2 in order {order.number}" in page.text
    assert "in order" not in staff_client.get(f"/admin/shop/book/{other.pk}/delete/").text


def test_an_old_form_undoes_no_rename(staff_client, make_book):
    author = make_book("a").authors.get()
    form = open_form(staff_client, address := f"/admin/shop/author/{author.pk}/change/")
    services.rename_label(author, "Renamed")
    staff_client.post(address, form)
    assert Book.objects.get().byline == "Renamed"


def test_a_merged_authors_address_leads_to_the_one_that_was_kept(make_book, client):
    kept, other = (make_book(name, authors=name).authors.get() for name in "ab")
    services.merge_labels(kept, [other.pk])
    assert client.get(other.get_absolute_url()).url == kept.get_absolute_url()
