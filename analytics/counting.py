"""A view counts once per person, book and day. Redis counts; SQL keeps the totals."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date, timedelta
from math import inf
from pathlib import Path
from typing import NamedTuple

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from redis import RedisError, WatchError

from analytics import taste, view_totals
from analytics.counters import buffer
from analytics.counters.spans import hour_of
from analytics.models import DailyViews
from analytics.viewers import member_id_of
from core.batches import batched
from core.db import after_commit
from core.redis.client import redis, script
from core.redis.derived import BUILT
from core.redis.keys import Buffered, Expiring
from shop.models import Book

# Who has viewed which book, and which page.
VIEWED = Expiring("analytics:viewed:{day}", ttl=timedelta(days=2))
SEEN = Expiring("analytics:seen:{day}", ttl=timedelta(days=2))
RANKING = Buffered("analytics:ranking:{day}")
MAX_SEEN = 2_000_000  # A guest's view leaves two marks.
# In a day, from the guests and unconfirmed members of one network.
MAX_VIEWERS_PER_NETWORK = 5
MAX_SEARCHES_PER_NETWORK = 50

COUNT = Path(__file__).with_name("count.lua").read_text()


class Outcome(NamedTuple):
    is_new: bool = False
    # The book's place today.
    place: int | None = None


def count(
    viewer: str,
    network: str = "",
    *,
    book: Book | None = None,
    page: str = "",
    missed_search: str = "",
) -> Outcome:
    """All that one request adds to any count, in one round trip. Nothing, if Redis is away.

    `network` is given for a stranger, who could be any number of viewers.
    """
    member = member_id_of(viewer) or ""
    subjects: list[str | float] = [
        viewer,
        network,
        book.pk if book else "",
        page,
        missed_search,
        member,
    ]
    limits = [VIEWED.seconds, buffer.MAX_WAITING, MAX_SEEN, taste.MAX_UNSAVED]
    limits += [MAX_VIEWERS_PER_NETWORK, MAX_SEARCHES_PER_NETWORK]
    with suppress(RedisError):
        # The clock is read each time: a view that finds its day archived belongs to the next.
        for _attempt in range(3):
            now = timezone.now().astimezone(timezone.get_default_timezone())
            day = str(now.date())
            keys = [key.name(day) for key in (VIEWED, RANKING, SEEN)]
            keys += [buffer.WAITING.name(), taste.UNSAVED.name(member), taste.TASTERS.name()]
            moment = (day, hour_of(now), now.timestamp())
            if reply := script(COUNT)(keys=keys, args=[*subjects, *moment, *limits]):
                return Outcome(bool(reply[0]), reply[1] or None)
            start_ranking(now.date())
    return Outcome()


def count_view(book: Book, viewer: str, network: str = "") -> bool:
    """False if this viewer has been counted today, or if Redis is away."""
    return count(viewer, network, book=book).is_new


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


@transaction.atomic
def take_back(views: Mapping[tuple[date, int], int]) -> None:
    """Takes so many views, by day and book, out of the rankings."""
    for (day, book), number in sorted(views.items()):
        saved = DailyViews.objects.filter(day=day, book_id=book)
        saved.filter(views__lte=number).delete()
        saved.update(views=F("views") - number)
    after_commit(_lower_rankings, views)
    after_commit(view_totals.forget)


def _lower_rankings(views: Mapping[tuple[date, int], int]) -> None:
    with redis().pipeline() as pipe:
        for (day, book), number in views.items():
            pipe.zadd(RANKING.name(day), {str(book): -number}, xx=True, incr=True)
        for day in {day for day, _book in views}:
            pipe.zremrangebyscore(RANKING.name(day), "(-inf", 0)
        pipe.execute()


def flush_recent() -> None:
    today = timezone.localdate()
    for day in (today - timedelta(days=1), today):
        flush(day)


def archive_past_days() -> None:
    """Every day before today, so a missed night or a second run does no harm."""
    today = timezone.localdate()
    names = {name for key in (RANKING, VIEWED, SEEN) for name in key.existing()}
    for day in sorted(map(date.fromisoformat, names)):
        if day < today:
            _archive(day)
        elif day > today:  # The clock or the zone was set back, and this day will come again.
            flush(day)


def _archive(day: date) -> None:
    """A view that lands meanwhile keeps the keys from being removed, until it too is saved."""
    for _attempt in range(3):
        with suppress(WatchError), redis().pipeline() as pipe:
            pipe.watch(RANKING.name(day))
            flush(day)
            pipe.multi()
            pipe.unlink(RANKING.name(day), VIEWED.name(day), SEEN.name(day))
            pipe.execute()
            return
