"""A view counts once per person, book and day. Redis counts; SQL keeps the totals."""

from collections.abc import Mapping
from datetime import date, timedelta
from math import inf

from django.db import transaction
from django.utils import timezone
from redis import RedisError

from analytics.models import DailyViews
from core.batches import batched
from core.connection import redis, script
from core.keys import Buffered, Expiring
from core.scores import BUILT
from shop.models import Book

VIEWED = Expiring("analytics:viewed:{day}", ttl=timedelta(days=2))
RANKING = Buffered("analytics:ranking:{day}")

# Returns 1 if the view is new, 0 if not, and -1 if the ranking must be started first.
COUNT = """
if not redis.call('ZSCORE', KEYS[2], '') then return -1 end
if redis.call('SADD', KEYS[1], ARGV[1]) == 0 then return 0 end
redis.call('EXPIRE', KEYS[1], ARGV[3], 'NX')
redis.call('ZINCRBY', KEYS[2], 1, ARGV[2])
return 1
"""


def count_view(book: Book, viewer: str) -> bool:
    """False if this viewer has been counted today, or if Redis is away."""
    day = timezone.localdate()

    def count() -> int:
        keys = [VIEWED.name(day), RANKING.name(day)]
        return int(script(COUNT)(keys=keys, args=[f"{viewer}:{book.pk}", book.pk, VIEWED.seconds]))

    try:
        if (counted := count()) < 0:
            start_ranking(day)
            counted = count()
    except RedisError:
        return False
    return counted > 0


def saved_views(day: date) -> dict[int, int]:
    return dict(DailyViews.objects.filter(day=day).values_list("book_id", "views"))


def start_ranking(day: date) -> None:
    """From the totals in SQL, so that a Redis emptied at noon does not lose the morning."""
    scores = [(BUILT, -inf), *((str(book), views) for book, views in saved_views(day).items())]
    with redis().pipeline() as pipe:
        for batch in batched(scores, 1000):
            pipe.zadd(RANKING.name(day), dict(batch), gt=True)
        pipe.execute()


def flush(day: date) -> None:
    """Copies totals, not increments, and never lowers one; so a repeat does no harm."""
    found = redis().zscan_iter(RANKING.name(day), count=1000)
    live = {int(book): int(views) for book, views in found if book}
    saved = saved_views(day)
    risen = sorted(book for book, views in live.items() if views > saved.get(book, 0))
    for books in batched(risen, 500):
        _raise_totals(day, {book: live[book] for book in books})


@transaction.atomic
def _raise_totals(day: date, totals: Mapping[int, int]) -> None:
    existing = Book.objects.filter(pk__in=totals).values_list("pk", flat=True)
    DailyViews.objects.bulk_create(
        [DailyViews(day=day, book_id=book, views=totals[book]) for book in existing],
        ignore_conflicts=True,
    )
    for views in set(totals.values()):
        books = [book for book, total in totals.items() if total == views]
        DailyViews.objects.filter(day=day, book__in=books, views__lt=views).update(views=views)


def flush_recent() -> None:
    today = timezone.localdate()
    for day in (today - timedelta(days=1), today):
        flush(day)


def archive_past_days() -> None:
    """Every day before today, so a missed night or a second run does no harm."""
    today = timezone.localdate()
    days = set(map(date.fromisoformat, [*RANKING.existing(), *VIEWED.existing()]))
    for day in sorted(day for day in days if day < today):
        flush(day)
        redis().unlink(RANKING.name(day), VIEWED.name(day))
