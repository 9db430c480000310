"""What a search finds when its words are not quite a book's."""

import csv
from decimal import Decimal

import pytest
from django.core.management import call_command

from shop.search.models import Synonym
from shop.search.queries import find_books
from shop.search.signals import found_nothing
from shop.tests.search.helpers import shown

SHELF = {
    "rye": ("The Catcher in the Rye", "J.D. Salinger"),
    "gatsby": ("The Great Gatsby", "F. Scott Fitzgerald"),
    "grate": ("The Grate Escape", "Ida Roe"),
    "heights": ("Wuthering Heights", "Emily Brontë"),
    "withering": ("Withering Tights", "Louise Rennison"),
    "eyre": ("Jane Eyre", "Charlotte Brontë"),
    "emma": ("Emma", "Jane Austen"),
    "emme": ("Tea with Emme and Others", "Bo Reed"),
    "451": ("Fahrenheit 451", "Ray Bradbury"),
    "vinci": ("The Da Vinci Code", "Dan Brown"),
    "fangirl": ("Fangirl", "Rainbow Rowell"),
    "gone": ("Gone Girl", "Gillian Flynn"),
    "girl": ("The Girl Is Gone", "Bo Reed"),
    "mort": ("Mort (Discworld, #4)", "Terry Pratchett"),
    "magic": ("The Colour of Magic (Discworld, #1)", "Terry Pratchett"),
    "times": ("Interesting Times (Discworld, #17)", "Terry Pratchett"),
    "about": ("Pratchett on Mort", "Ida Roe"),
}


@pytest.fixture
def shelf(make_book):
    for sku, (title, authors) in SHELF.items():
        make_book(sku, title=title, authors=authors)


def test_the_book_that_was_meant_comes_first(shelf, make_book, skus):
    for number in (1, 2, 3):
        make_book(f"oz{number}", series="Oz", series_position=Decimal(number))
    meant = {
        "catcher and the rye": "rye",
        "the grate gatsby": "gatsby",
        "withering heights": "heights",
        "jane air": "eyre",
        "farenhite 451": "451",
        "fahrenheit four fifty one": "451",
        "davinci code": "vinci",
        "thedavincicode": "vinci",
        "fan girl": "fangirl",
        "gone girl": "gone",
        "girl is gone": "girl",
        "gone girls paperback": "gone",
        "mort by pratchett": "mort",
        "discworld 4": "mort",
        "discworld book one": "magic",
        "second oz book": "oz2",
        "oz iii": "oz3",
    }
    assert {text: skus(text)[:1] for text in meant} == {t: [sku] for t, sku in meant.items()}


def test_a_slip_that_is_another_books_word_hides_neither(shelf, skus):
    assert skus("emme") == ["emme", "emma"]
    assert skus("emma") == ["emma"]


@pytest.mark.parametrize(
    "text", ["zxqv", "the zxqv of wkpl", "zxqv by wkpl paperback", "#%", "77", "fsng"]
)
def test_nonsense_finds_nothing(shelf, skus, text):
    assert skus(text) == []


@pytest.mark.main_flow
def test_a_word_that_fails_is_left_out_and_named(shelf, client, api):
    page = client.get("/books/?q=gatsby+zxqv")
    assert shown(page) == ["gatsby"] and "<s><bdi>zxqv</bdi></s>" in page.text
    found = api()("GET", "/books?q=gatsby+zxqv").json()
    assert (found["count"], found["corrected"], found["dropped"]) == (1, "gatsby", ["zxqv"])
    hinted = api()("GET", "/books?q=emma+by+austen").json()
    assert (hinted["count"], hinted["corrected"], hinted["dropped"]) == (1, None, [])


def test_a_search_that_is_only_partly_met_is_still_told_of_as_missed(shelf, client):
    heard = []

    def listen(text, **others):
        heard.append(text)

    found_nothing.connect(listen)
    for text in ("sanditon jane austen", "catcher and the rye", "farenhite 451"):
        assert shown(client.get("/books/", {"q": text}))
    found_nothing.disconnect(listen)
    assert heard == ["sanditon jane austen"]


@pytest.mark.parametrize(
    ("text", "books"),
    [
        ("recipes for beginners", {"bread"}),
        ("sourdough paperback", {"bread"}),
        ("catcher and the rye", {"rye"}),
        ("novels by jane austen", {"all", "emma"}),
        ("books about dragons", {"bread"}),
    ],
)
def test_hints_and_minor_words_are_no_miss(shelf, make_book, skus, text, books):
    make_book("bread", description="Sourdough recipes for beginners.", tags="dragons")
    make_book("all", title="Complete Novels by Me", authors="Jane Austen")
    make_book("boy", title="Books About a Boy")
    found = find_books(text)
    assert (set(skus(text)), found.guess, found.match.is_doubtful) == (books, "", False)


def test_a_format_prefers_the_book_that_has_it(make_book, skus):
    make_book("hard", title="Emma", format="hardback")
    make_book("soft", title="Emma", format="paperback")
    assert (skus("emma paperback"), skus("emma hardcover")) == (["soft", "hard"], ["hard", "soft"])


def test_blurbs_are_searched_below_names_and_follow_an_edit(make_book, skus):
    make_book("blurb", description="A captain hunts *whales* off [Nantucket](https://example.org).")
    make_book("name", title="A Field Guide to the Whale and Other Beasts")
    make_book("chinese", description="关于鲸鱼的故事")
    assert (skus("whale"), skus("hunting captains")) == (["name", "blurb"], ["blurb"])
    assert (skus("鯨魚"), skus("example")) == (["chinese"], [])
    make_book("blurb", description="A quiet year.")
    assert (skus("whale"), skus("quiet")) == (["name"], ["blurb"])


def test_a_whole_title_is_first_among_more_books_than_are_ranked(make_book, skus, monkeypatch):
    monkeypatch.setattr("shop.search.relevance.MAX_RANKED", 8)
    for number in range(30):
        make_book(f"s{number}", title=f"One More Long Night w{number}")
    make_book("night", title="Night")
    assert (skus("night")[0], len(skus("night"))) == ("night", 31)


def test_the_owner_adds_a_synonym_and_removes_it(shelf, staff_client, skus, suggested):
    def add(text, meaning):
        return staff_client.post("/admin/shop/synonym/add/", {"text": text, "meaning": meaning})

    assert skus("tgg") == []
    assert "Try “great gatsby”" in add("TGG", "great gatsbi").text
    for useless in ("great gatsby paperback", "discworld four", "great gats"):
        assert "as the shop does" in add("TGG", useless).text
    assert add("TGG", "great gatsby").status_code == 302
    assert skus("tgg") == skus("tgg by fitzgerald") == ["gatsby"]
    assert suggested("tgg") == ["The Great Gatsby"]
    assert "a synonym for it already" in add("tgg!", "emma").text
    staff_client.post(f"/admin/shop/synonym/{Synonym.objects.get().pk}/delete/", {"post": "yes"})
    assert skus("tgg") == []


@pytest.mark.slow
def test_the_given_searches_in_a_real_catalogue(db, shared_data, skus):
    cases = shared_data.parent / "cases" / "search"
    for file in (shared_data / "books" / "catalogue.csv", cases / "scripts.csv"):
        call_command("import_books", str(file))
    meant = dict(list(csv.reader((cases / "queries.csv").read_text().splitlines()))[1:])
    meant |= {"علي كريمي": "fa", "كتاب كوچك": "fa", "1357": "fa", "红楼": "zh", "?!": "sym"}
    assert [text for text in meant if not set(meant[text].split()) & set(skus(text)[:3])] == []
    assert not any(find_books(text).count for text in ("qwerty uiop", "qwerty", "uiop", "asdf"))
