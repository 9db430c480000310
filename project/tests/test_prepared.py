"""`core.prepared` leans on Django's internals, so these also guard an upgrade of Django."""

from decimal import Decimal

import pytest
from django.db import connection
from django.db.models import F, OuterRef
from django.test.utils import CaptureQueriesContext

from core.db import count_of, rows_of, sum_of
from core.prepared import prepared
from shop.catalogue.models import Book, Tag, Tagging

pytestmark = pytest.mark.main_flow


def books_among(ids, series):
    books = Book.objects.select_related("series").annotate(double=F("stock") * 2).order_by("-pk")
    books = books.filter(pk__in=ids, title__startswith="Book")
    return books if series is None else books.filter(series=series)


def facts(books):
    return [
        (book.pk, book.from_price, book.double, book.series and book.series.name) for book in books
    ]


def test_the_rows_are_those_of_the_queryset(make_book):
    books = [make_book(str(n), series="Oz" if n % 2 else "", stock=n) for n in range(9)]
    rows = prepared(books_among)
    for length in range(10):
        for series in (None, books[1].series):
            ids = [book.pk for book in books[:length]]
            assert facts(rows(ids, series)) == facts(books_among(ids, series))
    assert len(rows(ids, None)) == 9


def test_it_is_built_once_and_read_afresh_in_one_query(make_book):
    built = []

    @prepared
    def by_sku(sku):
        built.append(sku)
        return Book.objects.filter(sku=sku)

    make_book("a")
    make_book("b", price=Decimal(3))
    assert (by_sku("a")[0].from_price, by_sku("b")[0].from_price) == (10, 3)
    Book.objects.update(from_price=7)
    with CaptureQueriesContext(connection) as queries:
        assert by_sku("a")[0].from_price == 7
    assert (len(built), len(queries)) == (1, 1)
    assert by_sku("A") == by_sku("a' OR '1'='1") == by_sku("%s") == []


def test_threads_each_get_their_own_rows(make_book, race):
    ids = [make_book(str(n)).pk for n in range(8)]
    rows = prepared(books_among)
    calls = [lambda pk=pk: {rows([pk], None)[0].pk for _ in range(40)} for pk in ids]
    assert race(calls) == [{pk} for pk in ids]


def test_related_rows_come_along_as_columns(make_book):
    names = ["한국 소설", "📚", 'a "b" \\ c', "é"]
    make_book("a", tags=";".join(names))
    make_book("b")
    taggings = Tagging.objects.filter(book=OuterRef("pk"))
    tagged, bare = Book.objects.order_by("pk").annotate(
        rows=rows_of(taggings, "tag__name", "tag"),
        count=count_of(taggings),
        total=sum_of(taggings, F("tag")),
    )
    tags = [list(tag) for tag in Tag.objects.values_list("name", "pk")]
    assert sorted(tagged.rows) == sorted(tags) and {name for name, _pk in tags} == set(names)
    assert (tagged.count, tagged.total) == (4, sum(pk for _name, pk in tags))
    assert (bare.rows or [], bare.count, bare.total) == ([], 0, 0)


def test_a_column_of_megabytes_is_whole(make_book):
    for sku in "abc":
        make_book(sku)
    Book.objects.update(description="x" * 500_000)
    book = Book.objects.annotate(rows=rows_of(Book.objects.all(), "description")).first()
    assert [len(text) for (text,) in book.rows] == [500_000] * 3
