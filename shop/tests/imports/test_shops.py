import pytest

from core.errors import Invalid
from shop.catalogue.blurbs import blurb_text
from shop.catalogue.models import Book, Edition
from shop.imports.models import CoverLink
from shop.tests.imports.files import (
    CLASSIC,
    HARDBACK,
    NEW,
    PAPERBACK,
    REED_BED,
    product,
    table,
    variant,
)


def editions(*fields):
    return list(Edition.objects.order_by("pk").values_list(*fields))


def listed():
    return set(Book.objects.listed().values_list("title", flat=True))


@pytest.mark.parametrize("headings", [CLASSIC, NEW])
def test_a_shopify_product_is_a_book_and_its_variants_are_editions(run, headings):
    assert "3 added, 0 updated, 0 unchanged, 0 skipped" in run(file := table(headings, REED_BED))
    book = Book.objects.get()
    assert (book.byline, book.publisher.name) == ("Ann Lee, Bo Reed", "Coot Books")
    assert book.description == "A *wet* year.\n\nRain & all."
    assert {tag.slug for tag in book.tags.all()} == {"nature", "staff-pick"}
    assert editions("sku", "isbn", "format", "condition", "price", "sale_price", "stock") == [
        ("0071", HARDBACK, "hardback", "new", 26, None, 3),
        ("RB-P", PAPERBACK, "paperback", "new", 16, 12, 3),
        ("reed-bed-used-good", PAPERBACK, "paperback", "good", 5, None, 1),
    ]
    assert editions("weight", "is_signed")[:2] == [(454, True), (None, False)]
    assert CoverLink.objects.get().url.endswith("reed.jpg")
    assert "0 added, 0 updated, 3 unchanged" in run(file)


def test_rows_that_a_spreadsheet_has_sorted_give_the_same_book(run):
    assert "3 added" in run(table(CLASSIC, REED_BED[::-1]))
    assert Book.objects.values_list("title", "byline").get() == ("Reed-Bed", "Ann Lee, Bo Reed")
    assert Book.objects.get().description and Book.objects.get().tags.count() == 2


def test_what_was_not_public_in_shopify_is_not_listed(run):
    hidden = [{"status": state} for state in ("draft", "archived", "unlisted")]
    rows = [product(f"p{n}", **cells) for n, cells in enumerate([*hidden, {"published": "false"}])]
    run(table(CLASSIC, [*rows, variant("p0", value="Paperback"), product("open")]))
    assert listed() == {"Open"}


def test_what_cannot_be_taken_over_as_it_is_is_reported(run):
    said = run(
        table(
            CLASSIC,
            [
                product("short", qty=-4),
                product("untracked", tracker="", qty=0),
                product("unpriced", price="0.00"),
                product("card", gift="true"),
                product("mug", type="Merch", name="Colour", value="Red", sku="M/1", barcode="501"),
                variant("mug", value="Fine", sku="M/1"),
            ],
        )
    )
    for text in ("is -4", "not tracked", "price is 0", "gift card", "no ISBN", "here it is “M-1”"):
        assert text in said
    assert editions("sku", "format", "note", "price", "stock") == [
        ("short", "print", "", 10, 0),
        ("untracked", "print", "", 10, 0),
        ("unpriced", "print", "", None, 3),
        ("M-1", "other", "Red", 10, 3),
        ("mug-fine", "other", "Fine", 10, 3),
    ]


def test_a_second_export_ends_a_sale_and_empties_nothing_else(run):
    run(table(CLASSIC, [product("a", price="8", was="10")]))
    run("sku,authors,format\na,Ann Lee,paperback\n")
    run(table(CLASSIC, [product("a")]))
    assert editions("price", "sale_price", "format", "book__byline") == [
        (10, None, "paperback", "Ann Lee")
    ]


def test_the_vendor_can_be_the_author(run):
    run(table(CLASSIC, [product("a", vendor="Ann Lee")]), "--column", "Vendor=authors")
    assert Book.objects.values_list("byline", "publisher").get() == ("Ann Lee", None)


def test_old_addresses_lead_to_listed_books_alone(run, client):
    run(table(CLASSIC, [*REED_BED, product("secret", status="draft")]))
    run("title,sku,Permalink\nKim,kim,https://old.example/Buy/Caf%C3%A9.html?x=1\n")
    for path in ("/products/reed-bed?variant=7", "/fr/collections/new/products/Reed-Bed/"):
        assert (reply := client.get(path)).status_code == 301 and reply.url == "/books/0071/"
    assert client.get("/Buy/Caf%C3%A9.html").url == "/books/kim/"
    for path in ("/products/secret", "/products/other", "/reed-bed"):
        assert client.get(path).status_code == 404


WOO = {
    "id": "ID",
    "type": "Type",
    "sku": "SKU",
    "gtin": "GTIN, UPC, EAN, or ISBN",
    "name": "Name",
    "published": "Published",
    "visible": "Visibility in catalog",
    "text": "Description",
    "until": "Date sale price ends",
    "in_stock": "In stock?",
    "stock": "Stock",
    "weight": "Weight (kg)",
    "sale": "Sale price",
    "price": "Regular price",
    "categories": "Categories",
    "parent": "Parent",
    "n1": "Attribute 1 name",
    "v1": "Attribute 1 value(s)",
    "shown1": "Attribute 1 visible",
    "n2": "Attribute 2 name",
    "v2": "Attribute 2 value(s)",
}


def woo(*rows):
    usual = {"type": "simple", "published": 1, "visible": "visible", "in_stock": 1, "price": "9,50"}
    return table(WOO, [usual | {"id": n, "name": f"P{n}"} | row for n, row in enumerate(rows, 1)])


def test_variations_are_their_parents_editions_wherever_they_stand(run, client):
    variation = {"type": "variation", "parent": "id:2", "n1": "Format", "stock": 2}
    file = woo(
        variation | {"v1": "Hardback", "sku": "h", "gtin": HARDBACK, "weight": "1.250"},
        {
            "type": "variable",
            "name": "Mr. O’Dea &amp; Son",
            "text": "One\\nline\\n\\n<b>Two</b>",
            "categories": "Books > Fiction, Cats\\, dogs",
            "weight": ".4",
            "n1": "Format",
            "v1": "Hardback, Paperback, Used",
            "n2": "Authors",
            "v2": "Lee\\, Ann, Bo Reed",
        },
        variation | {"v1": "Paperback", "sale": "7", "until": "2099-01-31 23:59:59"},
        variation | {"v1": "Used", "published": 0},
    )
    assert "switched off" in run(file)
    book = Book.objects.get()
    assert (book.title, book.byline) == ("Mr. O’Dea & Son", "Ann Lee, Bo Reed")
    assert book.description == "One\nline\n\n**Two**"
    assert {tag.name for tag in book.tags.all()} == {"Fiction", "Cats, dogs"}
    assert editions("sku", "isbn", "format", "price", "sale_price", "weight") == [
        ("h", HARDBACK, "hardback", 9.5, None, 1250),
        ("wc-3", "", "paperback", 9.5, 7, 400),
    ]
    assert client.get("/product/mr-odea-son/").url == "/books/h/"
    assert "0 updated, 2 unchanged" in run(file)


def test_what_was_not_public_in_woocommerce_is_not_listed(run):
    states = [{"published": -1}, {"published": 0}, {"published": 2}, {"visible": "hidden"}, {}]
    parent = {"type": "variable", "published": 0, "sku": "v"}
    run(woo(*states, parent, {"type": "variation", "parent": "v"}))
    assert listed() == {"P5"} and Book.objects.count() == 6


def test_woocommerce_stock_that_is_not_a_figure_is_reported(run):
    shared = {"type": "variation", "parent": "v", "stock": "parent", "n1": "Format"}
    said = run(
        woo(
            {},
            {"in_stock": 0},
            {"type": "variable", "sku": "v", "stock": 6},
            shared | {"v1": "Hardback"},
            shared | {"v1": "Paperback"},
            {"type": "external"},
            {"type": "variation", "parent": "gone"},
        )
    )
    assert said.count("not tracked") == 1 and "one stock for all" in said and "2 skipped" in said
    assert editions("stock") == [(0,), (0,), (6,), (0,)]


def test_a_used_copy_is_neither_sold_as_new_nor_taken_for_the_new_one(run):
    run(f"title,isbn,price,stock\nEmma,{HARDBACK},9,4\n")
    graded = product("emma", name="Grade", value="Very Good", sku="EU", barcode=HARDBACK)
    run(table(CLASSIC, [graded, product("kim", type="Used Books")]))
    assert editions("condition", "stock") == [("new", 4), ("very-good", 3), ("used", 3)]


def test_a_woocommerce_export_in_another_language_is_refused_with_the_remedy(run):
    with pytest.raises(Invalid, match="set the language to English"):
        run("ID,Typ,Name,Veröffentlicht,Sichtbarkeit im Katalog\n1,simple,Entwurf,-1,visible\n")
    assert not Book.objects.exists()


def test_what_woocommerce_did_not_show_is_not_shown(run):
    hidden = {"n1": "Publisher", "v1": "Our supplier", "shown1": 0}
    used = {"n2": "Book Condition", "v2": "Good"}
    text = '[vc_row][vc_column width="1/2"]It rains [sic].[/vc_column][/vc_row]'
    said = run(woo(hidden | used | {"text": text, "in_stock": 0, "stock": 5}))
    assert "attributes “Publisher” are not kept" in said and "marked as out of stock" in said
    assert editions("book__publisher", "condition", "stock") == [(None, "good", 0)]
    assert blurb_text(Book.objects.get().description) == "It rains [sic]."


def test_a_parents_barcode_is_its_first_variations(run):
    variation = {"type": "variation", "parent": "id:1", "n1": "Format"}
    parent = {"type": "variable", "gtin": HARDBACK}
    run(woo(parent, variation | {"v1": "Hardback"}, variation | {"v1": "Paperback"}))
    assert editions("isbn") == [(HARDBACK,), ("",)]


def test_two_products_with_one_sku_stay_apart_in_a_later_export_of_one(run):
    run(table(CLASSIC, [product("emma", sku="X"), product("kim", sku="X")]))
    run(table(CLASSIC, [product("kim", sku="X", price="7")]))
    assert editions("book__title", "price") == [("Emma", 10), ("Kim", 7)]


def test_not_all_that_is_not_shipped_is_an_ebook(run):
    headings = CLASSIC | {"ships": "Variant Requires Shipping"}
    unshipped = {"tracker": "", "ships": "false"}
    rows = [product("talk", type="Tickets", **unshipped), product("kim", **unshipped)]
    run(file := table(headings, rows))
    assert editions("format") == [("other",), ("ebook",)]
    assert "without one cell" not in run(file)


def test_a_variant_without_its_products_row_leaves_a_draft_unlisted(run):
    run(table(CLASSIC, [REED_BED[0] | {"status": "draft"}, REED_BED[1]]))
    assert "1 updated" in run(table(CLASSIC, [REED_BED[1] | {"price": "11.00"}]))
    assert not listed()


def test_a_woocommerce_export_without_names_updates_by_sku(run):
    run(woo({"sku": "a"}))
    run("Type,SKU,Published,Visibility in catalog,Regular price\nsimple,a,1,hidden,7\n")
    assert editions("book__title", "price", "book__is_listed") == [("P1", 7, False)]


def test_emphasis_in_a_woocommerce_name_is_dropped(run):
    run(woo({"name": "On <em>Kim</em> &amp; &lt;b&gt;"}))
    assert Book.objects.get().title == "On Kim & <b>"
