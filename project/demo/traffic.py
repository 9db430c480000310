"""The demo's simulated traffic: log files for the builder, and the same views in the counters."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from random import Random

import numpy as np
from django.utils import timezone

from analytics.counters import tallies
from analytics.counters.models import DailyViews, Kind, MissedSearch
from analytics.counters.tallies import hour_of
from analytics.logs.files import OWN_HOST, SIMULATED, log_folder, own_host
from analytics.ranking.services import subtract_views, update_popularity
from analytics.visits.models import Site
from analytics.visits.services import start_build
from core.db import after_commit
from project.demo import visitors
from project.demo.visitors import NOT_STOCKED, ORDERS, Request, Shop, Visit
from project.models import Demo, SimulatedHour
from shop.catalogue.models import Book
from shop.chapters.models import Chapter

# A month, and the one before to compare it with.
DAYS = 60
VISITS_A_DAY = 70
REGULARS = 900
BY_HOUR = (2, 1, 1, 1, 1, 1, 2, 4, 6, 6, 6, 7, 10, 9, 6, 6, 7, 8, 10, 13, 15, 13, 8, 4)
BY_WEEKDAY = (0.9, 0.85, 0.9, 0.95, 1.0, 1.25, 1.35)
CAMPAIGN = "?utm_source=newsletter&utm_medium=email&utm_campaign=new-books"
COUNTRIES = ("US", "US", "US", "GB", "GB", "CA", "DE")
PHONE = "Mozilla/5.0 (Android 15; Mobile; rv:140.0) Gecko/140.0 Firefox/140.0"
AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"


def add_traffic(books: list[Book], chance: Random) -> None:
    now, shop = timezone.localtime(), _shop(books)
    visits = [
        (visitor, visit)
        for ago in reversed(range(DAYS))
        for visitor, visit in _visits_on(now.date() - timedelta(days=ago), ago, shop, chance)
        if visit.now < now
    ]
    _add_counts(visits, {book.get_absolute_url(): book.pk for book in books})
    after_commit(_write_logs, [(request, name) for name, v in visits for request in v.requests])
    start_build(Site.own())


def remove_traffic() -> None:
    """The builder drops the visits once it finds their files gone."""
    _remove_counts()
    site = Site.own()
    site.days.filter(is_simulated=True, has_visits=False).delete()
    after_commit(_remove_logs)
    start_build(site)


def _shop(books: list[Book]) -> Shop:
    chapters = defaultdict(list)
    for chapter in Chapter.objects.published().free().select_related("manuscript__book"):
        chapters[chapter.manuscript.book.get_absolute_url()].append(chapter.get_absolute_url())
    pages = [book.get_absolute_url() for book in books]
    planted = [visitors.DETOUR[0], *chapters, visitors.BACK_OUT_PAGE]
    return Shop(list(dict.fromkeys([*pages[3:5], *planted, *pages])), chapters)


def _visits_on(day: date, ago: int, shop: Shop, chance: Random) -> Iterator[tuple[str, Visit]]:
    growth = 1.2 - 0.4 * ago / DAYS
    count = int(VISITS_A_DAY * growth * BY_WEEKDAY[day.weekday()] * chance.uniform(0.85, 1.15))
    midnight = datetime.combine(day, time(), timezone.get_current_timezone())
    for visitor in chance.sample(range(REGULARS), count):
        hours = chance.choices(range(24), BY_HOUR)[0] + chance.random()
        visit = Visit(shop, chance, midnight + timedelta(seconds=int(hours * 3600)))
        visit.make()
        yield f"{SIMULATED}-{visitor}", visit


def _write_logs(requests: list[tuple[Request, str]]) -> None:
    days = defaultdict(list)
    for request, visitor in sorted(requests):
        days[request.time.date()].append(_line(request, visitor))
    folder = log_folder(OWN_HOST)
    folder.mkdir(parents=True, exist_ok=True)
    for day, lines in days.items():
        (folder / f"{day}.{SIMULATED}.log").write_text("".join(lines), encoding="utf-8")


def _line(request: Request, visitor: str) -> str:
    is_own = request.referrer.startswith("/")
    referrer = (
        f"http://{own_host()}{request.referrer}" if is_own else f"https://{request.referrer}/"
    )
    number = int(visitor.rpartition("-")[2])
    target = request.target + CAMPAIGN * (request.referrer == "newsletter.example")
    return (
        f"192.0.2.0 - {visitor} [{request.time:%d/%b/%Y:%H:%M:%S %z}] "
        f'"{request.method} {target} HTTP/1.1" {200 if request.method == "GET" else 302} - '
        f'"{referrer if request.referrer else "-"}" "{PHONE if number % 5 < 2 else AGENT}" '
        f"country={COUNTRIES[number % len(COUNTRIES)]}\n"
    )


def _remove_logs() -> None:
    for file in log_folder(OWN_HOST).glob(f"*.{SIMULATED}.log*"):
        file.unlink(missing_ok=True)


Visits = Sequence[tuple[str, Visit]]


def _add_counts(visits: Visits, books: Mapping[str, int]) -> None:
    """Keeps a copy of the counts, to subtract later. `books` maps a page to its book's id."""
    hours = _count(visits, books)
    tallies.add_hours(hours)
    SimulatedHour.objects.bulk_create(
        SimulatedHour(kind=kind, day=day, hour=hour, each=tallies.pack(counts))
        for (kind, day, hour), counts in hours.items()
    )
    DailyViews.objects.bulk_create(
        DailyViews(day=day, book_id=book, views=views)
        for (day, book), views in _daily_views(hours).items()
    )
    _add_searches(visits)


def _remove_counts() -> None:
    simulated = SimulatedHour.objects.all()
    hours = {(h.kind, h.day, h.hour): tallies.unpack(h.each) for h in simulated}
    tallies.add_hours({hour: counts * (1, -1, -1) for hour, counts in hours.items()})
    # A demo book that the owner keeps would otherwise keep its place in the rankings.
    subtract_views(_daily_views(hours))
    update_popularity()
    simulated.delete()
    filled_on = timezone.localdate(Demo.objects.latest("filled_at").filled_at)
    MissedSearch.objects.filter(day__lt=filled_on, text__in=NOT_STOCKED).delete()


def _daily_views(hours: Mapping[tallies.Hour, tallies.Counts]) -> Counter[tuple[date, int]]:
    daily: Counter[tuple[date, int]] = Counter()
    for (kind, day, _hour), counts in hours.items():
        if kind == Kind.BOOK:
            daily.update({(day, book): unique for book, _raw, unique in counts.tolist() if unique})
    return daily


def _count(visits: Visits, books: Mapping[str, int]) -> dict[tallies.Hour, tallies.Counts]:
    views = sorted(
        (request.time, _counted_as(request.target), visitor)
        for visitor, visit in visits
        for request in visit.requests
        if request.method == "GET"
    )
    pages = tallies.page_ids({page for _time, page, _visitor in views})
    seen = set()
    rows: dict[tallies.Hour, list[tuple[int, int, int]]] = defaultdict(list)
    for at, page, visitor in views:
        book = books.get(page.partition("read/")[0])  # A chapter is a view of its book.
        for kind, pk in ((Kind.PAGE, pages[page]), (Kind.BOOK, book)):
            if pk:
                mark = (at.date(), kind, pk, visitor)
                rows[kind, at.date(), hour_of(at)].append((pk, 1, mark not in seen))
                seen.add(mark)
    return {hour: tallies.sum_by_id([np.array(found, np.int64)]) for hour, found in rows.items()}


def _counted_as(page: str) -> str:
    return f"{ORDERS}<number>/" if page.startswith(ORDERS) else page


def _add_searches(visits: Visits) -> None:
    """Before today only, which is how `_remove_counts` tells them from real ones."""
    searches = Counter(
        (visit.now.date(), text) for _visitor, visit in visits for text in visit.missed_searches
    )
    MissedSearch.objects.bulk_create(
        (
            MissedSearch(day=day, text=text, raw=count, unique=count)
            for (day, text), count in searches.items()
            if day < timezone.localdate()
        ),
        ignore_conflicts=True,
    )
