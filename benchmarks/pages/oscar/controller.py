"""The benchmark's controller inside Oscar: see `workload.Controller`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.management import call_command
from django.core.signing import Signer
from django.db import connection, transaction
from django.db.models import Sum
from django.test import Client, override_settings
from oscar.core.loading import get_model  # type: ignore[import-not-found]

from benchmarks.pages.workload import Catalogue, Visitor

User: Any = get_user_model()
Basket, Line = get_model("basket", "Basket"), get_model("basket", "Line")
Category, Product = get_model("catalogue", "Category"), get_model("catalogue", "Product")
StockRecord = get_model("partner", "StockRecord")
BATCH = 2000


class ShopController:
    def fill(self, catalogue: Path) -> None:
        # The same tables straight from the models, in a fraction of the migrations' time.
        with override_settings(MIGRATION_MODULES=dict.fromkeys(apps.app_configs)):
            call_command("migrate", run_syncdb=True, verbosity=0, skip_checks=True)
        with transaction.atomic():
            books = Catalogue(catalogue)
            _add_products(books)
            _add_categories(books)
            names = (f"m{number}" for number in range(len(books.books)))
            User.objects.bulk_create((User(username=name) for name in names), BATCH)
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE TABLE {', '.join(connection.introspection.table_names())}")

    @transaction.atomic
    def create_sessions(self, visitors: list[Visitor]) -> dict[bool, list[str]]:
        Basket.objects.all().delete()
        self.visitors = visitors
        self.prices = dict(StockRecord.objects.values_list("pk", "price"))
        users = [User.objects.get(username=visitor.username) for visitor in visitors]
        self.baskets = {
            False: Basket.objects.bulk_create(Basket() for _visitor in visitors),
            True: Basket.objects.bulk_create(Basket(owner=user) for user in users),
        }
        signed = (Signer().sign(basket.pk) for basket in self.baskets[False])
        return {
            False: [f"oscar_open_basket={value}" for value in signed],
            True: [_sign_in(user) for user in users],
        }

    @transaction.atomic
    def set_carts(self, is_member: bool, lines: int) -> None:
        self._lines(is_member).delete()
        Line.objects.bulk_create(
            Line(
                basket=basket,
                line_reference=f"{number}_{number}",
                product_id=number,
                stockrecord_id=number,
                price_excl_tax=self.prices[number],
                price_incl_tax=self.prices[number],
            )
            for visitor, basket in zip(self.visitors, self.baskets[is_member], strict=True)
            for number in visitor.cart[:lines]
        )

    def empty_caches(self) -> None:
        """Oscar has no page cache."""

    def copies_in_carts(self, is_member: bool) -> int:
        return _total(self._lines(is_member), "quantity")

    def views(self) -> int:
        return _total(get_model("analytics", "ProductRecord").objects, "num_views")

    def _lines(self, is_member: bool) -> Any:
        return Line.objects.filter(basket__owner__isnull=not is_member)


def _total(rows: Any, field: str) -> int:
    return int(rows.aggregate(total=Sum(field, default=0))["total"])


def _sign_in(user: Any) -> str:
    client = Client()
    client.force_login(user)
    return f"{settings.SESSION_COOKIE_NAME}={client.cookies[settings.SESSION_COOKIE_NAME].value}"


def _add_products(catalogue: Catalogue) -> None:
    kind = get_model("catalogue", "ProductClass").objects.create(name="Book")
    partner = get_model("partner", "Partner").objects.create(name="The shop")
    Product._meta.get_field("date_created").auto_now_add = False  # "Newest" sorts by it.
    products, stock = [], []
    for pk, title, year, price, copies in catalogue.books.values():
        at, sku = datetime(year, 1, 1, tzinfo=UTC), f"b{pk}"
        products.append(
            Product(pk=pk, upc=sku, slug=sku, title=title, product_class=kind, date_created=at)
        )
        offer = {"partner": partner, "partner_sku": sku, "price": price, "num_in_stock": copies}
        stock.append(StockRecord(pk=pk, product_id=pk, **offer))
    Product.objects.bulk_create(products, BATCH)
    StockRecord.objects.bulk_create(stock, BATCH)
    # As in a shop that has been open a while, counting a view updates a row and inserts none.
    record = get_model("analytics", "ProductRecord")
    record.objects.bulk_create((record(product_id=pk) for pk in catalogue.books), BATCH)


def _add_categories(catalogue: Catalogue) -> None:
    """Under one root, since the menu on every page lists the roots."""
    tags = catalogue.tags
    root = Category(pk=len(tags) + 1, name="Books", slug="books", depth=1, numchild=len(tags))
    root.path = Category._get_path(None, 1, 1)
    children = [
        Category(pk=pk, name=tag, slug=tag, depth=2, path=Category._get_path(root.path, 2, pk))
        for tag, pk in tags.items()
    ]
    Category.objects.bulk_create([root, *children])
    with connection.cursor() as cursor:
        cursor.executemany(
            "INSERT INTO catalogue_productcategory (product_id, category_id) VALUES (%s, %s)",
            sorted((book, pk) for tag, pk in tags.items() for book in catalogue.tagged[tag]),
        )
