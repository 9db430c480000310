from decimal import Decimal
from functools import partial
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from core.errors import Invalid
from shop.catalogue.edits import Edit
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import Author, Book
from shop.catalogue.names import read_tags
from shop.catalogue.services import save_books
from shop.imports.cells import read_price, read_stock, read_year
from shop.tests.editions import printed

FILE = """sku,title,authors,isbn,year,language,tags,price,stock
a,"Kim, a novel",Rudyard Kipling; A. Editor,0306406152,1901,eng,travel; Spy Story,7.50,3
b,Odyssey,Homer,,-700,eng,sea,9,0
"""


@pytest.mark.main_flow
def test_a_file_imports_and_a_second_time_changes_nothing(run):
    assert "2 added" in run(FILE)
    book = Book.objects.get(sku="a")
    assert (book.title, book.byline) == ("Kim, a novel", "Rudyard Kipling, A. Editor")
    assert (book.isbn, book.year, printed(book).price, book.stock) == (
        "9780306406157",
        1901,
        7.5,
        3,
    )
    assert {tag.slug for tag in book.tags.all()} == {"travel", "spy-story"}
    assert "0 added, 0 updated, 2 unchanged" in run(FILE)


def test_a_dry_run_reports_and_saves_nothing(run):
    assert "2 added" in run(FILE, "--dry-run")
    assert not Book.objects.exists()


def test_a_missing_column_leaves_its_field_alone(run):
    run(FILE)
    assert "1 updated" in run("SKU;Qty\na;12\n", "--stock", "set")
    book = Book.objects.get(sku="a")
    assert (book.stock, printed(book).price, book.tags.count(), book.authors.count()) == (
        12,
        7.5,
        2,
        2,
    )


def test_rows_without_a_sku_match_on_isbn_and_then_on_title_and_author(run):
    run(FILE)
    rows = "title,author,isbn,stock\nKim,X,9780306406157,8\nODYSSEY,homer,,9\nOdyssey,Joyce,,1\n"
    assert "1 added, 2 updated" in run(rows)
    assert "0 added, 0 updated, 3 unchanged" in run(rows)


def test_different_isbns_never_merge_and_empty_ones_join_nothing(run):
    rows = "title,isbn\nKim,0306406152\nKim,0140449132\nEmma,\nPersuasion,\n"
    assert "4 added" in run(rows)


@pytest.mark.main_flow
def test_skus_that_mysql_would_confuse_stay_apart(run):
    assert "4 added" in run("sku,title\nab,One\nAB,Two\n📚,Three\n📕,Four\n")
    assert Book.objects.get(sku="📕").title == "Four"


def test_bad_rows_are_listed_and_the_good_ones_taken(run):
    bad = ["c,,X,,,,,1,1", "d,D,X,,,,,-4,1", "e/f,E,X,,,,,1,1", "a,Again,X,,,,,1,1"]
    said = run(FILE + "\n".join([*bad, f"g,{'x' * 501},X,,,,,1,1"]))
    for line, reason in enumerate(["no title", "not a price", "slash", "line 2", "500"], start=4):
        assert reason in next(row for row in said.splitlines() if row.startswith(f"Line {line} "))
    assert "2 added, 0 updated, 0 unchanged, 5 skipped" in said


@pytest.mark.parametrize(
    ("title", "author", "encoding"),
    [
        ("운수 좋은 날", "현진건", "cp949"),
        ("三国演义", "罗贯中", "gb18030"),
        ("É", "Zola", "utf-8-sig"),
    ],
)
def test_a_file_saved_another_way_is_the_clean_file(run, title, author, encoding):
    run(f"title,author,price\n{title},{author},5.50\n")
    saved = f"Spring list\r\n\r\nTitle;Author;Price\r\n{title};{author};5,50\r\n".encode(encoding)
    assert "0 added, 0 updated, 1 unchanged" in run(saved)


def test_undecodable_bytes_cost_only_their_rows(run):
    said = run("title\nÉmile\n红楼梦\n".encode() + b"Bro\xffken\nKim\n")
    assert "Line 4 skipped: It holds bytes" in said and "3 added" in said


def test_a_row_of_totals_is_no_book(run):
    assert "row of totals" in run("title,author,price\nKim,Kipling,5\nTotal,,5\n")
    assert Book.objects.get().title == "Kim"


def test_a_spreadsheet_error_wipes_nothing(run):
    run(FILE)
    assert "The price cell is the error #N/A" in run("sku,price,tags\na,#N/A,#REF!\n")
    book = Book.objects.get(sku="a")
    assert (printed(book).price, book.tags.count()) == (7.5, 2)


def test_setting_the_stock_of_an_ordered_book_is_pointed_out(run, make_order):
    run(FILE)
    make_order({Book.objects.get(sku="a"): 1})
    assert "Open orders hold copies of “a”" in run("sku,stock\na,3\n")


def test_two_imports_at_once_both_finish(race):
    edits = [Edit(str(n), {"title": "T"}, tags=read_tags("a;b")) for n in range(200)]
    race([partial(save_books, edits)] * 3)
    assert Book.objects.filter(tags__slug="a").count() == 200


def test_a_damaged_isbn_is_reported_only_if_the_other_one_is_no_use(run):
    others = "".join(f"Book {n},9.780{n}E+12,\n" for n in range(30))
    said = run(f"title,isbn13,isbn\nKim,9.78031E+12,306406152\n{others}")
    assert "Line 2 " not in said and said.count("spreadsheet rounded") == 10
    assert "20 more are like these" in said
    assert Book.objects.get(title="Kim").isbn == "9780306406157"


def test_the_command_asks_what_a_quantity_means_only_where_it_matters(run, make_book):
    make_book("old")
    assert "1 added" in run("sku,title,Qty\na,Kim,2\n")
    with pytest.raises(CommandError, match=r"count or a delivery.*--stock add"):
        run("sku,title,Qty\nb,Emma,2\na,Kim,9\n")
    assert dict(Book.objects.values_list("sku", "stock")) == {"old": 5, "a": 2}


def test_a_price_in_another_currency_is_not_taken_for_the_shops(run):
    assert "shop's currency" in run("title,price\nKim,29.00元\n")
    assert printed(Book.objects.get()).price is None


def test_a_file_with_nothing_to_import_fails(run):
    with pytest.raises(CommandError, match="no row"):
        run("sku,title\n")


@pytest.mark.parametrize(
    "cell",
    ['="0306406152"', "306406152", "306406152.0", "306,406,152", "ISBN-13: 978-0-306-40615-7"],
)
def test_isbn_spellings(cell):
    assert read_isbn(cell) == "9780306406157"


@pytest.mark.parametrize(
    "cell", ["1234.5", "1,234.50", "1.234,50", "1 234,5", "$1234.50", "1.2345E+03", "1234.5 USD"]
)
def test_price_spellings(cell):
    assert read_price(cell, "USD") == Decimal("1234.50")


@pytest.mark.parametrize("cell", ["1,234", "1.2345", "12,34.5", "-1", "(5)", "free", "1e9", "NaN"])
def test_an_ambiguous_or_impossible_price_is_refused(cell):
    with pytest.raises(Invalid):
        read_price(cell, "USD")


def test_whole_amounts_may_have_thousands_marks():
    assert read_price("12,000원", "KRW") == read_stock("12,000") == read_stock("12000.0") == 12000


@pytest.mark.parametrize("cell", ["2006", "2006.0", "2006-5", "9/16/2006", "16.9.2006", "May 2006"])
def test_year_spellings(cell):
    assert read_year(cell) == 2006


@pytest.mark.parametrize(
    ("cells", "count"),
    [
        (["García Márquez, Gabriel José", "Woolf, Virginia", "Le Guin, Ursula Kroeber"], 3),
        (["García Márquez, Gabriel José", "AC/DC"], 2),
        (["Ann Lee, Bo Wu", "Cy Ng, Di Ho, Ed Oz"], 5),
        (["Ann Lee/Bo Wu", "鲁迅/胡适"], 4),
        (["Ann Lee, Bo Wu", "Cy Ng, Di Ho; Ed Oz"], 3),
    ],
)
def test_the_whole_column_decides_what_parts_two_authors(run, cells, count):
    run("title,author\n" + "".join(f'Book {n},"{cell}"\n' for n, cell in enumerate(cells)))
    assert Author.objects.count() == count


@pytest.mark.slow
def test_the_real_catalogue_gives_the_known_tag_counts(api, shared_data):
    call_command("import_books", shared_data / "books" / "catalogue.csv", stdout=StringIO())
    known = {
        "": 10_000,
        "fantasy,young-adult": 2293,
        "horror|mystery": 4033,
        "fantasy,-young-adult": 1972,
        "fantasy,horror|mystery,-romance": 1105,
    }
    assert {tags: api()("GET", f"/books?tags={tags}").json()["count"] for tags in known} == known


def test_an_overlong_description_is_left_out_and_the_row_is_taken(run, make_book):
    make_book("a", description="Short.")
    assert "over 100000 characters" in run(f"sku,stock,description\na,9,{'x' * 100_001}")
    assert Book.objects.values_list("stock", "description").get() == (9, "Short.")
