"""Times every page, admin list and API list of a filled shop. It runs in that shop's controller."""

import random
import re
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from statistics import median

from django.db.models import Count
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from accounts.models import Member
from accounts.tokens import issue_token
from benchmarks.harness import milliseconds
from benchmarks.sites import USER_AGENT, browser, execute
from core.cache.versions import EVERYTHING, expire
from shop.catalogue.models import Author, Book, Edition, Series, Tag
from shop.orders.models import Order, OrderLine, Status

ROUNDS = 5
STAFF_PAGES = ("/admin/", "/analytics/")
PLAIN_ROUTE = re.compile(r"[\w./-]*")


def time_pages() -> dict[str, float]:
    """Median milliseconds, by who asks for what. A guest's page is rendered afresh each time."""
    if not Order.objects.exists():
        _add_orders(Book.objects.count() // 2)
    member = Member.objects.filter(username__startswith="m").order_by("pk")[77]
    owner = Member.objects.get_or_create(username="owner", is_staff=True, is_superuser=True)[0]
    agent = {"User-Agent": USER_AGENT}
    guest, signed_in, staff = (browser(who, **agent) for who in (None, member, owner))
    program = browser(Authorization=f"Bearer {issue_token(member)}")
    times = {}
    for path in [*_plain_paths(get_resolver()), *_other_paths(member)]:
        clients = {"guest": guest, "member": signed_in}
        if path.startswith(STAFF_PAGES):
            clients = {"staff": staff}
        elif path.startswith("/api/"):
            clients = {"API": program}
        for who, client in clients.items():
            response = client.get(path)
            if response.status_code == 200 and not response.streaming:
                times[f"{who}: {path}"] = median(_time(client, path, who) for _ in range(ROUNDS))
    return times


def _time(client: Client, path: str, who: str) -> float:
    if who == "guest":
        expire(EVERYTHING)
    return milliseconds(partial(client.get, path))


def _plain_paths(resolver: URLResolver, start: str = "/") -> Iterator[str]:
    for route in resolver.url_patterns:
        if PLAIN_ROUTE.fullmatch(part := str(route.pattern)):
            is_folder = isinstance(route, URLResolver)
            yield from _plain_paths(route, start + part) if is_folder else [start + part]  # type: ignore[arg-type]


def _other_paths(member: Member) -> list[str]:
    books = Book.objects.order_by("pk")
    popular, ordinary = books[0].sku, books[books.count() // 2].sku
    tag = Tag.objects.order_by("pk")[0]
    labels = (m.objects.alias(n=Count("books")).order_by("-n")[0] for m in (Author, Series))
    return [
        *(f"/books/{sku}/{page}" for sku in (ordinary, popular) for page in ("", "reviews/")),
        f"/books/{popular}/reviews/?sort=liked",
        *(label.get_absolute_url() for label in (tag, *labels)),
        *(f"/people/{member.username}/{page}" for page in ("", "shelves/")),
        *("/books/?q=night", f"/books/?tags={tag.slug}&sort=price", "/ranking/?period=month"),
        *("/sitemap-books.xml", "/sitemap-authors.xml", "/people/?name=m7"),
        *(f"/admin/{model}/?q=night" for model in ("shop/order", "shop/book", "accounts/member")),
        *(f"/api/v1/books/{popular}{part}" for part in ("", "/reviews")),
    ]


def _add_orders(count: int) -> None:
    """Collected over three years, with two books each."""
    chance, now = random.Random(0), timezone.now()
    editions = list(Edition.objects.values_list("pk", "book", "sku", "book__title"))
    alike = {"status": Status.COLLECTED, "delivery": "pickup", "payment": "in-person", "total": 20}
    orders = (
        Order(
            number=n,
            key_digest=str(n),
            checkout_id=str(n),
            name=f"Buyer {n}",
            email=f"buyer{n}@example.org",
            currency="USD",
            paid_at=now - timedelta(days=1000 * (1 - n / count)),
            **alike,
        )
        for n in range(1, count + 1)
    )
    Order.objects.bulk_create(orders, 2000)
    lines = (
        OrderLine(
            order_id=n, edition_id=pk, book_id=book, sku=sku, title=title, price=10, quantity=1
        )
        for n in range(1, count + 1)
        for pk, book, sku, title in chance.sample(editions, 2)
    )
    OrderLine.objects.bulk_create(lines, 2000)
    execute("UPDATE shop_order SET placed_at = paid_at", "ANALYZE TABLE shop_order, shop_orderline")
