from decimal import Decimal
from io import BytesIO

import pytest
from PIL import Image
from selectolax.lexbor import LexborHTMLParser

from core import images
from shop.catalogue.models import Book
from shop.catalogue.services import set_cover
from shop.search.signals import searched
from shop.tests.search.helpers import shown


@pytest.fixture
def books(make_book):
    make_book("a", title="Germinal", authors="Émile Zola", tags="French; work")
    make_book("b", title="红楼梦考证", authors="胡适", tags="work; C++", isbn="9780306406157")
    make_book("c", title="100% Sea", tags="sea; C#")
    make_book("hidden", title="Germinal II", tags="work", is_listed=False)


def png():
    Image.new("RGB", (400, 600)).save(file := BytesIO(), "PNG")
    return file.getvalue()


def offers(response):
    """By name: the link that includes a tag, its count, and the link that excludes it."""
    chips = LexborHTMLParser(response.text).css("li.chip")
    return {
        chip.css_first("bdi").text(): (
            chip.css_first("a").attributes["href"],
            int(chip.css_first(".count").text()),
            chip.css_first("a.exclude").attributes["href"],
        )
        for chip in chips
    }


def link(response, selector):
    return LexborHTMLParser(response.text).css(selector)[-1].attributes["href"]


def test_a_chips_count_is_what_its_link_shows(books, client):
    offered = offers(client.get("/books/"))
    for including, count, excluding in offered.values():
        assert len(shown(client.get(including))) == count
        assert len(shown(client.get(excluding))) == 3 - count
    assert offered["work"][1] == 2
    assert shown(client.get(offered["C++"][0])) == ["b"]


def test_and_turns_into_or_and_back(books, client):
    both = client.get("/books/?tags=french,sea")
    assert shown(both) == []
    either = client.get(link(both, "a.operator"))
    assert shown(either) == ["a", "c"]
    assert link(either, "a.operator") == "/books/?tags=french,sea"
    assert link(either, "a.chip.on") == "/books/?tags=french"


@pytest.mark.main_flow
@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("q=emile GERM", ["a"]),
        ("q=楼梦", ["b"]),
        ("q=100%25", ["c"]),
        ("q=%25", []),
        ("q=0-306-40615-2", ["b"]),
        ("isbn=0306406152", ["b"]),
        ("q=al&tags=-french", []),
        ("tags=work&offset=1&limit=1", ["b"]),
    ],
)
def test_the_api_finds_books(books, api, query, found):
    assert [item["sku"] for item in api()("GET", f"/books?{query}").json()["items"]] == found


@pytest.mark.main_flow
def test_the_api_lists_a_book_as_it_describes_it(books, make_book, api):
    make_book(
        "full",
        authors="Zed; Abe",
        tags="b; a",
        series="Saga",
        series_position=Decimal("1.5"),
        publisher="Press",
        ebook_price=Decimal(2),
        ebook_file="e.epub",
        year=1999,
    )
    set_cover(Book.objects.get(sku="full"), images.resize(png()))
    items = api()("GET", "/books").json()["items"]
    assert items == [api()("GET", f"/books/{sku}").json() for sku in ("a", "b", "c", "full")]
    assert api()("GET", "/tags").json()["items"][0] == {"slug": "work", "name": "work", "count": 2}


def test_a_correction_is_announced(books, client, api):
    assert "close spellings, such as “<bdi>germinal</bdi>”" in client.get("/books/?q=gremínal").text
    assert "close spellings" not in client.get("/books/?q=germinal").text
    assert api()("GET", "/books?q=greminal").json()["corrected"] == "germinal"
    assert api()("GET", "/books?q=germinal").json()["corrected"] is None


def test_only_the_first_page_of_a_search_that_found_something_is_told_of(books, client, api):
    heard = []

    def listen(text, corrected, request, **others):
        heard.append((text, corrected))

    searched.connect(listen)
    for query in ("q=Zola", "q=nothing", "tags=sea"):
        client.get(f"/books/?{query}")
    for query in ("q=greminal", "q=work&offset=1"):
        api()("GET", f"/books?{query}")
    searched.disconnect(listen)
    assert heard == [("Zola", False), ("greminal", True)]


def test_a_chip_keeps_the_words_and_the_order(books, client):
    page = client.get("/books/?q=writer&sort=-price&tags=-work")
    assert offers(page)["C#"][2] == "/books/?tags=-work,-c%23&q=writer&sort=-price"


def test_an_unlisted_book_is_on_no_route(books, api, client):
    assert api()("GET", "/books/hidden").status_code == 404
    assert client.get("/books/hidden/").status_code == 404
    assert client.post("/cart/add/hidden/").status_code == 404
    assert shown(client.get("/books/?q=germinal")) == ["a"]


def test_pages_keep_the_selection(make_book, client):
    for number in range(30):
        make_book(f"s{number}", tags="sea")
    assert "?tags=sea&amp;page=2" in client.get("/books/?tags=sea").text
    assert len(shown(client.get("/books/?tags=sea&page=99"))) == 6


def test_an_overlong_search_is_explained(db, client):
    response = client.get("/books/", {"q": "x" * 201})
    assert response.status_code == 400
    assert "at most 200" in response.text


def test_markup_in_a_tag_or_a_query_stays_text(make_book, client):
    make_book("a", title="<i>x</i>", tags='<i>"x')
    page = client.get("/books/", {"q": "<i>"}).text
    assert "<bdi>&lt;i&gt;&#34;x</bdi>" in page
    assert "<i>" not in page
    chosen = client.get("/books/", {"tags": '<i>"x|-<i>y,<i>"x'}).text
    assert chosen.count("<bdi>&lt;i&gt;&#34;x</bdi>") == 2
    assert "<i>" not in chosen
