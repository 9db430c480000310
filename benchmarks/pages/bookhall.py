"""The benchmark's controller inside Bookhall: see `workload.Controller`."""

import random
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from accounts.models import Member
from analytics.counters.services import RANKING, VIEWED
from benchmarks.made_up_shop import pairs, write_follows
from benchmarks.pages import survey
from benchmarks.pages.workload import Visitor
from benchmarks.sites import browser, command, execute
from core.batches import batched
from core.cache.versions import EVERYTHING, expire
from core.redis.client import redis
from shop.cart.cart import Cart
from shop.cart.services import get_or_create_cart
from shop.catalogue.models import Book, Edition, EditionFormat
from shop.catalogue.summary import refresh_summaries
from social.recommendations.training import refresh_model
from social.shelves.models import Entry, Review, Status

SHELVED_EACH = 10
FOLLOWS_EACH = 5
REVIEWED_SHARE = 0.2  # Of the ratings.
REVIEW = "A fine book, which I read in two evenings and have lent out twice since. " * 5


class ShopController:
    def fill(self, catalogue: Path) -> None:
        command("migrate", skip_checks=True)
        command("import_books", catalogue)
        size = Book.objects.count()
        _add_editions()
        Member.objects.bulk_create((Member(username=f"m{n}") for n in range(size)), 2000)
        _shelve(size)
        follows = write_follows(settings.HOME.path / "follows.csv", size, FOLLOWS_EACH * size)
        command("import_follows", follows)
        execute(f"ANALYZE TABLE {', '.join(connection.introspection.table_names())}")
        refresh_model()

    def create_sessions(self, visitors: list[Visitor]) -> dict[bool, list[str]]:
        # A shop that is reused has seen these visitors today.
        redis().unlink(VIEWED.name(timezone.localdate()))
        self.visitors = visitors
        skus = [f"b{number}" for visitor in visitors for number in visitor.cart]
        self.books = Edition.objects.select_related("book").in_bulk(skus, field_name="sku")
        self.carts: dict[bool, list[Cart]] = {False: [], True: []}
        cookies: dict[bool, list[str]] = {False: [], True: []}
        client = browser()
        for visitor in visitors:
            for is_member in (False, True):
                client.cookies.clear()
                if is_member:
                    member = Member.objects.get(username=visitor.username)
                    client.force_login(member)
                    cart = Cart.of_member(member)
                else:
                    cart = get_or_create_cart(
                        client.post(f"/cart/add/b{visitor.cart[0]}/").wsgi_request
                    )
                client.cookies.pop("messages", None)
                self.carts[is_member].append(cart)
                kept = (f"{name}={cookie.coded_value}" for name, cookie in client.cookies.items())
                cookies[is_member].append("; ".join(kept))
        return cookies

    def set_carts(self, is_member: bool, lines: int) -> None:
        redis().unlink(*(cart.key for cart in self.carts[is_member]))
        for visitor, cart in zip(self.visitors, self.carts[is_member], strict=True):
            for number in visitor.cart[:lines]:
                cart.add(self.books[f"b{number}"])

    def time_pages(self) -> dict[str, float]:
        return survey.time_pages()

    def empty_caches(self) -> None:
        expire(EVERYTHING)

    def copies_in_carts(self, is_member: bool) -> int:
        return sum(sum(cart.quantities().values()) for cart in self.carts[is_member])

    def views(self) -> int:
        ranking = redis().zscan_iter(RANKING.name(timezone.localdate()), count=10_000)
        return sum(int(views) for book, views in dict(ranking).items() if book)


@transaction.atomic
def _add_editions() -> None:
    """Every third book gets a hardback, and every fifth an e-book.

    They cost more than the first edition and share its stock, so a shelf sorts as Oscar's does.
    """
    books = list(Book.objects.order_by("pk").only("sku", "from_price", "stock"))
    with_ebook = [book for book in books[::5] if book.stock]
    for format, chosen in ((EditionFormat.HARDBACK, books[::3]), (EditionFormat.EBOOK, with_ebook)):
        editions = (
            Edition(
                book=book,
                sku=f"{book.sku}-{format}",
                format=format,
                price=(book.from_price or Decimal(0)) + 5,
                stock=book.stock if format == EditionFormat.HARDBACK else 0,
            )
            for book in chosen
        )
        Edition.objects.bulk_create(editions, 2000)
    for batch in batched([book.pk for book in with_ebook], 500):
        Book.objects.filter(pk__in=batch).update(ebook_file="ebooks/book.epub")
    refresh_summaries([book.pk for book in books])


@transaction.atomic
def _shelve(size: int) -> None:
    """In SQL: the ORM would take longer than all that is measured."""
    chance, now = random.Random(0), timezone.now().replace(tzinfo=None)
    books = list(Book.objects.order_by("pk").values_list("pk", flat=True))
    members = list(Member.objects.order_by("pk").values_list("pk", flat=True))

    def entry(member: int, book: int) -> tuple[object, ...]:
        status = chance.choices([Status.READ, Status.WANTED, Status.READING], [7, 2, 1])[0]
        rating = chance.choice([2, 3, 3, 4, 4, 4, 5, 5]) if status == Status.READ else None
        at = now - timedelta(days=chance.uniform(1, 1000))
        return members[member], books[book], status.value, rating, at, False, "everyone"

    with connection.cursor() as cursor:
        for batch in batched(pairs(size, SHELVED_EACH * size, seed=1), 20_000):
            cursor.executemany(
                f"INSERT INTO {Entry._meta.db_table} (member_id, book_id, status, rating,"
                " changed_at, is_liked, audience) VALUES (%s, %s, %s, %s, %s, %s, %s)",
                [entry(*pair) for pair in batch],  # type: ignore[misc]
            )
        cursor.execute(
            f"INSERT INTO {Review._meta.db_table} (entry_id, book_id, written_at, text,"
            f" has_spoilers) SELECT id, book_id, changed_at, %s, 0 FROM {Entry._meta.db_table}"
            " WHERE rating IS NOT NULL AND CRC32(id) < %s",
            [REVIEW, REVIEWED_SHARE * 2**32],
        )
