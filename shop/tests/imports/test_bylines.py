import importlib

import pytest
from django.apps import apps

from shop.catalogue.models import Author, Book
from shop.imports.bylines import find_style, split_byline

LISTS = ["Ann Lee, Bo Reed", "Cy Marsh, Di Frost", "Ed Vale"]
SURNAMES = ["Woolf, Virginia", "Eliot, George"]


@pytest.mark.parametrize(
    ("cell", "column", "names", "is_sure"),
    [
        ("Walter Crane, Jr.", LISTS, "Walter Crane, Jr.", True),
        ("Nora Quill, PhD, Al Day, M.D.", LISTS, "Nora Quill, PhD;Al Day, M.D.", True),
        ("Gus Orr, Hal Fenn, and Ida Roe", [], "Gus Orr;Hal Fenn;Ida Roe", True),
        ("Gus Orr, Hal Fenn & Ida Roe", [], "Gus Orr;Hal Fenn;Ida Roe", True),
        ("by Ann Lee with Bo Reed", [], "Ann Lee;Bo Reed", True),
        ("Homer, Emily Wilson (Translator)", LISTS, "Homer;Emily Wilson (Translator)", True),
        ("Ann Lee, translated by Bo Reed", [], "Ann Lee;Bo Reed (translator)", True),
        ("Ann Lee, editor", [], "Ann Lee (editor)", True),
        ("Ann Lee (ed.)", [], "Ann Lee (editor)", True),
        ("Ann Lee, ed.", [], "Ann Lee (editor)", True),
        ("Lee, Ed", [], "Ed Lee", True),
        ("Ann Lee, trans. Bo Reed", [], "Ann Lee;Bo Reed (translator)", True),
        ("Ann Lee with illustrations by Bo Reed", [], "Ann Lee;Bo Reed (illustrator)", True),
        ("ANN LEE AND BO REED", [], "ANN LEE;BO REED", True),
        ("Anne Roy et Luc Petit", [], "Anne Roy;Luc Petit", True),
        ("山田花子、佐藤太郎", [], "山田花子;佐藤太郎", True),
        ("Frank Press, Bo Reed", [], "Frank Press, Bo Reed", False),
        ("Lee, Ann", [], "Ann Lee", True),
        ("Lee, Ann and Reed, Bo", [], "Ann Lee;Bo Reed", True),
        ("Lee, Ann; Le Guin, Ursula K.", [], "Ann Lee;Ursula K. Le Guin", True),
        ("Salinger, J.D.", [], "J.D. Salinger", True),
        ("King, Martin Luther, Jr., 1929-1968", SURNAMES, "Martin Luther King, Jr.", True),
        ("García Márquez, Gabriel", SURNAMES, "Gabriel García Márquez", True),
        ("Woolf, Virginia;", [], "Woolf, Virginia;", True),
        ("AC/DC", [], "AC/DC", True),
        ("Ortega Ruiz, Ana Maria", [], "Ortega Ruiz, Ana Maria", False),
        ("Ortega Ruiz, Ana Maria", SURNAMES, "Ana Maria Ortega Ruiz", False),
        ("Ortega Ruiz, Ana Maria", ["Ann Lee, Bo Reed"], "Ortega Ruiz;Ana Maria", False),
        ("Ann and Bo Lee", [], "Ann and Bo Lee", False),
        ("Royal Tide and Harbour Society", LISTS, "Royal Tide and Harbour Society", False),
    ],
)
def test_a_byline_is_read_as_people_type_it(cell, column, names, is_sure):
    read, remark = split_byline(cell, find_style([cell, *column]))
    assert (read, not remark) == (names, is_sure)


def test_initials_make_one_author_however_they_are_spaced(run):
    run("title,authors\nA,J.R.R. Marlowe\nB,J. R. R. Marlowe\nC,J R R Marlowe\n")
    assert Author.objects.get().books.count() == 3


def test_an_author_stored_under_the_earlier_key_is_still_found(run):
    stored = Author.objects.create(name="J.R.R. Marlowe", key="j.r.r. marlowe")
    Author.objects.create(name="J. R. R. Marlowe", key="j. r. r. marlowe")
    importlib.import_module("shop.migrations.0021_authors_initials").rekey(apps, None)
    run("title,authors\nA,J. R. R. Marlowe\n")
    assert Book.objects.get().authors.get() == stored and Author.objects.count() == 2


def test_a_book_is_found_again_when_its_byline_is_read_another_way(run, make_book):
    make_book("a", title="Orlando", authors="Woolf, Virginia")
    assert "0 added, 1 updated" in run('title,author\nOrlando,"Woolf, Virginia"\n')


def test_the_exports_of_calibre_and_librarything_are_catalogues_too(run):
    run(
        "title,authors,author_sort,pubdate,comments\n"
        "A,Al Day & Bo Wu,x,0101-01-01T00:00:00,<p>Hi</p>"
    )
    run("Title\tPrimary Author\tISBN\tDate\nB\tLee, Ann\t[0306406152]\t1979\n")
    assert list(
        Book.objects.order_by("pk").values_list("byline", "year", "isbn", "description")
    ) == [
        ("Al Day, Bo Wu", None, "", "Hi"),
        ("Ann Lee", 1979, "9780306406157", ""),
    ]
