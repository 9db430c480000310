import random

import pytest
from django.core.management import CommandError
from django.db.models import Sum

from core.tests.jobs import Killed, expire_leases
from shop.catalogue import services as catalogue
from shop.catalogue.edits import Edit
from shop.catalogue.models import Book, Edition
from shop.imports import batches, export
from shop.imports.models import BookImport
from shop.tests.counter.test_counter import Screen
from shop.tests.imports.files import CLASSIC, HARDBACK, REED_BED, table
from social.shelves.services import mark_book


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_SIZE", 2)


@pytest.fixture
def undo(command):
    return lambda: command(
        "undo_import", str(BookImport.objects.exclude(steps=None).latest("pk").pk)
    )


def everything():
    for edition in Edition.objects.annotate(total=Sum("movements__change", default=0)):
        assert edition.stock == edition.total
    return [row[:-1] for row in export.book_rows(Book.objects.unmerged())]


def test_an_import_of_new_books_is_taken_back_and_can_be_repeated(run, undo, client):
    run(table(CLASSIC, REED_BED))
    imported = everything()
    assert undo().strip() == "The import of books.csv is undone."
    assert not Book.objects.exists() and client.get("/products/reed-bed").status_code == 404
    run(table(CLASSIC, REED_BED))
    assert everything() == imported


@pytest.mark.parametrize("seed", range(4))
def test_random_imports_undone_in_turn_pass_through_the_same_states(run, undo, seed):
    chance, states = random.Random(seed), []
    values = {
        "authors": ["", "Ann Lee", "Bo Wu (translator); Ann Lee"],
        "tags": ["", "sea", "sea; war"],
        "series": ["", "Tides #2", "Wars"],
        "price": ["", "5", "9.50"],
        "ebook_price": ["", "3"],
        "stock": ["0", "4", "9"],
        "listed": ["yes", "yes", "no"],
        "sale_until": ["", "2099-01-01"],
        "work": ["", "", "w"],
    }
    for turn in range(5):
        before, names = everything(), chance.sample(sorted(values), 5)
        rows = [
            ",".join([sku, chance.choice("TU"), *(chance.choice(values[name]) for name in names)])
            for sku in [f"new{turn}", *chance.sample("abcdef", 4)]
        ]
        run("\n".join([",".join(["sku", "title", *names]), *rows]), "--stock", "set")
        states.append(before)
    for state in reversed(states):
        assert undo().strip() == "The import of books.csv is undone."
        assert everything() == state


def test_later_sales_and_edits_stand(run, undo, make_book, make_order):
    sold, _edited, _counted, gone = (make_book(sku) for sku in "abcd")
    run("sku,title,price,stock\n" + "".join(f"{sku},Wrong,1,8\n" for sku in "abcd"))
    make_order({sold: 2, gone: 7})
    catalogue.save_books([Edit("b", {"price": 12}), Edit("c", {"stock": 6})])
    said = undo()
    assert "“b” keeps its price" in said and "stock of “c” stays" in said and "taken 2" in said
    assert list(Edition.objects.order_by("sku").values_list("book__title", "price", "stock")) == [
        ("Book a", 10, 3),
        ("Book b", 12, 5),
        ("Book c", 10, 6),
        ("Book d", 10, 0),
    ]
    everything()


def test_a_new_book_that_is_in_use_stays(run, undo, make_order, ann):
    skus = ["sold", "shelved", "edited", "tagged", "spare"]
    run("sku,title,price,stock\n" + "".join(f"{sku},{sku},5,2\n" for sku in skus))
    make_order({Book.objects.get(sku="sold"): 1})
    mark_book(ann, Book.objects.get(sku="shelved"), status="read")
    catalogue.save_books(
        [Edit("edited", {"description": "Fine."}), Edit("tagged", tags={"a": "a"})]
    )
    assert undo().count("stays") == 4
    assert set(Book.objects.values_list("sku", flat=True)) == set(skus[:4])


def test_a_delivery_and_a_new_sku_are_taken_back(run, undo):
    run(f"title,isbn,stock\nKim,{HARDBACK},2\n")
    before = everything()
    for text, *options in [
        (f"isbn,qty\n{HARDBACK},3\n", "--stock", "add"),
        (f"sku,isbn\nk,{HARDBACK}",),
    ]:
        for _again in range(2):
            assert "1 updated" in run(text, *options)
            undo()
            assert everything() == before


def test_an_edited_export_counts_again_after_it_is_undone(run, undo, command, make_book, tmp_path):
    make_book("a")
    command("export_books", tmp_path / "out.csv")
    edited = (tmp_path / "out.csv").read_bytes().replace(b",5,yes", b",8,yes")
    for stock, step in [(8, lambda: run(edited)), (5, undo), (8, lambda: run(edited))]:
        step()
        assert Book.objects.get().stock == stock


def test_an_undo_that_is_killed_goes_on_and_counts_once(run, undo, command, make_book, monkeypatch):
    def die_at_the_second_step(ids):
        if not Edition.objects.filter(stock=8).exists():
            raise Killed

    for sku in "abc":
        make_book(sku)
    run("sku,stock\na,8\nb,8\nc,8\n")
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(catalogue, "delete_books", die_at_the_second_step)
        undo()
    expire_leases(BookImport)
    BookImport.run((job := BookImport.objects.get()).pk)
    assert set(Edition.objects.values_list("stock", flat=True)) == {5}
    with pytest.raises(CommandError, match="has been undone"):
        command("undo_import", str(job.pk))


def test_a_stocktake_that_agreed_with_the_import_stands(run, undo, make_book, make_member):
    make_book("a")
    run("sku,stock\na,8\n")
    count = Screen(make_member("owner", is_staff=True, is_superuser=True), "count")
    count.scan("8*a")
    count.do("finish")
    assert "stock of “a” stays" in undo() and Book.objects.get().stock == 8
