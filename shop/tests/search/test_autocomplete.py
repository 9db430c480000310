import pytest
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st

from shop.catalogue.edits import Edit
from shop.catalogue.services import save_books
from shop.search import words


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("hob", "The Hobbit"),
        ("THE  HOU", "The Hound of the Baskervilles"),
        ("tolk", "J.R.R. Tolkien"),
        ("middle-e", "Middle-earth"),
        ("bronte", "Charlotte Brontë"),
        ("tolkien hob", "The Hobbit"),
    ],
)
def test_a_new_shop_suggests_titles_authors_and_series(books, suggested, typed, expected):
    assert suggested(typed) == [expected]


def test_chinese_is_suggested_from_any_character(make_book, suggested):
    make_book("red", title="红楼梦")
    assert suggested("红") == suggested("楼梦") == ["红楼梦"]


def test_hangul_is_suggested_at_each_keystroke(make_book, search, crowd, suggested):
    make_book("potter", title="해리 포터")
    keystrokes = ["해", "핼", "해리", "해맆", "해리포", "해리퐅", "해리 ㅍ"]
    assert [suggested(typed) for typed in keystrokes] == [["해리 포터"]] * len(keystrokes)
    search("해리 포터", *crowd[:3])
    for typed in ["ㅎ", *keystrokes]:
        assert suggested(typed, source="popular") == ["해리 포터"]


@pytest.mark.parametrize(
    ("typed", "whole"),
    [
        ("고", "과학"),
        ("달", "닭"),
        ("닭", "달걀"),
        ("없", "업소"),
        ("ＳＴＲＡß", "Strasse"),
        ("か", "がく"),
    ],
)
def test_half_typed_text_is_a_prefix_of_the_whole(typed, whole):
    assert words.prefix_key(whole).startswith(words.prefix_key(typed))
    assert not words.prefix_key(typed).startswith(words.prefix_key(whole))


def test_an_unlisted_book_is_not_suggested(books, suggested):
    save_books([Edit("hobbit", {"is_listed": False})])
    assert suggested("hobbit") == []


@pytest.mark.parametrize("typed", ["", " ", "%", "*", "\x00", "📚", "\t[(", "ㅎ", "ﷺ" * 200])
def test_odd_text_suggests_nothing(books, search, crowd, suggested, typed):
    search("hobbit", *crowd[:3])
    assert suggested(typed) == []


def test_overlong_text_is_refused(api):
    response = api()("GET", f"/suggest?q={'a' * 201}")
    assert (response.status_code, "200 characters" in response.json()["detail"]) == (422, True)


def test_the_list_shows_books_with_covers_and_keeps_text_as_text(make_book, client):
    make_book("x", title='<b>Bold</b> "Tales"', authors="Bolder <i>One")
    html = client.get("/suggestions/?q=bold").text
    assert 'href="/books/x/"' in html
    assert 'class="cover' in html
    assert 'data-text="Bolder &lt;i&gt;One"' in html
    assert "<b>" not in html


@pytest.mark.parametrize("path", ["/suggestions/", "/api/v1/suggest"])
def test_no_cache_may_keep_an_answer(books, path):
    assert "no-store" in Client().get(path, {"q": "hob"})["Cache-Control"]


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126)))
def test_plain_text_gets_the_key_that_any_other_text_would(text):
    assert words.prefix_key(text) == words.prefix_key(f"{text}\N{NO-BREAK SPACE}")


@pytest.mark.parametrize(("typed", "first"), [("the", "The Long Walk"), ("É", "Emma and Others")])
def test_the_first_letters_bring_titles_that_begin_with_them(make_book, suggested, typed, first):
    for number in range(10):
        make_book(f"s{number}", title=f"{number} the End")
    make_book("theft", title="Theft")
    make_book("wanted", title=first)
    assert suggested(typed)[0] == first
