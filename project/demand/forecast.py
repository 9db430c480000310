"""How many copies of each printed edition the next weeks will take, and why.

It counts only what anyone could see or the shop was told: no private shelf, member or club.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from analytics.counters.models import DailyViews
from analytics.counters.queries import missed_searches
from core.batches import batched
from messenger.conversations.models import Participant
from project.demand.queries import SOLD, copies_on_the_way
from shop.alerts.models import StockAlert
from shop.catalogue.models import Availability, Condition, Edition, EditionFormat, StockMovement
from shop.orders.models import OrderLine
from shop.search.queries import find_books
from social.imports.queries import rank_wanted_titles, wanted_rows
from social.shelves.models import Audience, Entry, Status

WEEK = timedelta(weeks=1)
PAST, WEEKS_AHEAD = 8 * WEEK, 4
# The share of each kind of person who is taken to buy. A viewer counts only while it is sold out.
ALERT, CLUB_MEMBER, SHELVER, VIEWER = 0.6, 0.3, 0.1, 0.02
# Fewer searches or members are no reason to stock a title, and might point to one person.
MIN_PEOPLE = 3
MAX_MISSING = 20
IS_KNOWN = Q(member__is_private=False, member__is_active=True, member__is_confirmed=True)
IS_PUBLIC = IS_KNOWN & Q(audience=Audience.EVERYONE)


@dataclass
class Demand:
    edition: Edition
    weekly: float  # Copies sold in a week in which it was in stock.
    awaited: int  # Pre-ordered, and not yet come.
    alerts: int
    on_the_way: int
    shelvers: int = 0
    club_members: int = 0
    viewers: int = 0

    @property
    def copies(self) -> int:
        """To order now."""
        hoped = ALERT * self.alerts + CLUB_MEMBER * self.club_members + SHELVER * self.shelvers
        expected = WEEKS_AHEAD * self.weekly + hoped + VIEWER * self.viewers
        return self.awaited + round(expected) - self.edition.stock - self.on_the_way

    @property
    def reason(self) -> str:
        stock, weekly = self.edition.stock, round(self.weekly, 1)
        counted = [
            (
                self.awaited,
                ngettext("%d copy is pre-ordered", "%d copies are pre-ordered", self.awaited),
            ),
            (
                self.alerts,
                ngettext("%d reader waits for it", "%d readers wait for it", self.alerts),
            ),
            (self.shelvers, ngettext("%d wants to read it", "%d want to read it", self.shelvers)),
            (
                self.club_members,
                ngettext("%d reads it in a club", "%d read it in clubs", self.club_members),
            ),
            (self.viewers, ngettext("%d looked at it", "%d looked at it", self.viewers)),
        ]
        parts = [words % count for count, words in counted if count]
        parts.append(_("%d in stock") % stock if stock else _("none in stock"))
        parts += [_("%d on the way") % self.on_the_way] if self.on_the_way else []
        parts += [_("it sells %g a week") % weekly] if weekly else []
        return ", ".join(parts)


def what_to_order() -> list[Demand]:
    """The most copies first."""
    since = timezone.now() - PAST
    lines = OrderLine.objects.filter(SOLD)
    kept = Sum(F("quantity") - F("refunded_quantity"))
    # Pre-orders gather for months, and say little about a week's sales.
    is_out = Q(edition__release_date=None) | Q(order__placed_at__gte=F("edition__release_date"))
    paid = lines.filter(is_out, order__placed_at__gte=since, order__paid_at__isnull=False)
    sold = _totals(paid, "edition", kept)
    awaited = _totals(lines.filter(awaited__gt=0), "edition", Sum("awaited"))
    alerts = _totals(StockAlert.objects.filter(member__is_active=True), "edition", Count("pk"))
    shelvers, club_members, viewers = _interest_in_books(since)
    books = {*shelvers, *club_members, *viewers}
    editions = _editions("pk", {*sold, *awaited, *alerts}) | _editions("book", books)
    weeks = _weeks_in_stock([editions[pk] for pk in sold if pk in editions], since)
    coming, by_book = copies_on_the_way(), defaultdict(list)
    for pk, edition in editions.items():
        weekly = sold[pk] / weeks[pk] if sold[pk] else 0
        by_book[edition.book_id].append(
            Demand(edition, weekly, awaited[pk], alerts[pk], coming[pk])
        )
    for book, found in by_book.items():
        # Those who want a book take any edition, so they count for the one that is best placed.
        main = max(found, key=lambda d: (d.edition.stock + d.on_the_way, d.weekly, -d.edition.pk))
        main.shelvers, main.club_members = shelvers[book], club_members[book]
        main.viewers = viewers[book]
    needed = (demand for found in by_book.values() for demand in found if demand.copies > 0)
    return sorted(needed, key=lambda demand: (-demand.copies, demand.edition.pk))


def _totals(rows: QuerySet[Any], by: str, total: Any) -> Counter[int]:
    found = rows.exclude(**{by: None}).order_by().values_list(by).annotate(total=total)
    return Counter(dict(found))


def _interest_in_books(since: datetime) -> tuple[Counter[int], Counter[int], Counter[int]]:
    wanted = Entry.objects.filter(IS_PUBLIC, status=Status.WANTED, changed_at__gte=since)
    in_clubs = Participant.objects.filter(IS_KNOWN, conversation__club__is_private=False)
    views = DailyViews.objects.filter(
        day__gte=timezone.localdate() - WEEKS_AHEAD * WEEK, book__availability=Availability.SOLD_OUT
    )
    return (
        _totals(wanted, "book", Count("pk")),
        _totals(in_clubs, "conversation__club__book", Count("member", distinct=True)),
        _totals(views, "book", Sum("views")),
    )


def _editions(field: str, values: Iterable[int]) -> dict[int, Edition]:
    """Those that can be ordered again. A used copy cannot."""
    new = Edition.objects.filter(condition=Condition.NEW, price__isnull=False, book__is_listed=True)
    new = new.exclude(format=EditionFormat.EBOOK).select_related("book__publisher")
    batches = (new.filter(**{f"{field}__in": some}) for some in batched(sorted(values), 2000))
    return {edition.pk: edition for some in batches for edition in some.defer("book__description")}


def _weeks_in_stock(editions: list[Edition], since: datetime) -> dict[int, float]:
    """At least WEEKS_AHEAD, so that a few early sales are not taken for a steady rate."""
    now = timezone.now()
    stock = {edition.pk: edition.stock for edition in editions}
    until, in_stock = dict.fromkeys(stock, now), dict.fromkeys(stock, timedelta())
    for some in batched(stock, 2000):
        moves = StockMovement.objects.filter(edition__in=some, at__gte=since).order_by("-at", "-pk")
        for pk, change, at in moves.values_list("edition", "change", "at"):
            in_stock[pk] += (until[pk] - at) * (stock[pk] > 0)
            stock[pk], until[pk] = stock[pk] - change, at
    return {
        pk: max((time + (until[pk] - since) * (stock[pk] > 0)) / WEEK, WEEKS_AHEAD)
        for pk, time in in_stock.items()
    }


def missing_searches() -> Iterator[tuple[str, int]]:
    """What people sought and the shop still lacks, and how many did."""
    today = timezone.localdate()
    for search in missed_searches(today - PAST, today, MAX_MISSING):
        if search.unique >= MIN_PEOPLE and find_books(search.text).is_missed:
            yield search.text, search.unique


def missing_titles() -> Iterator[tuple[str, int]]:
    """The books that members of public shelves want to read, which the shop does not list."""
    public = rank_wanted_titles(IS_PUBLIC, Q(status=Status.WANTED))
    for row in wanted_rows(public[:MAX_MISSING]):
        if row.members >= MIN_PEOPLE:
            yield ", ".join(filter(None, (row.title, row.authors, row.isbn))), row.members
