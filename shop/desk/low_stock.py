"""The books to order again."""

from collections import Counter
from urllib.parse import urlencode

from django.urls import reverse

from shop.catalogue.models import Book, Format
from shop.orders.models import OrderLine, Status

RECENT_LINES = 1000


def _lookups(threshold: int) -> dict[str, int]:
    return {"is_listed__exact": 1, "price__gte": 0, "stock__lte": threshold}


def most_wanted(threshold: int, count: int) -> list[Book]:
    """Those that sold most in the latest orders, and then those that most people look at."""
    low = Book.objects.filter(**_lookups(threshold))
    sold: Counter[int] = Counter()
    latest = OrderLine.objects.order_by("-pk").values_list(
        "book", "quantity", "format", "order__status"
    )
    for book, quantity, format, status in latest[:RECENT_LINES]:
        if book and format == Format.PRINT and status != Status.CANCELLED:
            sold[book] += quantity
    selling = low.filter(pk__in=list(sold)).values_list("pk", flat=True)
    ids = sorted(selling, key=lambda pk: (-sold[pk], pk))[:count]
    if len(ids) < count:
        others = low.exclude(pk__in=ids).order_by("-popularity", "stock", "pk")
        ids += others.values_list("pk", flat=True)[: count - len(ids)]
    return Book.objects.in_order(ids)


def list_url(threshold: int) -> str:
    return f"{reverse('admin:shop_book_changelist')}?{urlencode(_lookups(threshold))}"
