import csv
import random
from decimal import Decimal
from io import BytesIO

import openpyxl
import pytest
from django.core.management import CommandError

from core.errors import Invalid
from shop.catalogue.edits import Edit
from shop.catalogue.models import Book
from shop.catalogue.names import read_authors, read_name, read_tags
from shop.catalogue.services import delete_books, save_books
from shop.imports import export

HOSTILE = [
    *("=1+1", "+1", "-", "@x", "'", "'=x", "''", '="0"', "#N/A", "NA", "null", "None", "Total"),
    *('"', ",", ";", "|", "/", "、", "\t", "\r\n", "\n", " ", "\u00a0", "\u2028", "\x00", "\x1a"),
    *("<r>", "</r>", "&amp;", "_x000D_", "\\N", "\ufffd", "\ufeff", "007", "1E5", "1,5", "%s"),
    *("Woolf, Virginia", "Ann Lee/Bo Wu", " #2", " (Saga, #1)", "𠮷📚", "e\u0301", "שלום", "title"),
]


def hostile_books(chance, count):
    def text():
        return "".join(chance.choices(HOSTILE, k=chance.choice([1, 1, 2, 4])))

    def amount():
        return chance.choice([None, Decimal(0), Decimal(chance.randrange(10**12)) / 100])

    skus = {"NA", "-", "=1", "'007", "007", "Total", *map(str, range(count))}
    for sku in sorted(skus):
        values = {
            "title": next(iter(read_name(text()).values()), "Untitled"),
            "isbn": chance.choice(["", "9780306406157"]),
            "year": chance.choice([None, 0, -700, 2006]),
            "language": chance.choice(["", "en", "nan", "-"]),
            "description": text(),
            "series_position": chance.choice([None, Decimal(0), Decimal("1.25"), Decimal(100)]),
            "price": amount(),
            "ebook_price": amount(),
            "stock": chance.choice([0, 1234]),
            "is_listed": chance.random() < 0.5,
        }
        names = read_authors(text()), read_tags(text()), read_name(text()), read_name(text())
        yield Edit(sku, values, *names)


def catalogue():
    columns = [
        *("sku", "title", "byline", "isbn", "year", "language", "description", "series_position"),
        *("from_price", "ebook_price", "stock", "is_listed", "series__key", "publisher__key"),
    ]
    return [
        list(Book.objects.order_by("pk").values_list(*columns)),
        set(Book.objects.values_list("sku", "credits__position", "credits__author__key")),
        set(Book.objects.values_list("sku", "tags__slug")),
    ]


@pytest.mark.main_flow
@pytest.mark.parametrize(("seed", "format"), list(enumerate(["csv", "tsv", "xlsx"])))
def test_an_export_imports_back_unchanged(command, tmp_path, monkeypatch, seed, format):
    monkeypatch.setattr(export, "BATCH_SIZE", 70)
    count = len(save_books(list(hostile_books(random.Random(seed), 300))))
    before, file = catalogue(), tmp_path / f"books.{format}"
    command("export_books", file)
    assert command("import_books", file) == f"0 added, 0 updated, {count} unchanged, 0 skipped.\n"
    delete_books(list(Book.objects.values_list("pk", flat=True)))
    command("import_books", file)
    assert catalogue() == before


def test_names_with_commas_stay_whole_when_no_book_has_two(command, make_book, tmp_path):
    make_book("a", authors="Ann Lee, Bo Wu", tags="war, peace")
    make_book("b", authors="Cy Ng, Di Ho", tags="this|that")
    command("export_books", tmp_path / "books.csv")
    assert "2 unchanged" in command("import_books", tmp_path / "books.csv")


def test_no_exported_cell_runs_as_a_formula(staff_client):
    save_books(list(hostile_books(random.Random(9), 100)))
    text = staff_client.get("/admin/shop/bookimport/export/csv/").getvalue().decode("utf-8-sig")
    cells = {cell for row in csv.reader(text.splitlines(keepends=True)) for cell in row}
    assert {cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))} == {"-700"}
    data = staff_client.get("/admin/shop/bookimport/export/xlsx/").getvalue()
    sheet = openpyxl.load_workbook(BytesIO(data)).active
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}


def test_the_book_list_exports_what_it_shows(staff_client, make_book):
    make_book("shown")
    make_book("hidden", is_listed=False)
    address = "/admin/shop/bookimport/export/tsv/?is_listed__exact=1"
    assert address in staff_client.get("/admin/shop/book/?is_listed__exact=1").text
    rows = staff_client.get(address).getvalue().splitlines()[1:]
    assert [row.split(b"\t")[0] for row in rows] == [b"shown"]


def test_a_failed_export_leaves_the_earlier_one(command, make_book, tmp_path):
    make_book("a", description="x" * 40_000)
    (file := tmp_path / "books.xlsx").write_text("earlier")
    with pytest.raises(Invalid, match="Choose CSV"):
        command("export_books", file)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(("name", "cause"), [("a.pdf", "--format"), ("no/a.csv", "Cannot write")])
def test_a_file_that_cannot_be_written_is_refused(command, tmp_path, name, cause):
    with pytest.raises(CommandError, match=cause):
        command("export_books", tmp_path / name)
