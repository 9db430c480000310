"""An export is edited in a spreadsheet while the shop goes on, and is imported again."""

import csv

import openpyxl
import pytest

from shop.catalogue.edits import Edit
from shop.catalogue.models import Author, Book, Publisher, Series, Tag
from shop.catalogue.services import delete_books, merge_labels, rename_label, save_books
from shop.tests.editions import change_books

MARK = "export_mark (keep this column)"


class Sheet:
    def __init__(self, command, path):
        self.command, self.path = command, path
        command("export_books", path)
        if path.suffix == ".xlsx":
            header, *rows = openpyxl.load_workbook(path).active.values
        else:
            header, *rows = csv.reader(path.read_text("utf-8-sig").splitlines())
        self.rows = {row[0]: dict(zip(header, row, strict=True)) for row in rows}

    def __getitem__(self, sku):
        return self.rows[sku]

    def drop(self, *columns):
        for row in self.rows.values():
            for column in columns:
                row.pop(column, None)

    def load(self, *options):
        """Saved in another order, of rows and of columns."""
        rows = list(self.rows.values())[::-1]
        header = sorted(rows[0])
        table = [header, *([row[name] for name in header] for row in rows)]
        if self.path.suffix == ".xlsx":
            workbook = openpyxl.Workbook()
            for row in table:
                workbook.active.append(row)
            workbook.save(self.path)
        else:
            with self.path.open("w", newline="") as file:
                csv.writer(file, delimiter=";").writerows(table)
        return self.command("import_books", self.path, *options)


@pytest.fixture
def kim(make_book):
    make_book("emma", authors="J. Austen", tags="love", series="Old", publisher="Pengiun")
    return make_book("kim", authors="Jane Austen", tags="romance", series="Classics")


@pytest.fixture(params=["csv", "xlsx"])
def sheet(request, command, tmp_path, kim):
    return Sheet(command, tmp_path / f"books.{request.param}")


def stored(sku, *columns):
    columns = [f"editions__{name}" if name == "price" else name for name in columns]
    return Book.objects.filter(editions__sku=sku).values_list(*columns).get()


@pytest.mark.main_flow
def test_only_what_was_edited_is_applied(sheet, kim, make_order):
    make_order({kim: 2})
    save_books([Edit("kim", {"title": "Retitled"}), Edit("emma", {"price": 3})])
    sheet["kim"]["price"] = "12,5"
    assert "Line 2 changes kim: price 10.00 → 12.50\n" in sheet.load("--dry-run")
    assert "1 updated, 1 unchanged" in sheet.load()
    assert stored("kim", "title", "price", "stock") == ("Retitled", 12.5, 3)
    assert stored("emma", "price") == (3,)


def test_an_edited_stock_moves_by_the_difference_and_once(sheet, kim, make_order):
    make_order({kim: 2})
    sheet["kim"].update(stock=8, price=11)
    sheet.load("--dry-run")
    assert "stock 3 → 6" in sheet.load()
    make_order({kim: 1})
    save_books([Edit("kim", {"price": 13})])
    assert "0 updated" in sheet.load()
    sheet["kim"]["year"] = 1901
    sheet.load()
    assert stored("kim", "stock", "price", "year") == (5, 13, 1901)
    sheet["kim"]["stock"] = 9
    sheet.load()
    assert stored("kim", "stock") == (6,)


def test_an_edit_imported_twice_at_once_counts_once(sheet, command, race):
    sheet["kim"]["stock"] = 8
    sheet.load("--dry-run")
    race([lambda: command("import_books", sheet.path)] * 2)
    assert stored("kim", "stock") == (8,)


def test_more_cannot_be_taken_off_than_is_left(sheet, kim, make_order):
    make_order({kim: 2})
    sheet["kim"]["stock"] = 0
    assert "stock 3 → 0" in sheet.load()
    sheet["kim"]["stock"] = 4
    assert "stock 0 → 2" in sheet.load()


def test_an_unedited_copy_of_the_file_does_not_undo_an_edited_one(sheet):
    sheet["kim"].update(stock=8, price=11)
    sheet.load()
    sheet["kim"].update(stock=5, price=10)
    assert "as it was exported" in sheet.load()
    assert stored("kim", "stock", "price") == (8, 11)


@pytest.mark.parametrize("dropped", [[], [MARK]])
def test_merges_renames_and_deletions_stand(sheet, make_book, dropped):
    for model, kept in ((Author, "Jane Austen"), (Tag, "romance"), (Series, "Classics")):
        merge_labels(model.objects.get(name=kept), model.objects.values_list("pk", flat=True))
    rename_label(Publisher.objects.get(), "Penguin")
    delete_books([Book.objects.get(sku="kim").pk])
    sheet.drop(*dropped)
    sheet["emma"]["tags"] += "; new"
    sheet["kim"]["price"] = 1
    assert "Line 2 skipped: “kim” has been deleted" in sheet.load()
    names = stored("emma", "byline", "series__name", "publisher__name")
    assert names == ("Jane Austen", "Classics", "Penguin") and Book.objects.count() == 1
    assert set(Tag.objects.values_list("name", flat=True)) == {"romance", "new"}


def test_a_deleted_book_comes_back_once_its_mark_is_emptied(sheet, kim):
    delete_books([kim.pk])
    sheet["kim"][MARK] = ""
    assert "1 added" in sheet.load()


def test_an_empty_shop_takes_the_whole_file_and_then_only_its_edits(sheet, make_order):
    delete_books(list(Book.objects.values_list("pk", flat=True)))
    sheet["kim"]["stock"] = 8
    assert "2 added" in sheet.load()
    make_order({Book.objects.get(sku="kim"): 2})
    assert "2 unchanged" in sheet.load()
    assert stored("kim", "stock", "byline") == (6, "Jane Austen")


def test_another_shop_with_the_same_skus_takes_the_whole_file(sheet, make_book):
    delete_books(list(Book.objects.values_list("pk", flat=True)))
    make_book("kim", price=1, stock=1)
    sheet.load()
    assert stored("kim", "price", "stock") == (10, 5)


@pytest.mark.parametrize("sku", ["new", ""])
def test_a_copied_row_is_a_whole_new_book(sheet, make_order, sku):
    sheet.rows["copy"] = sheet["kim"] | {"sku": sku, "title": "New"}
    assert "1 added, 0 updated" in sheet.load()
    make_order({(new := Book.objects.get(title="New")): 2})
    assert "3 unchanged" in sheet.load()
    assert stored(new.sku, "price", "stock", "byline") == (10, 3, "Jane Austen")


@pytest.mark.parametrize("dropped", [["sku"], ["title", "authors", "series_position", "tags"]])
def test_rows_and_columns_may_be_deleted(sheet, kim, make_order, dropped):
    make_order({kim: 2})
    del sheet.rows["emma"]
    sheet["kim"].update(title="Retitled", stock=6)
    sheet.drop(*dropped)
    assert "0 added, 1 updated" in sheet.load()
    assert stored("kim", "stock", "byline") == (4, "Jane Austen")


def test_a_file_cut_down_to_a_few_columns_brings_back_no_sold_copy(sheet, kim, make_order):
    make_order({kim: 2})
    sheet.drop(*(sheet["kim"].keys() - {"sku", "price", "stock"}))
    sheet["kim"]["price"] = 12
    assert "stays 3" in sheet.load()
    assert stored("kim", "price", "stock") == (12, 3)


@pytest.mark.parametrize("mark", [lambda sheet: sheet["emma"][MARK], lambda sheet: "1"])
def test_a_row_with_the_wrong_mark_is_skipped(sheet, mark):
    sheet["kim"].update({MARK: mark(sheet), "stock": 9})
    assert "Line 2 skipped: Its export_mark is damaged, or" in sheet.load()
    assert stored("kim", "stock") == (5,)


def test_an_export_from_before_there_were_marks_brings_back_no_sold_copy(sheet, kim, make_order):
    change_books(exported_stock=None)
    sheet.drop(MARK)
    make_order({kim: 2})
    sheet["kim"]["price"], sheet["emma"]["stock"] = 12, 9
    assert "stays 3" in sheet.load()
    assert (stored("kim", "price", "stock"), stored("emma", "stock")) == ((12, 3), (9,))
    assert "stays 3" in sheet.load()


def test_such_an_export_sets_a_figure_that_the_sales_cannot_explain(sheet, kim, make_order):
    change_books(exported_stock=None)
    sheet.drop(MARK)
    make_order({kim: 2})
    sheet["kim"]["stock"] = 20
    sheet.load()
    assert stored("kim", "stock") == (20,)


def test_the_owners_own_file_again_brings_back_no_sold_copy(run, make_order):
    run("sku,title,price,stock\nkim,Kim,5,5\n")
    make_order({Book.objects.get(): 2})
    for price in (6, 7):
        assert "stays 3" in run(f"sku,title,price,stock\nkim,Kim,{price},5\n")
    run("sku,stock\nkim,5\n")
    assert stored("kim", "price", "stock") == (7, 5)


def test_a_file_with_a_former_spelling_finds_its_book_and_the_present_name(run):
    run("title,author\nEmma,J. Austen\n")
    rename_label(Author.objects.get(), "Jane Austen")
    assert "1 added, 0 updated, 1 unchanged" in run("title,author\nEmma,J. Austen\nX,J. Austen\n")
    assert Author.objects.get().name == "Jane Austen"


def test_prices_exported_in_another_currency_are_left_out(sheet, set_shop):
    set_shop(currency="JPY")
    sheet["kim"].update(price="12.50", stock=6)
    assert "exported in USD" in sheet.load()
    assert stored("kim", "price", "stock") == (10, 6)


def test_a_file_with_an_exports_columns_restocks_a_book_that_has_sold(sheet, kim, make_order):
    sheet.drop(MARK)
    make_order({kim: 4})
    sheet["kim"]["stock"] = 4
    sheet.load()
    assert stored("kim", "stock") == (4,)


def test_an_old_export_does_not_stop_a_later_file_from_setting_its_figure(sheet, run):
    for figure in (0, 5):
        run(f"sku,price,stock\nkim,10,{figure}\n")
        assert stored("kim", "stock") == (figure,)


def test_a_stock_that_differs_from_the_typed_figure_is_explained(sheet, kim, make_order):
    make_order({kim: 2})
    sheet["kim"]["stock"], sheet["emma"]["stock"] = 8, 8
    said = sheet.load()
    assert "kim: stock 3 → 6 (the stock cell went from 5 to 8, so +3)\n" in said
    assert "emma: stock 5 → 8\n" in said
