"""The demo's editions and stock: a sale price, used copies, a pre-order and a ledger to read."""

from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from django.utils import timezone

from shop.catalogue.edits import Edit
from shop.catalogue.models import Edition, Reason
from shop.catalogue.names import read_authors
from shop.catalogue.services import save_books
from shop.imports.services import import_file

EDITIONS = Path(__file__).with_name("editions.csv")
# Made up, to be typed at the counter. A new and a used copy share the first.
ISBNS = {
    "demo-pride-and-prejudice": "9790123456716",
    "demo-pride-and-prejudice-used": "9790123456716",
    "demo-pride-and-prejudice-hb": "9790123456723",
    "demo-lost-property-hb": "9790123456730",
}


def add_editions() -> None:
    import_file(EDITIONS)
    save_books([Edit(sku, {"isbn": isbn}) for sku, isbn in ISBNS.items()])
    today = timezone.localdate()
    save_books(
        [
            Edit("demo-lost-property-hb", {"release_date": today + timedelta(days=45)}),
            Edit("demo-pride-and-prejudice-hb", {"sale_until": today + timedelta(days=14)}),
            Edit("demo-odyssey", authors=read_authors("Homer; Samuel Butler (translator)")),
        ]
    )
    stock = Edition.objects.get(sku="demo-pride-and-prejudice-hb").stock
    for change, reason, note in [(5, Reason.DELIVERY, "Invoice 1042"), (-1, Reason.DAMAGE, "Wet")]:
        stock += change
        save_books(
            [Edit("demo-pride-and-prejudice-hb", {"stock": stock})], reason=reason, note=note
        )
    # A duplicate, for the owner to merge.
    values = {
        "title": "Persuasion (hardback)",
        "format": "hardback",
        "price": Decimal(18),
        "stock": 3,
    }
    save_books([Edit("demo-persuasion-hb", values, read_authors("Jane Austen"))])
