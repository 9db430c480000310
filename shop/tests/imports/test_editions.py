from datetime import date
from io import StringIO

import pytest
from django.core.management import call_command

from shop.catalogue.models import Book, Edition
from shop.catalogue.services import delete_books, delete_editions
from shop.imports import batches
from shop.merges.services import merge_books, split_off
from shop.tests.editions import ledger, stock

EDITIONS = """sku,work,title,authors,isbn,tags,description,format,condition,price,stock
hb,1,Salt,Ines Varga,9781999900014,fiction,,Hardcover,,28,6
other,2,Ferry,Tom Okafor,,,,,,30,0
pb,1,Salt (pb),Ines Varga,9781999900021,sea,A farm.,Paperback,New,18,14
used,1,,,9781999900021,,,paperback,Used - Very Good,8,1
"""


@pytest.fixture
def load(db, tmp_path):
    def load(text, *options):
        (file := tmp_path / "books.csv").write_text(text)
        call_command("import_books", file, *options, stdout=(said := StringIO()))
        return said.getvalue()

    return load


@pytest.fixture
def export(tmp_path):
    def export():
        call_command("export_books", file := tmp_path / "out.csv", stdout=StringIO())
        return file.read_text("utf-8-sig")

    return export


def works():
    books = Book.objects.unmerged().order_by("pk")
    return {book.title: [e.sku for e in book.editions.order_by("pk")] for book in books}


@pytest.mark.main_flow
@pytest.mark.parametrize("size", [1, 500])
def test_rows_that_share_a_work_are_one_book(load, monkeypatch, size):
    monkeypatch.setattr(batches, "BATCH_SIZE", size)
    assert "4 added" in load(EDITIONS, "--dry-run") and works() == {}
    assert "has that line's title" in load(EDITIONS)
    load(EDITIONS)
    assert works() == {"Salt": ["hb", "pb", "used"], "Ferry": ["other"]}
    book = Book.objects.get(sku="hb")
    assert (book.description, book.tags.count(), book.byline) == ("A farm.", 2, "Ines Varga")
    assert (Edition.objects.get(sku="used").condition, ledger("pb")) == (
        "very-good",
        [(14, "import")],
    )


def test_the_same_file_again_changes_nothing(load):
    load(EDITIONS)
    assert "0 added, 0 updated, 4 unchanged" in load(EDITIONS)


def test_a_later_file_joins_a_work_only_under_its_title(load):
    load(EDITIONS)
    load("sku,work,title,description,format\nbig,1,Salt,,hardback\nnew,2,Another,,\n")
    assert works() == {"Salt": ["hb", "pb", "used", "big"], "Ferry": ["other"], "Another": ["new"]}
    assert Book.objects.get(sku="hb").description == "A farm."


def test_without_that_column_formats_go_by_title_and_authors(load):
    text = "title,authors,isbn,binding,condition\n"
    text += "Kim,R K,9781999900021,pb,New\nKim,R K,9781999900021,pb,Good\nKim,Other,,hb,\n"
    assert "3 added" in load(text) and "3 unchanged" in load(text)
    assert [book.editions.count() for book in Book.objects.order_by("pk")] == [2, 1]


def test_the_column_merges_stored_books_and_an_old_file_undoes_nothing(load, export):
    old = "sku,title,price\nhb,Kim,20\npb,Kim pb,9\n"
    load(old)
    assert (
        "pb: book – → hb" in load("sku,work\nhb,kim\npb,kim\n", "--dry-run") and len(works()) == 2
    )
    load("sku,work\nhb,kim\npb,kim\n")
    load(old.replace("9", "8"))
    assert works() == {"Kim": ["hb", "pb"]} and Book.objects.get(sku="hb").from_price == 8
    exported = export()
    split_off(Edition.objects.get(sku="pb"))
    assert "2 unchanged" in load(exported) and len(works()) == 2


def test_an_export_loads_back_and_into_an_empty_shop(load, export):
    load(EDITIONS)
    load(
        "sku,work,format,price,sale_price,sale_until,release_date,"
        "weight (kg),signed,condition_note\n"
        "hb,1,,28,20,31.12.2030,9 March 2031,0.35,yes,Bookplate\neb,1,e-book,5,,,,,,\n"
    )
    columns = [f.name for f in Edition._meta.fields if f.editable and f.name not in ("id", "book")]
    columns += ["book__sku", "book__title", "book__description"]
    before, text = set(Edition.objects.values_list(*columns)), export()
    edition = Edition.objects.get(sku="hb")
    assert (edition.weight, edition.release_date, edition.current_price) == (
        350,
        date(2031, 3, 9),
        20,
    )
    assert "0 added, 0 updated, 5 unchanged, 0 skipped" in load(text)
    delete_books(list(Book.objects.values_list("pk", flat=True)))
    load(text)
    assert set(Edition.objects.values_list(*columns)) == before


@pytest.mark.parametrize(
    ("column", "cell", "remark"),
    [
        ("release_date", "03/04/2031", "is not one day"),
        ("weight", "0.35", "is not a weight"),
        ("format", "scroll", "is none of"),
        ("format", "ebook", "cannot become"),
        ("condition", "mouldy", "skipped"),
    ],
)
def test_an_unclear_cell_is_named_and_not_guessed(load, column, cell, remark):
    load(EDITIONS)
    before = list(Edition.objects.values())
    assert remark in load(f"sku,{column}\nhb,{cell}\nother,\n")
    assert list(Edition.objects.values()) == before


def test_a_work_has_one_ebook(load):
    load("sku,title,ebook_price\na,Kim,4\n")
    said = load("sku,work,title,format,price\ne1,a,Kim,ebook,5\ne2,a,Kim,ebook,6\n")
    assert "has an e-book already" in said and works() == {"Kim": ["a", "e1"]}


def test_a_delivery_note_adds_and_changes_nothing_else(load):
    load(EDITIONS)
    note = (
        'ISBN,Title,Qty\n9781999900014,"SALT, THE",5\n9781999900021,SALT,2\n9781999900014,SALT,1\n'
    )
    load(note + "9781999900038,New,3\n", "--stock", "add")
    assert ledger("hb") == [(6, "import"), (5, "delivery"), (1, "delivery")]
    assert (stock("pb"), stock("used"), stock("isbn-9781999900038")) == (
        16,
        1,
        3,
    ) and "Salt" in works()


def test_set_takes_even_an_old_figure_and_keep_takes_none(load, make_order):
    load(EDITIONS)
    make_order({Book.objects.get(sku="hb"): 2})
    load(EDITIONS)
    load(EDITIONS.replace("28,6", "29,50"), "--stock", "keep")
    assert (stock("hb"), Edition.objects.get(sku="hb").price) == (4, 29)
    load(EDITIONS, "--stock", "set")
    assert stock("hb") == 6


def test_a_sale_price_of_nothing_gives_no_book_away(load):
    assert "sale price of 0" in load("sku,title,price,sale_price\na,A,5,0.00\n")
    assert Edition.objects.get().current_price == 5


def test_a_suppliers_sku_may_repeat_on_a_delivery_note(load):
    load("title,isbn,stock\nKim,9781999900021,1\n")
    load("sku,title,isbn,stock\n" + "S1,Kim,9781999900021,2\n" * 2, "--stock", "add")
    assert list(Edition.objects.values_list("book__title", "stock")) == [("Kim", 5)]


def test_an_ebooks_own_row_has_its_price(load, api, ann):
    load("sku,work,title,format,price,ebook_price\ne,w,A,ebook,5,\np,w,A,paperback,10,\n")
    assert Edition.objects.get(sku="e").price == 5
    assert api()("GET", "/books/p").json()["price"] == "10.00"


def test_a_forthcoming_books_ebook_is_forthcoming(load, next_month):
    load(f"sku,title,price,ebook_price,release_date\na,A,10,4,{next_month}\n")
    assert [edition.release_date for edition in Edition.objects.all()] == [next_month] * 2


def test_a_merged_books_deleted_edition_can_come_back(make_book, load, staff_client):
    merge_books(make_book("hb"), [make_book("pb")])
    delete_editions([Edition.objects.get(sku="pb").pk])
    assert "no edition left" in staff_client.get("/admin/shop/merge/").text
    assert "1 added" in load("sku,title,price,stock\npb,Book pb,5,1\n")
    assert works() == {"Book hb": ["hb", "pb"]}
    split_off(Edition.objects.get(sku="pb"))
    assert works() == {"Book hb": ["hb"], "Book pb": ["pb"]}
