import json
import re
from decimal import Decimal

import pytest

from shop.catalogue import services
from shop.catalogue.models import Author, Series, Tag
from shop.storefront.models import PolicyPage

MARKUP = '"></script><script>alert(1)</script><!--'


def texts(page, selector):
    return [" ".join(node.text().split()) for node in page.css(selector)]


def json_ld(page):
    return json.loads(page.css_first('script[type="application/ld+json"]').text())


@pytest.mark.main_flow
def test_a_book_links_to_its_authors_series_publisher_and_tags(make_book, page):
    make_book("a", authors="魯迅; Anne Brontë", series="Oz", publisher="?!", tags="sea")
    make_book("other")
    links = page("/books/a/").css(".book a:not(.kicker)")
    links = [link for link in links if "rel" not in link.attributes]
    assert [link.text() for link in links] == ["魯迅", "Anne Brontë", "Oz", "sea", "?!"]
    for link in links:
        shelf = page(link.attrs["href"])
        assert (texts(shelf, "h1"), texts(shelf, ".card-title")) == ([link.text()], ["Book a"])


def test_a_series_is_in_reading_order(make_book, page):
    for sku, position in (("x", None), ("10", 10), ("2", 2), ("1.5", Decimal("1.5")), ("0", 0)):
        make_book(sku, title=sku, series="Oz", series_position=position)
    shelf = page(Series.objects.get().get_absolute_url())
    assert texts(shelf, ".card-title") == ["0", "1.5", "2", "10", "x"]
    assert texts(shelf, ".card-number") == ["Book 0", "Book 1.5", "Book 2", "Book 10"]
    assert texts(page("/books/2/"), ".card-title") == ["0", "1.5", "10", "x"]


def test_a_long_shelf_is_paged_and_each_page_is_canonical(make_book, page, settings):
    settings.SITE_URL = "https://shop.example"
    for number in range(25):
        make_book(str(number), tags="sea")
    for address in ("/tags/sea/", Author.objects.get().get_absolute_url()):
        first, second = page(address), page(f"{address}?page=2&utm_source=x")
        assert len({*texts(first, ".card-title"), *texts(second, ".card-title")}) == 25
        canonical = second.css_first("[rel=canonical]").attrs["href"]
        assert canonical == f"https://shop.example{address}?page=2"


@pytest.mark.parametrize("name", ["c#", "a/b", "50%?", "..", "a/../b", "/", "한국 소설"])
def test_any_tag_is_reached_from_the_index(make_book, page, name):
    make_book("a", tags=name)
    address = page("/tags/").css_first(".lettered a").attrs["href"]
    assert ".." not in address.partition("?")[0]
    assert texts(page(address), ".card-title") == ["Book a"]


def test_an_address_outlives_a_change_of_name(make_book, client):
    make_book("a", authors="Jane Austin")
    author = Author.objects.get()
    old = author.get_absolute_url()
    services.rename_label(author, "Jane Austen")
    assert client.get(f"{old}?page=2").url == f"/authors/{author.pk}/jane-austen/?page=2"


def test_an_unlisted_book_gives_no_name_away(make_book, client):
    book = make_book("a", tags="secret", series="Secret", publisher="Secret", is_listed=False)
    for named in (book.series, book.publisher, Author.objects.get(), Tag.objects.get()):
        assert client.get(named.get_absolute_url()).status_code == 404
    assert "secret" not in client.get("/tags/").text
    assert re.findall(r"sitemap-(\w+)", client.get("/sitemap.xml").text) == ["pages"]


@pytest.mark.parametrize(
    ("values", "card", "skus", "said"),
    [
        ({"ebook_price": 4, "ebook_file": "a.pdf"}, "from $4.00", ["a", "a-ebook"], "PDF $4.00"),
        ({"ebook_price": 4}, "$10.00", ["a"], "Not ready yet $4.00"),
        (
            {"price": None, "ebook_price": 4, "ebook_file": "a"},
            "$4.00 E-book",
            ["a-ebook"],
            "$4.00",
        ),
        (
            {"stock": 0, "ebook_price": 4, "ebook_file": "a"},
            "$4.00 E-book",
            ["a-ebook"],
            "Sold out",
        ),
        ({"stock": 0}, "$10.00 Sold out", [], "Sold out"),
        ({"price": None, "ebook_file": "a.pdf"}, "Not for sale", [], "not for sale"),
        ({"price": 0}, "$0.00", ["a"], "$0.00"),
    ],
)
def test_a_book_offers_what_can_be_bought(make_book, page, values, card, skus, said):
    make_book("a", tags="sea", **values)
    book = page("/books/a/")
    choices = [field.attrs["value"] for field in book.css("[name=edition]:not([disabled])")]
    alone = [form.attrs["action"].split("/")[-2] for form in book.css(".buy [action*='/add/']")]
    assert choices + alone == skus
    assert said in texts(book, ".offers")[0]
    offers = json_ld(book).get("offers", [])
    assert sum(offer["availability"].endswith("/InStock") for offer in offers) == len(skus)
    assert texts(page("/tags/sea/"), ".card-price") == [card]


def test_the_owner_of_an_ebook_is_offered_the_download(
    make_book, make_order, epub, stored, ann, bob, client, page
):
    book = make_book("a", ebook_price=Decimal(0))
    services.set_ebook(book, epub)
    make_order({}, ebooks=[book], member=ann)
    client.force_login(bob)
    assert not page("/books/a/").css(".offers a")
    client.force_login(ann)
    epub.seek(0)
    assert (
        client.get(page("/books/a/").css_first(".offers a").attrs["href"]).getvalue() == epub.read()
    )


def test_search_engines_get_the_book_with_its_offers(make_book, page):
    make_book("a", isbn="9780306406157", stock=0, ebook_price=4, ebook_file="a.pdf", year=175)
    book = json_ld(page("/books/a/"))
    assert (book["isbn"], book["datePublished"]) == ("9780306406157", "0175")
    assert [(o["price"], o["priceCurrency"], o["availability"]) for o in book["offers"]] == [
        ("10.00", "USD", "https://schema.org/OutOfStock"),
        ("4.00", "USD", "https://schema.org/InStock"),
    ]


def test_peoples_text_stays_text(make_book, set_shop, client, page):
    fields = ("title", "authors", "tags", "series", "publisher", "description")
    book = make_book("a", **dict.fromkeys(fields, MARKUP))
    PolicyPage.objects.create(slug="terms", title=MARKUP, body=MARKUP)
    set_shop(name=MARKUP, address=MARKUP)
    assert json_ld(page("/books/a/"))["name"] == MARKUP
    things = [book, book.series, book.publisher, Author.objects.get(), Tag.objects.get()]
    for address in ["/tags/", "/policies/terms/", *(t.get_absolute_url() for t in things)]:
        assert "<script>alert" not in page(address).html


def test_the_pages_answer_with_redis_down(make_book, page, client, ann, stop_redis):
    book = make_book("a", tags="sea", series="Oz")
    PolicyPage.objects.create(slug="terms", title="Terms", body="Be kind.")
    client.force_login(ann)
    stop_redis()
    for address in ("/tags/", "/tags/sea/", "/policies/terms/", book.series.get_absolute_url()):
        assert "Terms" in texts(page(address), "footer a")
