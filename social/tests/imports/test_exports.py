from datetime import date
from decimal import Decimal

import pytest
from django.utils import timezone

from core.errors import Invalid
from social.imports import exports
from social.tests.imports.helpers import GOODREADS, goodreads, storygraph


@pytest.fixture
def read(tmp_path):
    def run(text):
        (tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return exports.read_export(tmp_path / "a.csv", "a.csv")

    return run


def test_a_goodreads_row(read):
    cells = {"Title": "Dune", "Author": "Frank  Herbert", "Additional Authors": "A B, C D"}
    cells |= {"ISBN": '="0306406152"', "My Rating": "4.0", "Date Read": "2021/03/02"}
    cells |= {"Bookshelves": "sci-fi, to-read, Sci-Fi", "My Review": "Good.", "Spoiler": "true"}
    export = read(goodreads(cells, "Unrated"))
    row, unrated = export.rows
    assert (row.authors, row.isbns) == (["Frank Herbert", "A B", "C D"], ["9780306406157"])
    assert (row.status, row.rating, row.shelves) == ("read", 4, ["sci-fi"])
    assert (row.finished_on, row.review, row.has_spoilers) == (date(2021, 3, 2), "Good.", True)
    assert (unrated.rating, unrated.isbns, unrated.finished_on) == (None, [], None)
    assert unrated.dated == date(2020, 1, 15)
    assert export.warnings == []


def test_storygraph_rows(read):
    readings = "2022/12/02-2023/01/09, 2019/03/01-2019/03/20, 2024/01/01-"
    export = read(
        storygraph(
            {"Title": "A", "ISBN/UID": "B00ABC1234", "Star Rating": "3.75", "Dates Read": readings},
            {"Title": "B", "Read Status": "did-not-finish", "Last Date Read": "2021/01/01"},
            {"Title": "C", "Last Date Read": "2019/06", "Tags": "book club, owned"},
        )
    )
    a, b, c = export.rows
    assert (a.isbns, a.rating, a.finished_on) == ([], Decimal("3.75"), date(2023, 1, 9))
    assert (b.status, b.shelves, b.finished_on) == ("", ["did-not-finish"], None)
    assert (c.finished_on, c.dated, c.shelves) == (None, date(2019, 6, 1), ["book club", "owned"])
    assert export.warnings == []


@pytest.mark.parametrize(
    ("markup", "text", "has_spoilers"),
    [
        ("One<br/><br/>Two<br />three", "One\n\nTwo\nthree", False),
        ("<div>One&nbsp;&amp; <em>all</em></div><div>Two</div>", "One & all\nTwo", False),
        ("He <spoiler>dies</spoiler>.", "He dies.", True),
        ('<a href="https://a.example">See</a> [b:Dune|1|Dune|F|x|2]', "See Dune", False),
        ("I <3 it <sigh> if a<b and c>d, R&copy", "I <3 it <sigh> if a<b and c>d, R&copy", False),
    ],
)
def test_a_review_becomes_plain_text(read, markup, text, has_spoilers):
    (row,) = read(goodreads({"Title": "A", "My Review": markup})).rows
    assert (row.review, row.has_spoilers) == (text, has_spoilers)


def test_a_damaged_isbn_is_reported_and_the_other_is_used(read):
    export = read(goodreads({"Title": "A", "ISBN13": "9.78031E+12", "ISBN": "306406152"}))
    assert export.rows[0].isbns == ["9780306406157"]
    assert [(line, "rounded" in text) for line, text in export.warnings] == [(2, True)]


@pytest.mark.parametrize(
    ("cells", "day"),
    [
        (["2021-03-02 10:00:00"], date(2021, 3, 2)),
        (["2 Mar 2021"], date(2021, 3, 2)),
        (["44257"], date(2021, 3, 2)),
        (["3/2/21", "3/25/21"], date(2021, 3, 2)),
        (["02.03.2021", "25.03.2021"], date(2021, 3, 2)),
        (["3/2/2021"], None),
        (["2021/02/30"], None),
        (["2999/01/01"], None),
        (["soon"], None),
    ],
)
def test_a_date_is_read_or_reported_and_never_guessed(read, cells, day):
    export = read(goodreads(*({"Title": "A", "Date Read": cell} for cell in cells)))
    assert (export.rows[0].finished_on, len(export.warnings)) == (day, day is None)


def test_a_row_without_dates_is_not_news(read):
    (row,) = read(goodreads({"Title": "A", "Date Added": ""})).rows
    assert (timezone.localdate() - row.dated).days == 365


def test_bad_cells_are_left_out_and_their_row_is_taken(read):
    cells = {"Title": "A", "My Rating": 9, "My Review": "x" * 20_001, "Bookshelves": "y" * 81}
    export = read(goodreads(cells))
    (row,) = export.rows
    assert (row.rating, row.review, row.shelves, len(export.warnings)) == (None, "", [], 3)


@pytest.mark.parametrize(
    ("title", "encoding", "separator"),
    [
        ("Café 📚", "utf-8-sig", ";"),
        ("소년이 온다 그리고 채식주의자의 이야기", "cp949", ","),
        ("追风筝的人和我们的故事，解忧杂货店", "gb18030", ","),
    ],
)
def test_a_file_saved_again_under_a_title_reads_the_same(read, title, encoding, separator):
    text = "My library\n\n" + goodreads(title, delimiter=separator)
    assert [row.title for row in read(text.encode(encoding)).rows] == [title]


def test_bad_rows_and_undecodable_bytes_are_listed_by_line(read):
    text = goodreads("Été à Noël", "BYTES", "", "Çà").encode().replace(b"BYTES", b"a\xff")
    export = read(text + b"9,Cut off,A. Writer\n")
    assert [row.title for row in export.rows] == ["Été à Noël", "Çà"]
    assert ([line for line, _text in export.warnings], export.skipped) == ([3, 4, 6], 3)


def test_a_row_of_totals_is_no_book_though_a_book_may_be_called_so(read):
    sums = {"Title": "Total", "Authors": "", "Read Status": "", "Read Count": 2}
    export = read(storygraph("Total", sums))
    assert [row.line for row in export.rows] == [2]
    assert export.warnings == [(3, "Row skipped. It is a row of totals.")]


def test_a_private_note_cannot_slip_into_the_review_of_a_short_row(read):
    cells = {"Title": "Short", "Private Notes": "secret"}
    export = read(goodreads(cells, "Whole").replace("read,,,secret", "read,secret"))
    assert [(row.title, row.review) for row in export.rows] == [("Whole", "")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOODREADS, "holds no books"),
        ("sku,title,price\na,b,1", "not a library from Goodreads"),
        ("title,status\na,in stock", "not a library from Goodreads"),
        (b"PK\x03\x04", "as a CSV file"),
        (goodreads("a", "b", "c"), "at most 2 books"),
        ("x" * 2001, "Split it"),
        ("\n" * 101, "100 lines"),
    ],
)
def test_other_files_are_refused_with_the_cause(read, monkeypatch, text, message):
    for limit, value in {"MAX_ROWS": 2, "MAX_BYTES": 2000, "MAX_LINES": 100}.items():
        monkeypatch.setattr(exports, limit, value)
    with pytest.raises(Invalid, match=message):
        read(text)


def summary(export):
    assert export.warnings == []
    return [(row.status, row.rating, row.finished_on, row.shelves) for row in export.rows]


def test_librarything_rows(read):
    export = read(
        "Title\tPrimary Author\tReview\tRating\tPrivate Comment\t"
        "Date Read\tTags\tCollections\tISBN\n"
        "A\tLee, Ann\tFine.\t4.5\tSecret\t[2021-03-02]\tsea, war\tYour library\t[0306406152]\n"
        "B\tWu, Bo\t\t\t\t\t\tYour library, To read\t[]\n"
        "C\tWu, Bo\t\t\t\t\t\tYour library\t[]\n"
    )
    assert summary(export) == [
        ("read", 4.5, date(2021, 3, 2), ["sea", "war"]),
        ("want-to-read", None, None, []),
        ("", None, None, ["LibraryThing"]),
    ]
    row = export.rows[0]
    assert (row.authors, row.isbns, row.review) == (["Lee, Ann"], ["9780306406157"], "Fine.")


def test_bookwyrm_rows(read):
    export = read(
        "title,author_text,isbn_13,finish_date,rating,review_cw,review_content,shelf,shelf_name\n"
        'A,"Ann Lee, Bo Wu",9780306406157,2022-10-10,4.00,The end,Sad.,read,Read\n'
        "B,Bo Wu,,,,,,reading,Currently Reading\n"
        "C,Bo Wu,,,,,,sea-12,Sea\n"
    )
    assert summary(export) == [
        ("read", 4, date(2022, 10, 10), []),
        ("reading", None, None, []),
        ("", None, None, ["Sea"]),
    ]
    row = export.rows[0]
    assert (row.authors, row.review, row.has_spoilers) == (["Ann Lee", "Bo Wu"], "Sad.", True)


def test_calibre_rows(read):
    export = read(
        "authors,author_sort,rating,timestamp,comments,tags,title,#read\n"
        "Ann Lee & Bo Wu,x,5,2021-01-19T22:41:16+01:00,A blurb.,Fiction,A,True\n"
    )
    assert summary(export) == [("read", 5, None, ["Calibre"])]
    assert (export.rows[0].authors, export.rows[0].review) == (["Ann Lee", "Bo Wu"], "")


def test_open_library_rows(read):
    export = read(
        "Work ID,Title,Authors,Edition ID,Bookshelf,My Ratings,Ratings Average\n"
        "OL1W,A,Ann Lee | Bo Wu,OL1M,Already Read,3,4.2\n"
        "OL2W,B,Bo Wu,,Want to Read,,4.2\n"
        "OL3W,C,Bo Wu,,Currently Reading,,\n"
    )
    assert [row[:2] for row in summary(export)] == [
        ("read", 3),
        ("want-to-read", None),
        ("reading", None),
    ]
    assert export.rows[0].authors == ["Ann Lee", "Bo Wu"]
