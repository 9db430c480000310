from decimal import Decimal

import pytest

from social.imports.matching import Match, Matcher

ISBN = "9780306406157"


@pytest.mark.parametrize(
    ("listed", "by", "title", "authors"),
    [
        ("The Hobbit", "J.R.R. Tolkien", "Hobbit, or There and Back Again", ["J. R. R. Tolkien"]),
        ("Mort (Discworld, #4)", "Terry Pratchett", "MORT", ["Pratchett, Terry"]),
        ("Prep", "Curtis Sittenfeld", "Prep: A Novel", ["Curtis Sittenfeld", "A Narrator"]),
        ("L'Étranger", "Albert Camus", "L’etranger (Folio)", ["Albert Camus"]),
        ("Saga, Vol. 03", "Brian K. Vaughan", "Saga Volume Three", ["Brian Vaughan"]),
        ("Midnight (Abarat, #3)", "Clive Barker", "Abarat: Midnight", ["Clive Barker"]),
        ("Cat's Cradle", "Kurt Vonnegut Jr.", "Cat’s Cradle", ["Kurt Vonnegut"]),
        ("追风筝的人", "[美] 卡勒德·胡赛尼", "追风筝的人", ["卡勒德·胡赛尼"]),
    ],
)
def test_another_spelling_of_a_book_is_matched(make_book, listed, by, title, authors):
    book = make_book("a", title=listed, authors=by)
    assert Matcher().match(title, authors) == Match(book.pk)


@pytest.mark.parametrize(
    ("listed", "title"),
    [
        ("Saga, Vol. 1", "Saga, Vol. 2"),
        ("Saga, Vol. 1", "Saga"),
        ("Saga (Book 1)", "Saga (Book 2)"),
        ("Saga (Saga, #2)", "Saga (Saga, #3)"),
        ("Saga (Saga, #2)", "Saga"),
        ("Avatar (The Rift, #1)", "Avatar (The Search, #1)"),
        ("The BFG", "The BFG: A Set of Plays"),
        ("Dune", "Dune Messiah"),
        ("Abarat", "Abarat: Absolute Midnight"),
        ("Mistborn: The Final Empire", "Mistborn: Secret History"),
        ("Wool (Silo, #1)", "Wool (Silo, #1-3)"),
        ("Wool", "Wool (Boxed Set)"),
        ("Wool", "Wool: A Study Guide"),
        ("Wool", "Wool: A Graphic Novel"),
        ("Henry IV, Part 1", "Henry IV, Part II"),
        ("C", "C++"),
        ("三体", "三体Ⅱ"),
        ("???", "!!!"),
    ],
)
def test_another_book_of_the_author_is_never_matched(make_book, listed, title):
    make_book("a", title=listed)
    assert Matcher().match(title, ["A. Writer"]).book is None
    make_book("a", title=title)
    assert Matcher().match(listed, ["A. Writer"]).book is None


@pytest.mark.parametrize(
    "authors", [["Joan Smith"], ["John Brown"], ["Smith"], ["A Reteller", "John Smith"], []]
)
def test_the_same_title_by_another_author_is_not_matched(make_book, authors):
    make_book("a", title="Home", authors="John Smith")
    assert Matcher().match("Home", authors).book is None


def test_the_series_that_the_shop_records_tells_volumes_apart(make_book):
    _, second = (
        make_book(f"{n}", title="Saga", series="Saga", series_position=Decimal(n)) for n in (1, 2)
    )
    assert Matcher().match("Saga (Saga, #2)", ["A. Writer"]) == Match(second.pk)
    assert Matcher().match("Saga (Saga, #3)", ["A. Writer"]) == Match()


def test_of_two_manuscripts_the_isbn_or_else_the_member_chooses(make_book):
    first, second = make_book("a", title="Emma", isbn=ISBN), make_book("b", title="Emma")
    assert Matcher().match("Emma", ["A. Writer"], [ISBN]) == Match(first.pk)
    assert set(Matcher().match("Emma", ["A. Writer"]).candidates) == {first.pk, second.pk}


def test_an_isbn_settles_a_title_that_is_only_near(make_book):
    book = make_book("a", title="Gates of Fire: Thermopylae", isbn=ISBN)
    assert Matcher().match("Gates of Fire", ["A. Writer"]) == Match(None, (book.pk,))
    assert Matcher().match("Gates of Fire", ["A. Writer"], [ISBN]) == Match(book.pk)


@pytest.mark.parametrize(
    ("title", "author"),
    [("Gardening", "A. Writer"), ("Saga, Vol. 2", "A. Writer"), ("Saga", "Some One")],
)
def test_an_isbn_whose_book_is_plainly_another_is_only_offered(make_book, title, author):
    book = make_book("a", title="Saga, Vol. 1", isbn=ISBN)
    assert Matcher().match(title, [author], [ISBN]) == Match(None, (book.pk,))


def test_an_isbn_and_a_title_that_name_two_related_books_are_in_doubt(make_book):
    dune, sequel = make_book("a", title="Dune"), make_book("b", title="Dune Messiah", isbn=ISBN)
    assert Matcher().match("Dune", ["A. Writer"], [ISBN]) == Match(None, (sequel.pk, dune.pk))


def test_an_empty_isbn_and_an_unlisted_book_match_nothing(make_book):
    make_book("a", title="Emma"), make_book("b", title="Hidden", is_listed=False, isbn=ISBN)
    assert Matcher().match("", [], [""]) == Match()
    assert Matcher().match("Hidden", ["A. Writer"], [ISBN]) == Match()


def test_the_isbns_book_and_then_the_closest_titles_are_offered_first(make_book):
    closest = make_book("a", title="Dune Messiah")
    for number in range(4):
        make_book(f"{number}", title=f"Dune and Other Tales of Far Planet {number}")
    numbered = make_book("b", title="Der Wüstenplanet", isbn=ISBN)
    match = Matcher().match("Dune", ["A. Writer"], [ISBN])
    assert (match.book, match.candidates[:2]) == (None, (numbered.pk, closest.pk))
