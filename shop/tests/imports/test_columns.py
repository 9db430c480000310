from decimal import Decimal
from io import BytesIO

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import isbn

from core.errors import Invalid
from shop.catalogue.isbn import read_isbn
from shop.catalogue.models import Book
from shop.imports.batches import read_batches
from shop.imports.cells import read_price
from shop.imports.readers import open_catalogue
from shop.tests.editions import printed


def series():
    return list(Book.objects.order_by("pk").values_list("series__name", "series_position"))


def test_series_publisher_ebook_price_and_listed(run):
    run("title,Series,Series #,Publisher,E-book price,Listed\nMort,Discworld,4,Corgi,3.50,No\n")
    book = Book.objects.get()
    assert series() == [("Discworld", 4)]
    assert (book.publisher.name, book.ebook_price, book.is_listed) == ("Corgi", 3.5, False)


def test_a_published_column_of_ones_and_zeros_is_no_year(run, make_book):
    make_book("a", year=1901)
    run("sku,title,Published\na,Kim,1\nb,Emma,0\n")
    assert list(Book.objects.order_by("sku").values_list("year", flat=True)) == [1901, None]
    assert Book.objects.listed().get().sku == "a"


def test_a_series_may_carry_its_number(run):
    run('title,series\nA,Saga #2\nB,"Saga, #1.5"\nC,Saga #1-3\nD,C# in Depth\n')
    assert series() == [("Saga", 2), ("Saga", 1.5), ("Saga", None), ("C# in Depth", None)]


def test_a_new_books_title_gives_its_series_and_stays_as_written(run, make_book):
    make_book("old", series="Chosen")
    run('sku,title\nold,"Old (Saga, #1)"\nnew,"Mort (Discworld, #4; Death, #1)"\nc,Kim (2nd ed.)\n')
    assert series() == [("Chosen", None), ("Discworld", 4), (None, None)]
    assert Book.objects.get(sku="new").title == "Mort (Discworld, #4; Death, #1)"


def test_a_book_that_may_be_meant_to_be_hidden_is_not_published(run):
    assert "neither yes nor no" in run("title,listed\nKim,yes\nEmma,later\n")
    assert Book.objects.get().title == "Kim"


def test_prices_must_fit_the_shops_currency(run, set_shop):
    set_shop(currency="JPY")
    assert "more decimal places than JPY" in run('title,price\nA,"1,200円(税込)"\nB,9.99\n')
    assert printed(Book.objects.get()).price == 1200


@pytest.mark.parametrize(
    "text", ["title,Price (EUR)\nA,5\n", "title,price\nA,29.00元\nB,39.50元\nC,22.00\n"]
)
def test_a_bare_number_in_a_column_of_another_currency_is_left_out(run, text):
    assert "column that is not in the shop's currency" in run(text)
    assert set(Book.objects.values_list("editions__price", flat=True)) == {None}


@pytest.mark.parametrize("cell", ["68.00元（全三册）", "68(元)", "RMB68元", "CNY 68.00"])
def test_remarks_and_signs_around_a_price(cell):
    assert read_price(cell, "CNY") == 68


def test_a_workbooks_numbers_and_errors(run, make_book):
    make_book("7")
    workbook, file = openpyxl.Workbook(), BytesIO()
    workbook.active.append(["sku", "title", "isbn", "price", "stock"])
    workbook.active.append([7, 1984, 306406152, "#N/A", 3.0])
    workbook.active.append([8, "Kim", None, 1, 1.234])
    workbook.save(file)
    assert "1 updated, 0 unchanged, 1 skipped" in run(file.getvalue())
    stored = Book.objects.values_list("title", "isbn", "editions__price", "stock").get()
    assert stored == ("1984", "9780306406157", Decimal(10), 3)


def test_a_rounded_isbn_is_not_guessed_even_if_its_check_digit_agrees():
    rounded = next(filter(isbn.is_valid, (f"978{n:03}0000000" for n in range(1000))))
    with pytest.raises(Invalid, match="rounded"):
        read_isbn(rounded)


@given(st.integers(0, 10**9 - 1), st.sampled_from(["", "978", "979", "977"]))
def test_check_digits_agree_with_stdnum(number, prefix):
    for text in (f"{prefix}{number:09}{check}" for check in "0123456789X"):
        if isbn.is_valid(text) and not (prefix and text.endswith("0" * 7)):
            assert read_isbn(text) == isbn.to_isbn13(text)
        else:
            with pytest.raises(Invalid):
                read_isbn(text)


@pytest.mark.parametrize(
    ("name", "taken", "skipped", "with_isbn", "authors", "in_series"),
    [
        ("goodbooks", 10_000, 0, 9200, ["Suzanne Collins"], "The Hunger Games"),
        ("goodreads", 11_123, 4, 11_100, ["J.K. Rowling", "Mary GrandPré"], "Harry Potter"),
        ("douban", 6568, 16, 6300, ["[美] 卡勒德·胡赛尼"], "卡勒德·胡赛尼作品"),
    ],
)
@pytest.mark.slow
def test_published_files(db, shared_data, name, taken, skipped, with_isbn, authors, in_series):
    batches = list(read_batches(open_catalogue(shared_data / "books" / f"as-published-{name}.csv")))
    edits = [edit for batch in batches for edit in batch.edits.values()]
    outcomes = [outcome for batch in batches for _line, outcome, _text in batch.remarks]
    assert (len(edits), outcomes.count("skipped")) == (taken, skipped)
    assert name != "goodbooks" or len(outcomes) < 800
    assert sum("isbn" in edit.values for edit in edits) > with_isbn
    assert [*edits[0].authors.values(), *edits[0].series.values()] == [*authors, in_series]
