"""The feed, read from SQL at each request so that it obeys an unfollow or a block at once.

All that one member changed on one day (in UTC) is one story, however many books that is.
"""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta
from functools import reduce
from operator import or_
from typing import NamedTuple, Self

from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet, Subquery, Window
from django.db.models.functions import RowNumber, TruncDate
from django.utils.translation import gettext as _

from accounts.models import Member
from core.errors import Invalid
from social.models import Follow
from social.reviews import listing
from social.shelves import visibility
from social.shelves.models import Entry, Review

MOST_FOLLOWED = 5000
STORIES = 15
BOOKS_IN_A_STORY = 4

DAY = timedelta(days=1)
TICK = timedelta(microseconds=1)
EPOCH = datetime(1, 1, 1, tzinfo=UTC)
UTC_DAY = TruncDate("changed_at", tzinfo=UTC)
# Eighteen digits that begin with 0 to 2 end before the calendar does.
CURSOR = "([0-2]?[0-9]{1,17})-([0-9]{1,18})"


class Cursor(NamedTuple):
    """A story's place in the feed: its latest change, and whose it is."""

    at: datetime
    member: int

    def __str__(self) -> str:
        return f"{(self.at - EPOCH) // TICK}-{self.member}"

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := re.fullmatch(CURSOR, text)):
            raise Invalid(_("That is not a place in the feed."))
        return cls(EPOCH + int(match[1]) * TICK, int(match[2]))

    @property
    def midnight(self) -> datetime:
        return datetime.combine(self.at.date(), time.min, UTC)


class Item(NamedTuple):
    entry: Entry
    review: Review | None


@dataclass
class Story:
    place: Cursor
    count: int
    items: list[Item] = field(default_factory=list)

    @property
    def member(self) -> Member:
        return self.items[0].entry.member

    @property
    def more(self) -> int:
        return max(self.count - len(self.items), 0)


class Page(NamedTuple):
    stories: list[Story]
    next: Cursor | None


def feed_of(viewer: Member, before: Cursor | None = None, size: int = STORIES) -> Page:
    """Newest first. It takes five queries at most."""
    heads = _newest_of_each(viewer, before)[: size + 1]
    if not heads:
        return Page([], None)
    # Each of these members has a story on or after the last one's day, so nobody else is needed.
    recent = Q(changed_at__gte=heads[-1].midnight) if len(heads) > size else Q()
    theirs = reduce(or_, (Q(member=head.member, changed_at__lte=head.at) for head in heads))
    days = visibility.shown_to(viewer).filter(theirs, recent).values("member", day=UTC_DAY)
    found = days.annotate(at=Max("changed_at"), count=Count("pk")).order_by("-at", "-member")
    stories = [Story(Cursor(day["at"], day["member"]), day["count"]) for day in found[: size + 1]]
    following = stories[size - 1].place if len(stories) > size else None
    return Page(_filled(viewer, stories[:size]), following)


def _newest_of_each(viewer: Member, before: Cursor | None) -> list[Cursor]:
    """Where each followed member's next story is: one or two steps into an index for each."""
    # Following someone rules out a block. `shown_to` still has the last word on each entry.
    counted = Member.objects.filter(pk=OuterRef("followed"), is_active=True, is_confirmed=True)
    follows = Follow.objects.filter(Exists(counted), follower=viewer)
    closest = follows.order_by("-strength", "-followed")[:MOST_FOLLOWED]
    shared = visibility.shared_with_followers().filter(member=OuterRef("followed"))
    if before is None:
        rows = closest.values_list("followed", _latest(shared))
        return sorted((Cursor(at, member) for member, at in rows if at), reverse=True)
    that_day = shared.filter(changed_at__gte=before.midnight, changed_at__lt=before.midnight + DAY)
    earlier = shared.filter(changed_at__lt=before.midnight)
    heads = []
    for member, then, sooner in closest.values_list(
        "followed", _latest(that_day), _latest(earlier)
    ):
        is_untold = then and Cursor(then, member) < before
        if at := then if is_untold else sooner:
            heads.append(Cursor(at, member))
    return sorted(heads, reverse=True)


def _latest(entries: QuerySet[Entry]) -> Subquery:
    return Subquery(entries.order_by("-changed_at").values("changed_at")[:1])


def _filled(viewer: Member, stories: list[Story]) -> list[Story]:
    """Reviews come first in a story, then the latest changes."""
    if not stories:
        return []
    by_day = {(story.place.member, story.place.at.date()): story for story in stories}
    places = [story.place for story in stories]
    within = reduce(or_, (Q(member=p.member, changed_at__range=(p.midnight, p.at)) for p in places))
    order = [F("review__written_at").desc(nulls_last=True), F("changed_at").desc(), F("pk").desc()]
    rank = Window(RowNumber(), partition_by=[F("member"), UTC_DAY], order_by=order)
    ranked = visibility.shown_to(viewer).filter(within).annotate(rank=rank)
    ranks = dict(ranked.filter(rank__lte=BOOKS_IN_A_STORY).values_list("pk", "rank"))
    reviews = {r.entry_id: r for r in listing.in_full(viewer).filter(entry__in=ranks)}
    entries = visibility.shown_to(viewer).filter(pk__in=ranks).select_related("member", "book")
    for entry in sorted(entries.defer("book__description"), key=lambda entry: ranks[entry.pk]):
        if story := by_day.get((entry.member_id, entry.changed_at.date())):
            story.items.append(Item(entry, reviews.get(entry.pk)))
    return [story for story in stories if story.items]
