"""The feed. It is read from SQL at each request, so that an unfollow or a block shows at once.

A story is everything that one member changed on one day (in UTC), however many books that is.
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
from social.graph.models import Follow
from social.reviews.queries import reviews_with_likes
from social.shelves.models import Entry, Review
from social.shelves.queries import entries_for_followers, entries_shown_to

MAX_FOLLOWED = 5000
STORIES_PER_PAGE = 15
BOOKS_PER_STORY = 4

DAY = timedelta(days=1)
TICK = timedelta(microseconds=1)
EPOCH = datetime(1, 1, 1, tzinfo=UTC)
UTC_DAY = TruncDate("changed_at", tzinfo=UTC)
# With at most eighteen digits, the first of them 0 to 2, the time cannot overflow a datetime.
CURSOR = "([0-2]?[0-9]{1,17})-([0-9]{1,18})"


class Cursor(NamedTuple):
    """A story's position in the feed: its latest change, and whose it is."""

    at: datetime
    member: int

    def __str__(self) -> str:
        return f"{(self.at - EPOCH) // TICK}-{self.member}"

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := re.fullmatch(CURSOR, text)):
            raise Invalid(_("That is not a position in the feed."))
        return cls(EPOCH + int(match[1]) * TICK, int(match[2]))

    @property
    def midnight(self) -> datetime:
        return datetime.combine(self.at.date(), time.min, UTC)


class Item(NamedTuple):
    entry: Entry
    review: Review | None


@dataclass
class Story:
    cursor: Cursor
    count: int
    items: list[Item] = field(default_factory=list)

    @property
    def member(self) -> Member:
        return self.items[0].entry.member

    @property
    def more(self) -> int:
        return max(self.count - len(self.items), 0)


class FeedPage(NamedTuple):
    stories: list[Story]
    next: Cursor | None


def feed_of(viewer: Member, before: Cursor | None = None, size: int = STORIES_PER_PAGE) -> FeedPage:
    """Newest first. It takes five queries at most."""
    heads = _newest_of_each(viewer, before)[: size + 1]
    if not heads:
        return FeedPage([], None)
    # Each of these members has a story on or after the last one's day, so nobody else is needed.
    recent = Q(changed_at__gte=heads[-1].midnight) if len(heads) > size else Q()
    theirs = reduce(or_, (Q(member=head.member, changed_at__lte=head.at) for head in heads))
    shown = entries_shown_to(viewer)  # Building it takes longer than running it.
    days = shown.filter(theirs, recent).values("member", day=UTC_DAY)
    found = days.annotate(at=Max("changed_at"), count=Count("pk")).order_by("-at", "-member")
    stories = [Story(Cursor(day["at"], day["member"]), day["count"]) for day in found[: size + 1]]
    next_page = stories[size - 1].cursor if len(stories) > size else None
    return FeedPage(_with_items(viewer, shown, stories[:size]), next_page)


def _newest_of_each(viewer: Member, before: Cursor | None) -> list[Cursor]:
    """The cursor of each followed member's next story. Each takes one or two index lookups."""
    # Following someone rules out a block. Each entry is still checked later.
    counted = Member.objects.filter(pk=OuterRef("followed"), is_active=True, is_confirmed=True)
    follows = Follow.objects.filter(Exists(counted), follower=viewer)
    closest = follows.order_by("-strength", "-followed")[:MAX_FOLLOWED]
    shared = entries_for_followers().filter(member=OuterRef("followed"))
    if before is None:
        return sorted(_heads(closest, shared), reverse=True)
    heads = _heads(closest, shared.filter(changed_at__lt=before.midnight + DAY))
    # These members' stories of that day have been shown, so their next is from an earlier one.
    shown = follows.filter(followed__in=[head.member for head in heads if head >= before])
    earlier = _heads(shown, shared.filter(changed_at__lt=before.midnight))
    return sorted([*(head for head in heads if head < before), *earlier], reverse=True)


def _heads(follows: QuerySet[Follow], entries: QuerySet[Entry]) -> list[Cursor]:
    latest = Subquery(entries.order_by("-changed_at").values("changed_at")[:1])
    return [Cursor(at, member) for member, at in follows.values_list("followed", latest) if at]


def _with_items(viewer: Member, shown: QuerySet[Entry], stories: list[Story]) -> list[Story]:
    """Loads each story's books: the reviewed ones first, then the latest changes."""
    if not stories:
        return []
    by_day = {(story.cursor.member, story.cursor.at.date()): story for story in stories}
    cursors = [story.cursor for story in stories]
    within = reduce(
        or_, (Q(member=c.member, changed_at__range=(c.midnight, c.at)) for c in cursors)
    )
    order = [F("review__written_at").desc(nulls_last=True), F("changed_at").desc(), F("pk").desc()]
    rank = Window(RowNumber(), partition_by=[F("member"), UTC_DAY], order_by=order)
    ranked = shown.filter(within).annotate(rank=rank)
    ranks = dict(ranked.filter(rank__lte=BOOKS_PER_STORY).values_list("pk", "rank"))
    reviews = {r.entry_id: r for r in reviews_with_likes(viewer).filter(entry__in=ranks)}
    entries = shown.filter(pk__in=ranks).select_related("member", "book")
    for entry in sorted(entries.defer("book__description"), key=lambda entry: ranks[entry.pk]):
        if story := by_day.get((entry.member_id, entry.changed_at.date())):
            story.items.append(Item(entry, reviews.get(entry.pk)))
    return [story for story in stories if story.items]
