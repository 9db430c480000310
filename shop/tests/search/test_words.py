import random
from decimal import Decimal

import pytest
from django.core.management import call_command
from hypothesis import given
from hypothesis import strategies as st

from shop.catalogue.edits import Edit
from shop.catalogue.models import Book
from shop.catalogue.names import read_tags
from shop.catalogue.services import delete_books, save_books
from shop.search.queries import Sort, find_as_you_type, find_books
from shop.search.vocabulary import Vocabulary
from shop.tests.search.helpers import shown

SHELF = {
    "Die Straße": ["strasse", "STRAẞE"],
    "Sønderjylland i Łódź": ["sonderjylland lodz", "ｌｏｄｚ"],
    "Ender’s Game": ["enders game", "ender's game", "ender game", "ender´s"],
    "L'Étranger": ["etranger", "letranger", "l'etranger"],
    "J. K. Lasser on Tax": ["j.k. lasser", "jk lasser", "lasser j k"],
    "Spider-Man & Friends": ["spiderman", "spider man and friends", "spider-man & fri"],
    "20,000 Leagues": ["20000 leagues", "20,000"],
    "Effective C++": ["c++"],
    "Ἰλιάς": ["ιλιασ"],
    "Ёлка": ["елка"],
    "गोदान": ["गोदान"],
    "红楼梦考证": ["楼梦", "梦", "红楼 考证", "紅樓夢考"],
    "해리 포터와 마법사의 돌": ["해리포터", "법사", "돌"],
    "ノルウェイの森": ["ウェイ", "のるうぇい", "ﾉﾙｳｪｲ", "森"],
    "三体2黑暗森林": ["三体2", "黑暗", "三體"],
    "舊時風月": ["旧时", "風月", "风"],
    "کتاب کوچک ۱۳۵۷": ["كتاب كوچك", "1357", "١٣٥٧"],
    "مدينة الرمل": ["مدینه الرمل", "رمل"],
    "?!": ["?!", "？！"],
    "Nineteen Eighty-Four": ["1984", "nineteen eighty four"],
    "Catch-22": ["catch twenty two", "catch22"],
    "Henry VIII": ["henry 8"],
    "The 5th Wave": ["fifth wave"],
    "Dr. No": ["doctor no"],
}


@pytest.fixture
def shelf(db):
    save_books([Edit(title, {"title": title}) for title in SHELF])


def test_a_title_is_found_however_it_is_typed(shelf, skus):
    for title, queries in SHELF.items():
        for query in queries:
            assert (skus(query)[:1], find_books(query).corrected) == ([title], False), query


@pytest.mark.main_flow
def test_two_characters_from_the_middle_of_a_chinese_title_are_found(shelf, client):
    page = client.get("/books/", {"q": "楼梦"})
    assert shown(page) == ["红楼梦考证"]
    assert find_books("梦楼").count == 0


def test_every_field_is_searched_and_a_whole_name_comes_first(make_book, skus):
    make_book("tag", tags="deep sea")
    make_book("within", title="Tales of the Sea and Sky")
    make_book("series", series="Sea")
    make_book("author", authors="Sea")
    make_book("title", title="The Sea", isbn="9780306406157")
    assert skus("sea") == ["title", "author", "series", "within", "tag"]
    assert skus("0-306-40615-2") == skus("978-0306") == ["title"]


def test_one_typo_of_any_kind_is_forgiven(shelf, make_book, skus):
    make_book("hobbit", title="The Hobbit", tags="dragons")
    typed = [
        "hobit",
        "hobbbit",
        "hobbet",
        "ohbbit",
        "teh hobbit",
        "thehobbit",
        "thevhobbit",
        "hob bit",
        "dargons",
    ]
    for query in typed:
        assert (skus(query), find_books(query).corrected) == (["hobbit"], True), query
    assert skus("红楼孟考证") == skus("红梦楼考证") == ["红楼梦考证"]
    assert skus("hxbqzt") == skus("20001") == []


def test_what_was_typed_is_preferred_to_a_guess(make_book, skus):
    make_book("matter", title="Matter")
    make_book("material", title="Material Girls of the North")
    make_book("latter", title="Latter", tags="late")
    assert skus("matter") == ["matter"]
    assert skus("matter", tags="late") == []
    assert skus("mater") == ["material", "matter"]
    assert not find_books("mater").corrected


def test_any_text_can_be_searched_for(shelf):
    @given(st.text(max_size=200) | st.text("aeis lgr'-.+#梦楼森9", max_size=14))
    def answers(text):
        results = find_books(text)
        assert len(results.ids(Sort.RELEVANCE, slice(None))) == results.count

    answers()


def one_typo_from(word, letters="abcd"):
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    swapped = {start + end[1::-1] + end[2:] for start, end in cuts}
    others = {a + c + b[skip:] for a, b in cuts for c in ["", *letters] for skip in (0, 1)}
    return (swapped | others) - {word}


@given(st.sets(st.text("abcd", min_size=3, max_size=4)), st.text("abcd", min_size=3, max_size=5))
def test_every_word_that_is_one_typo_away_is_near(terms, word):
    near = Vocabulary().extended(sorted(terms)).near(word, 1, is_alone=True)
    assert terms & one_typo_from(word) <= set(near) <= terms


def test_through_many_edits_search_equals_reading_every_book(db, skus, drift):
    chance = random.Random(4)
    words = ["".join(chance.choices("abcd", k=5)) for _ in range(40)]
    shop, corrected = {}, 0
    for _round in range(12):
        edits = [
            Edit(
                f"s{number}",
                {
                    "title": " ".join(chance.sample(words, 3)),
                    "price": chance.choice([None, Decimal(chance.randrange(5))]),
                    "is_listed": chance.random() < 0.8,
                },
                tags=read_tags(";".join(chance.sample(words[:6], 2))),
            )
            for number in chance.sample(range(90), 20)
        ]
        for edit, change in zip(edits, save_books(edits), strict=True):
            shop[edit.sku] = change.book, {*edit.values["title"].split(), *edit.tags}
        delete_books([shop.pop(chance.choice(sorted(shop)))[0].pk])
        listed = [(book, held) for book, held in shop.values() if book.is_listed]
        listed.sort(key=lambda pair: (pair[0].from_price is None, pair[0].from_price, pair[0].pk))
        for book, held in chance.sample(listed, 5):
            first, last = chance.sample(sorted(held), 2)
            exact = [book.sku for book, held in listed if {first, last} <= held]
            found = find_books(f"{first} {last}")
            assert [sku for sku in skus(found.text, sort="price") if sku in exact] == exact
            assert found.count == len(exact) or found.guess
            assert {b.sku for b, held in listed if any(w[:3] == last[:3] for w in held)} == set(
                skus(last[:3])
            )
            wrong = first[:2] + "x" + first[3:]
            corrected += find_books(wrong).corrected
            near = {book.sku for book, held in listed if held & one_typo_from(wrong)}
            assert near & set(skus(wrong))
    assert (corrected, drift()) == (60, [])


def test_well_known_books_come_first_in_a_real_catalogue(db, shared_data, tmp_path):
    lines = (shared_data / "books" / "catalogue.csv").read_text().splitlines(keepends=True)
    (tmp_path / "books.csv").write_text("".join(lines[:1500]))
    call_command("import_books", str(tmp_path / "books.csv"))
    expected = {
        "harry potter": "Harry Potter and the Sorcerer's Stone",
        "hary poter": "Harry Potter and the Sorcerer's Stone",
        "hobit": "The Hobbit",
        "tolkien": "The Hobbit",
        "it": "It",
        "stephen king": "The Shining",
        "1984": "1984",
        "to kill a mock": "To Kill a Mockingbird",
    }
    first = {
        query: Book.objects.get(pk=find_as_you_type(query, 1)[0]).cover_title for query in expected
    }
    assert first == expected
    assert find_books("hary poter").guess == "harry potter"


@pytest.mark.parametrize("typed", ["hunger gmae", "mokcingb", "kill mckingb", "nockingb"])
def test_an_unfinished_word_may_have_a_typo_too(make_book, skus, typed):
    make_book("wanted", title="Hunger Games to Kill a Mockingbird")
    make_book("other", title="Hunger")
    assert skus(typed) == ["wanted"]


def test_a_first_name_yields_to_a_series_and_a_surname_does_not(make_book, skus):
    make_book("first", authors="Harry Harrison")
    make_book("series", series="Harry Potter")
    make_book("surname", authors="Debbie Harry")
    assert skus("harry") == ["surname", "series", "first"]
