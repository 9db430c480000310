"""Counts a request in Redis, and saves each book's daily total to SQL."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date, timedelta
from math import inf
from pathlib import Path
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone
from redis import RedisError, WatchError

from analytics.counters import tallies, taste
from analytics.counters.models import DailyViews
from analytics.counters.viewers import member_id_of
from core.batches import batched
from core.redis.client import redis, script
from core.redis.derived import BUILT
from core.redis.keys import Buffered, Expiring
from shop.catalogue.models import Book

# A set of who has viewed which book. One set a day is cleared far faster than a million keys.
# If it is lost, a reader may count twice.
VIEWED = Expiring("analytics:viewed:{day}", ttl=timedelta(days=2))
# A set of who has viewed which page.
SEEN = Expiring("analytics:seen:{day}", ttl=timedelta(days=2))
# A sorted set of unique views by book.
RANKING = Buffered("analytics:ranking:{day}")
# A sorted set of the viewers who have just opened a page, by when.
PRESENT = Expiring("analytics:present", ttl=timedelta(minutes=5))
# Set for a viewer who has asked for robots.txt, and is not counted meanwhile.
MACHINE = Expiring("analytics:machine:{viewer}", ttl=timedelta(minutes=30))
MIN_VIEWS_FOR_PLACE = 3  # With fewer, a book's page claims no place in the ranking.
MAX_SEEN = 2_000_000  # A guest's view adds two items: one for the guest, one for the network.
# In a day, from the guests and unconfirmed members of one network.
MAX_VIEWERS_PER_NETWORK = 5
MAX_SEARCHES_PER_NETWORK = 50

_COUNT = Path(__file__).with_name("count.lua").read_text()


class CountResult(NamedTuple):
    is_new: bool = False
    place: int | None = None  # In today's ranking.


def count_request(
    viewer: str,
    network: str = "",
    as_guest: str = "",
    *,
    book: Book | None = None,
    page: str = "",
    missed_search: str = "",
) -> CountResult:
    """Adds to every count in one round trip. If Redis is down, nothing is counted.

    `network` is given for guests and unconfirmed members, who could pose as many viewers.
    `as_guest` is who a member would be at this device without signing in.
    """
    member = member_id_of(viewer) or ""
    book_id = book.pk if book else ""
    subjects: list[str | float] = [viewer, network, as_guest, book_id, page, missed_search, member]
    limits = [VIEWED.seconds, tallies.MAX_WAITING, MAX_SEEN, taste.MAX_UNSAVED]
    limits += [
        MAX_VIEWERS_PER_NETWORK,
        MAX_SEARCHES_PER_NETWORK,
        PRESENT.seconds,
        MIN_VIEWS_FOR_PLACE,
    ]
    with suppress(RedisError):
        # The clock is read each time: a view that finds its day archived belongs to the next.
        for _attempt in range(3):
            now = timezone.now().astimezone(timezone.get_default_timezone())
            day = str(now.date())
            keys = [key.name(day) for key in (VIEWED, RANKING, SEEN)]
            keys += [tallies.WAITING.name(), taste.UNSAVED.name(member), taste.PENDING.name()]
            keys += [PRESENT.name(), MACHINE.name(viewer)]
            moment = (day, tallies.hour_of(now), now.timestamp())
            if reply := script(_COUNT)(keys=keys, args=[*subjects, *moment, *limits]):
                return CountResult(bool(reply[0]), reply[1] or None)
            start_ranking(now.date())
    return CountResult()


def count_view(book: Book, viewer: str, network: str = "") -> bool:
    """False if this viewer has been counted today, or if Redis is down."""
    return count_request(viewer, network, book=book).is_new


def mark_as_machine(viewer: str) -> None:
    with suppress(RedisError):
        redis().set(MACHINE.name(viewer), 1, ex=MACHINE.seconds)


def note_sign_in(viewer: str, as_guest: str) -> None:
    """What the guest has viewed today then counts as the member's."""
    with suppress(RedisError), redis().pipeline() as pipe:
        pipe.sadd(key := VIEWED.name(timezone.localdate()), f"{viewer}<{as_guest}")
        pipe.expire(key, VIEWED.seconds, nx=True)
        pipe.execute()


def readers_present() -> int | None:
    """None if Redis is down."""
    with suppress(RedisError):
        return redis().zcount(PRESENT.name(), timezone.now().timestamp() - PRESENT.seconds, "+inf")
    return None


def start_ranking(day: date) -> None:
    """Starts from the totals in SQL, so that a Redis emptied at noon does not lose the morning."""
    scores = [(BUILT, -inf), *((str(book), views) for book, views in _saved_views(day).items())]
    with redis().pipeline() as pipe:
        for batch in batched(scores, 1000):
            pipe.zadd(RANKING.name(day), dict(batch), gt=True)
        pipe.execute()


def save_daily_views(day: date) -> None:
    """Copies totals rather than increments, and never lowers one, so a repeat does no harm."""
    found = redis().zscan_iter(RANKING.name(day), count=1000)
    live = {int(book): int(views) for book, views in found if book}
    saved = _saved_views(day)
    risen = sorted(book for book, views in live.items() if views > saved.get(book, 0))
    for books in batched(risen, 500):
        _raise_totals(day, {book: live[book] for book in books})


def save_recent_views() -> None:
    today = timezone.localdate()
    for day in (today - timedelta(days=1), today):
        save_daily_views(day)


def _saved_views(day: date) -> dict[int, int]:
    return dict(DailyViews.objects.filter(day=day).values_list("book_id", "views"))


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


def archive_past_days() -> None:
    """Saves and clears every day before today, so a missed night or a second run does no harm."""
    today = timezone.localdate()
    names = {name for key in (RANKING, VIEWED, SEEN) for name in key.existing()}
    for day in sorted(map(date.fromisoformat, names)):
        if day < today:
            _archive_day(day)
        elif day > today:  # The clock or the zone was set back, and this day will come again.
            save_daily_views(day)


def _archive_day(day: date) -> None:
    """If a view lands meanwhile, the keys stay until it too is saved."""
    for _attempt in range(3):
        with suppress(WatchError), redis().pipeline() as pipe:
            pipe.watch(RANKING.name(day))
            save_daily_views(day)
            pipe.multi()
            pipe.unlink(RANKING.name(day), VIEWED.name(day), SEEN.name(day))
            pipe.execute()
            return
