import json
import re
from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone
from lxml import html

from accounts.models import Mail
from core.errors import Conflict
from core.redis.client import redis
from shop.cart.cart import Cart
from shop.catalogue.models import Book, Edition, StockMovement
from shop.catalogue.services import delete_editions
from shop.catalogue.summary import refresh_due_summaries
from shop.tests.editions import ebook, ledger, printed, stock

ISBN, OTHER_ISBN = "9780306406157", "9781999900014"


@pytest.fixture
def kim(make_book, add_edition):
    book = make_book("kim", title="Kim", format="hardback", isbn=ISBN, price=Decimal(20))
    add_edition(book, "kim-pb", format="paperback", isbn=OTHER_ISBN, price=Decimal(9), stock=4)
    add_edition(
        book, "kim-used", format="paperback", isbn=OTHER_ISBN, condition="good", note="<Torn>"
    )
    return book


def form_on(page, id):
    return dict(html.fromstring(page.text).get_element_by_id(id).form_values())


@pytest.mark.main_flow
def test_the_api_lists_a_work_once_and_describes_any_edition(kim, api):
    (item,) = api()("GET", f"/books?isbn={OTHER_ISBN}").json()["items"]
    assert item == api()("GET", "/books/kim").json()
    assert (item["sku"], item["isbn"], item["price"], item["stock"]) == ("kim", ISBN, "20.00", 5)
    assert [(e["sku"], e["format"], e["condition"], e["price"]) for e in item["editions"]] == [
        ("kim", "hardback", "new", "20.00"),
        ("kim-pb", "paperback", "new", "9.00"),
        ("kim-used", "paperback", "good", "6.00"),
    ]
    used = api()("GET", "/books/kim-used").json()
    assert (used["sku"], used["isbn"], used["price"], used["stock"]) == (
        "kim-used",
        OTHER_ISBN,
        "6.00",
        1,
    )
    assert api()("GET", "/books/kim-used/reviews").status_code == 200


def test_a_card_shows_the_lowest_price_that_can_be_had(kim, client, make_order):
    assert "from $6.00" in client.get("/books/").text
    make_order({Edition.objects.get(sku="kim-used"): 1})
    assert "from $9.00" in client.get("/books/").text
    assert "kim-used" not in html.fromstring(client.get("/books/kim/").text).xpath("//input/@value")


def test_the_picker_starts_at_the_edition_in_the_address(kim, client):
    page = client.get("/books/kim-pb/")
    assert html.fromstring(page.text).xpath("//input[@checked]/@value") == ["kim-pb"]
    assert (
        "&lt;Torn&gt;" in page.text
        and 'rel="canonical" href="http://testserver/books/kim/"' in page.text
    )
    client.post("/cart/add/kim/", {"edition": "kim-used"})
    assert "Paperback · Used, good" in client.get("/cart/").text
    offers = json.loads(re.search(r'ld\+json">(.*?)</script>', page.text)[1])["offers"]
    assert [(o["sku"], o["itemCondition"].rpartition("/")[2]) for o in offers] == [
        ("kim", "NewCondition"),
        ("kim-pb", "NewCondition"),
        ("kim-used", "UsedCondition"),
    ]


def test_an_order_its_mail_and_its_slip_name_the_edition(kim, ann, api, staff_client):
    call = api(ann)
    assert call("PUT", "/cart/kim-pb", {"quantity": 2}).json()["items"][0]["edition"] == "Paperback"
    choices = {"delivery": "pickup", "payment": "in-person", "email": "ann@example.org"}
    (line,) = call("POST", "/orders", choices, **{"Idempotency-Key": "k"}).json()["lines"]
    assert (line["sku"], line["format"], line["price"]) == ("kim-pb", "print", "9.00")
    assert "2 × Kim (Paperback)" in Mail.objects.get().body
    assert "Kim (Paperback)" in staff_client.get("/admin/shop/order/slips/").text
    assert (ledger("kim-pb"), stock("kim")) == ([(4, "count"), (-2, "sale")], 5)


def test_a_sale_price_holds_between_its_days(make_book, api, client, travel):
    today = timezone.localdate()
    days = {"sale_from": today + timedelta(1), "sale_until": today + timedelta(2)}
    make_book("a", sale_price=Decimal(7), **days)
    make_book("b", price=Decimal(8))
    for price, cheapest in ("10.00", "b"), ("7.00", "a"), ("7.00", "a"), ("10.00", "b"):
        refresh_due_summaries()
        (edition,) = api()("GET", "/books/a").json()["editions"]
        assert (edition["price"], edition["list_price"]) == (price, "10.00")
        assert api()("GET", "/books?sort=price").json()["items"][0]["sku"] == cheapest
        assert f"${price}" in client.get("/books/").text
        travel(days=1)


def test_contributors_have_roles(make_book, api, client, staff_client):
    book = make_book("a", authors="Homer; Emily Wilson (translator)")
    make_book("b", authors="Emily Wilson")
    assert api()("GET", "/books/a").json()["contributors"] == [
        {"name": "Homer", "role": "author"},
        {"name": "Emily Wilson", "role": "translator"},
    ]
    wilson = book.authors.get(name="Emily Wilson")
    assert wilson.books.count() == 2 and '"translator": [{' in client.get("/books/a/").text
    staff_client.post(f"/admin/shop/author/{wilson.pk}/change/", {"name": "E. Wilson"})
    assert Book.objects.get(sku="a").byline == "Homer, E. Wilson (translator)"


def test_a_cart_from_before_editions_is_read(make_manuscript, ann):
    book = make_manuscript("a").book
    cart, paper = Cart.of_member(ann), printed(book)
    redis().hset(cart.key, mapping={f"{paper.pk}:print": 2, f"{book.pk}:ebook": 1, "0:ebook": 1})
    cart.add(paper)
    cart.add(ebook(book))
    assert [(line.format, line.quantity) for line in cart.lines()] == [("ebook", 1), ("print", 3)]


def test_an_edition_is_added_in_the_admin_once(kim, staff_client):
    path = f"/admin/shop/edition/add/?book={kim.pk}"
    form = form_on(staff_client.get(path), "edition_form")
    form |= {
        "sku": "kim-signed",
        "is_signed": "on",
        "price": "40",
        "stock": "2",
        "reason": "delivery",
    }
    for _ in range(2):
        assert staff_client.post(path, form).status_code == 302
    assert ledger("kim-signed") == [(2, "delivery")] and kim.editions.count() == 4
    assert "already exists" in staff_client.post(path, form | {"sku": "kim-pb"}).text
    assert "is lower than" in staff_client.post(path, form | {"sku": "x", "sale_price": "41"}).text
    assert staff_client.post(path, form | {"sku": "e1", "format": "ebook"}).status_code == 302
    assert (
        "has an e-book already"
        in staff_client.post(path, form | {"sku": "e2", "format": "ebook"}).text
    )


def test_an_editions_page_explains_its_stock(kim, staff_client, make_order):
    edition = Edition.objects.get(sku="kim-pb")
    path = f"/admin/shop/edition/{edition.pk}/change/"
    form = form_on(staff_client.get(path), "edition_form")
    order = make_order({edition: 1})
    staff_client.post(path, form | {"stock": "3", "reason": "damage", "stock_note": "Wet"})
    assert ledger("kim-pb") == [(4, "count"), (-1, "sale"), (-1, "damage")]
    text = html.fromstring(staff_client.get(path).text).get_element_by_id("ledger").text_content()
    assert all(
        part in text
        for part in ("Why the stock is 2", "Wet", "owner", f"#{order.pk}", "1 more copy")
    )


def test_the_list_saves_only_what_was_edited_and_only_once(kim, staff_client, make_order):
    path = "/admin/shop/edition/"
    form = form_on(staff_client.get(path), "changelist-form") | {"_save": "Save"}
    make_order({kim: 2, Edition.objects.get(sku="kim-pb"): 1})
    for _ in range(2):
        assert (
            staff_client.post(path, form | {"form-0-price": "22", "form-1-stock": "10"}).status_code
            == 302
        )
    assert (printed(kim).price, stock("kim"), stock("kim-pb")) == (22, 3, 9)
    assert StockMovement.objects.latest("pk").by.username == "owner"


def test_a_book_of_several_editions_has_no_one_price_on_its_form(kim, staff_client):
    path = f"/admin/shop/book/{kim.pk}/change/"
    form = form_on(staff_client.get(path), "book_form")
    assert not form.keys() & {"price", "stock", "isbn"}
    assert staff_client.post(path, form | {"year": "1901"}).status_code == 302
    assert (Book.objects.get().year, Book.objects.get().stock, printed(kim).price) == (1901, 10, 20)


def test_a_book_outlives_its_first_edition_but_not_its_last(kim, client, api):
    delete_editions([printed(kim).pk])
    assert client.get("/books/kim/").status_code == 200
    assert api()("GET", "/books/kim").json()["price"] == "9.00"
    with pytest.raises(Conflict, match="no edition left"):
        delete_editions(list(kim.editions.values_list("pk", flat=True)))
