from shop.models import Book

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
    assert Book.objects.values_list("title", "price", "is_listed", "year").get() == (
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
