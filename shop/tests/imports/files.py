"""Small files in the formats of other programs."""

import csv
from io import StringIO

HARDBACK, PAPERBACK, OTHER = "9780306406157", "9780140449136", "9780141439518"
CLASSIC = {
    "handle": "Handle",
    "title": "Title",
    "body": "Body (HTML)",
    "vendor": "Vendor",
    "type": "Type",
    "tags": "Tags",
    "published": "Published",
    "name": "Option1 Name",
    "value": "Option1 Value",
    "sku": "Variant SKU",
    "grams": "Variant Grams",
    "tracker": "Variant Inventory Tracker",
    "qty": "Variant Inventory Qty",
    "price": "Variant Price",
    "was": "Variant Compare At Price",
    "barcode": "Variant Barcode",
    "image": "Image Src",
    "gift": "Gift Card",
    "author": "Writer (product.metafields.book.author)",
    "status": "Status",
}
NEW = CLASSIC | {
    "handle": "URL handle",
    "body": "Description",
    "published": "Published on online store",
    "sku": "SKU",
    "grams": "Weight value (grams)",
    "tracker": "Inventory tracker",
    "qty": "Inventory quantity",
    "price": "Price",
    "was": "Compare-at price",
    "barcode": "Variant Barcodes",
    "image": "Product image URL",
}


def table(headings, rows):
    writer = csv.DictWriter(text := StringIO(), headings)
    writer.writerows([headings, *rows])
    return text.getvalue()


def variant(handle, **cells):
    return {"handle": handle, "tracker": "shopify", "qty": 3, "price": "10.00"} | cells


def product(handle, **cells):
    only = {"name": "Title", "value": "Default Title", "published": "TRUE", "status": "active"}
    return variant(handle, title=handle.title(), **only | cells)


REED_BED = [
    product(
        "reed-bed",
        body="<p>A <em>wet</em> year.</p><p>Rain &amp; all.</p>",
        vendor="Coot Books",
        tags="nature, staff pick",
        author="Ann Lee and Bo Reed",
        name="Binding",
        value="Signed hardcover",
        sku="'0071",
        grams="453.592",
        price="26.00",
        barcode=f"'{HARDBACK}",
        image="https://pictures.example/reed.jpg",
    ),
    variant(
        "reed-bed", value="Paperback", sku="RB-P", price="12.00", was="16.00", barcode=PAPERBACK
    ),
    variant("reed-bed", value="Used - Good", qty=1, price="5.00", barcode=f"isbn:{PAPERBACK}"),
    {"handle": "reed-bed", "image": "https://pictures.example/back.jpg"},
]
