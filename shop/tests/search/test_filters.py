from decimal import Decimal

import pytest
from selectolax.lexbor import LexborHTMLParser

from shop.tests.search.helpers import shown


@pytest.fixture
def books(make_book, add_edition):
    both = make_book("both", tags="poetry", format="hardback", price=Decimal(30))
    add_edition(both, "both-soft", format="paperback", price=Decimal(8), stock=0)
    make_book("soft", tags="horror; body horror", format="paperback", price=Decimal(12), stock=1)
    make_book("digital", price=None, ebook_price=Decimal(0), ebook_file="e.epub")
    make_book("unpriced", price=None)


@pytest.mark.main_flow
@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("format=paperback", {"both", "soft"}),
        ("format=print", {"both", "soft"}),
        ("format=ebook", {"digital"}),
        ("in_stock=true", {"both", "soft", "digital"}),
        ("format=paperback&in_stock=true", {"soft"}),
        ("format=hardback&max_price=10", set()),
        ("max_price=8", {"both", "digital"}),
        ("max_price=0", {"digital"}),
        ("min_price=8.01&max_price=12", {"soft"}),
        ("max_price=10&in_stock=true&tags=poetry", set()),
    ],
)
def test_one_edition_meets_every_filter(books, client, api, query, found):
    assert set(shown(client.get(f"/books/?{query}"))) == found
    answer = api()("GET", f"/books?{query}").json()
    assert ({item["sku"] for item in answer["items"]}, answer["count"]) == (found, len(found))


def test_the_last_copy_sold_leaves_the_list_at_once(make_book, add_edition, make_order, client):
    book = make_book("a", format="paperback")
    dearer = add_edition(book, "a-hard", format="hardback", price=Decimal(20))
    assert shown(client.get("/books/?format=hardback&in_stock=on")) == ["a"]
    make_order({dearer: 1})
    assert shown(client.get("/books/?format=hardback&in_stock=on")) == []


@pytest.mark.parametrize(
    "query", ["format=scroll", "min_price=-1", "max_price=NaN", "max_price=1e99"]
)
def test_a_bad_filter_is_explained(books, client, api, query):
    page = client.get(f"/books/?{query}")
    assert page.status_code == 400 and 'role="alert"' in page.text
    assert api()("GET", f"/books?{query}").status_code == 422


def test_any_tag_can_be_found_and_added_with_or(books, client, api):
    page = LexborHTMLParser(client.get("/books/?tags=poetry&in_stock=on&tag=hor").text)
    either = page.css_first('[aria-label="Or horror"]').attributes["href"]
    assert either == "/books/?tags=poetry|horror&in_stock=on"
    assert set(shown(client.get(either))) == {"both", "soft"}
    named = api()("GET", "/tags?tags=poetry&name=horror").json()["items"]
    assert [(tag["slug"], tag["count"]) for tag in named] == [("horror", 0), ("body-horror", 0)]


def test_a_new_search_keeps_the_selection_and_says_what_it_hides(books, client):
    page = LexborHTMLParser(client.get("/books/?tags=poetry&format=hardback&q=soft").text)
    kept = {each.attributes["name"]: each.attributes["value"] for each in page.css("[form=search]")}
    assert kept == {"tags": "poetry", "format": "hardback"}
    assert page.css_first(".empty a").attributes["href"] == "/books/?q=soft"
