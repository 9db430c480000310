import pytest
from django.core.management import CommandError

from shop.catalogue.models import Book
from shop.catalogue.views import redirect_former_sku

PAPERBACK, HARDBACK = "9780306406157", "9780140449136"


def stored(*columns):
    columns = ["from_price" if name == "price" else name for name in columns]
    return list(Book.objects.order_by("pk").values_list(*columns))


@pytest.mark.parametrize("damaged", ["9780140449137", "9.78014E+12"])
def test_a_damaged_isbn_never_overwrites_another_manuscript(run, damaged):
    run(f"title,author,isbn,price\nKim,Kipling,{PAPERBACK},5\n")
    rows = f"title,author,isbn,price\nKim,Kipling,{damaged},30\nEmma,Austen,{damaged},7\n"
    assert "Line 2 skipped: Its ISBN is damaged" in run(rows)
    assert "0 added, 0 updated, 1 unchanged" in run(rows)
    assert stored("title", "price") == [("Kim", 5), ("Emma", 7)]


def test_later_rows_go_by_an_isbn_that_the_file_has_changed(run, make_book):
    make_book("kim", isbn=PAPERBACK)
    said = run(f"sku,title,isbn\nkim,Kim,{HARDBACK}\n,Kim,{HARDBACK}\n,Emma,{PAPERBACK}\n")
    assert "Line 3 skipped: It is the same book as line 2" in said
    assert stored("title", "isbn") == [("Kim", HARDBACK), ("Emma", PAPERBACK)]


@pytest.mark.parametrize("saved", ["9.78031E+12", "9,78031E+12", "123"])
def test_a_sku_that_a_spreadsheet_damaged_doubles_no_book(run, saved):
    run(f"sku,title\n{PAPERBACK},Kim\n00123,Emma\n")
    with pytest.raises(CommandError, match="no row"):
        run(f"sku;title\n{saved};Again\n")
    assert stored("title") == [("Kim",), ("Emma",)]


def test_skus_that_differ_only_by_zeros_may_share_a_file(run):
    run("sku,title\n007,Kim\n")
    assert "1 added, 0 updated, 1 unchanged" in run('sku,title\n"=""007""",Kim\n7,Emma\n')


def test_a_generated_sku_is_no_number_for_a_spreadsheet_to_round(run):
    run(f"title,isbn\nKim,{PAPERBACK}\nEmma,\n")
    assert [sku[:5] for (sku,) in stored("sku")] == ["isbn-", "book-"]


def test_a_remark_in_a_heading_may_tell_two_columns_apart(run):
    run("Title (original),Title,Price (e-book),Price (print)\nDer Process,The Trial,3,9\n")
    assert stored("title", "price", "ebook_price") == [("The Trial", 9, 3)]


@pytest.mark.parametrize(
    "mendings",
    [[f",{PAPERBACK}"], ["kim,123"], [f"kim,{PAPERBACK}"], [f",{PAPERBACK}", f"kim,{PAPERBACK}"]],
)
def test_a_row_whose_isbn_is_mended_or_that_gains_a_sku_is_the_same_book(run, mendings):
    header = "title,author,stock,sku,isbn\n"
    run(f"{header}Kim,Kipling,4,,123\n")
    for mended in mendings:
        assert "0 added, 1 updated" in run(f"{header}Kim,Kipling,4,{mended}\n")
    assert "1 unchanged" in run(f"{header}Kim,Kipling,4,{mended}\n")
    (book,) = Book.objects.all()
    assert (book.stock, book.sku == "kim") == (4, mended.startswith("kim"))


def test_a_generated_sku_still_finds_its_book(run, rf):
    run("title\nKim\n")
    generated = Book.objects.get().sku
    run("sku,title\nkim,Kim\n")
    run(f"sku,title,price\n{generated},Kim,3\n")
    assert stored("sku", "price") == [("kim", 3)]
    assert redirect_former_sku(rf.get("/"), generated).url == "/books/kim/"


def test_a_second_manuscript_or_copy_takes_no_other_rows_book(run):
    run("sku,title,isbn\n,Kim,\nemma,Emma,\n")
    rows = f"sku,title,isbn\n,Kim,{PAPERBACK}\nused,Kim,\n,Kim,\nsigned,Emma,\n"
    assert "3 added, 0 updated, 1 unchanged" in run(rows)
