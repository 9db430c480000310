"""Gives each book a print edition, and an e-book edition if it has sold one.

The print edition gets the book's id and time, which carts and exported files refer to.
"""

from typing import Any

from django.db import migrations
from django.db.models import Case, F, OuterRef, Q, Subquery, Value, When
from django.db.models.functions import Least

BATCH_SIZE = 1000
COPIED = ["id", "sku", "isbn", "price", "stock", "imported_stock", "exported_stock", "added_at"]


def add_print_editions(apps: Any) -> None:
    Book, Edition, StockMovement = (
        apps.get_model("shop", name) for name in ("Book", "Edition", "StockMovement")
    )
    last = 0
    while books := list(
        Book.objects.filter(pk__gt=last).order_by("pk").values(*COPIED)[:BATCH_SIZE]
    ):
        Edition.objects.bulk_create(Edition(book_id=book["id"], **book) for book in books)
        StockMovement.objects.bulk_create(
            StockMovement(
                edition_id=book["id"], change=book["stock"], reason="count", note="Opening stock"
            )
            for book in books
            if book["stock"]
        )
        last = books[-1]["id"]


def add_ebooks(apps: Any) -> None:
    Book, Edition, OrderLine, SavedLine, FormerSku = (
        apps.get_model("shop", name)
        for name in ("Book", "Edition", "OrderLine", "SavedLine", "FormerSku")
    )
    sold = Q(ebook_price__isnull=False)
    for model in (OrderLine, SavedLine):
        sold |= Q(pk__in=model.objects.filter(format="ebook", book__isnull=False).values("book"))
    taken = {
        sku for model in (Book, FormerSku) for sku in model.objects.values_list("sku", flat=True)
    }
    # A cart may still name a deleted book, whose id no other edition must get.
    last = Book.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
    pk = 2 * last + 1000
    if last:  # This moves the table's counter on.
        Edition.objects.create(pk=pk, book_id=last, sku="").delete()
    ebooks = []
    for book, sku, price in Book.objects.filter(sold).values_list("pk", "sku", "ebook_price"):
        sku, pk = f"{sku[:50]}-ebook", pk + 1
        taken.add(sku := f"{sku}-{book}" if sku in taken else sku)
        ebooks.append(
            Edition(pk=pk, book_id=book, sku=sku, has_own_sku=False, format="ebook", price=price)
        )
    Edition.objects.bulk_create(ebooks, BATCH_SIZE)


def link_editions(apps: Any) -> None:
    ebooks = apps.get_model("shop", "Edition").objects.filter(format="ebook")
    for name in ("OrderLine", "SavedLine"):
        lines = apps.get_model("shop", name).objects
        lines.filter(format="print").update(edition=F("book"))
        of_book = Subquery(ebooks.filter(book=OuterRef("book")).values("pk"))
        lines.filter(format="ebook").update(edition=of_book)
    apps.get_model("shop", "OrderLine").objects.filter(format="ebook").update(edition_name="E-book")
    for name in ("AppliedEdit", "FormerSku"):
        apps.get_model("shop", name).objects.update(edition=F("book"))


def summarize(apps: Any) -> None:
    books = apps.get_model("shop", "Book").objects
    in_stock = Q(price__isnull=False, stock__gt=0)
    has_ebook = Q(ebook_price__isnull=False) & (Q(has_chapters=True) | ~Q(ebook_file=""))
    books.update(
        main_price=Case(When(has_ebook, price=None, then="ebook_price"), default="price"),
        from_price=Case(
            When(in_stock & has_ebook, then=Least("price", "ebook_price")),
            When(has_ebook, then="ebook_price"),
            default="price",
        ),
        availability=Case(
            When(in_stock, then=Value("in-stock")),
            When(has_ebook, then=Value("ebook")),
            When(price__isnull=False, then=Value("sold-out")),
            default=Value(""),
        ),
    )
    books.filter(in_stock, has_ebook).exclude(price=F("ebook_price")).update(has_price_range=True)


def fill_editions(apps: Any, schema_editor: Any) -> None:
    """In one transaction, so that an interrupted upgrade can be run again."""
    for step in (add_print_editions, add_ebooks, link_editions, summarize):
        step(apps)


class Migration(migrations.Migration):
    dependencies = [("shop", "0017_editions")]

    operations = [migrations.RunPython(fill_editions, atomic=True)]
