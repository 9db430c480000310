"""Reads shelves. Everything that shows one member's books to another asks here who may see them.

No entry has a wider audience than a shelf that holds it. Every write keeps that true, so a read
needs only `Entry.audience`. The shelf All is the exception: it gives a new entry its audience, and
a single book can still be shared more widely.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

from django.db.models import Count, Exists, F, OuterRef, Prefetch, Q, QuerySet
from django.http import Http404
from django.utils.translation import gettext_lazy as _

from accounts.models import Member
from core.text import tidy
from shop.catalogue.models import Book
from shop.catalogue.queries import book_or_404
from social.graph.models import Block, Follow
from social.shelves.models import STANDARD_SHELVES, Audience, Entry, Review, Shelf, ShelfItem

# What an unconfirmed or deactivated member has done is shown to nobody else, and never counted.
BY_CONFIRMED_MEMBER = Q(member__is_active=True, member__is_confirmed=True)
# For a private member, "everyone" means their followers.
PUBLIC = Q(audience=Audience.EVERYONE, member__is_private=False) & BY_CONFIRMED_MEMBER
SHARED_WITH_FOLLOWERS = ~Q(audience=Audience.ONLY_ME) & BY_CONFIRMED_MEMBER
# A blank entry only remembers a choice of audience, or has lost its only shelf.
NOT_BLANK = (
    ~Q(status="")
    | Q(is_liked=True)
    | Q(rating__isnull=False)
    | Q(finished_on__isnull=False)
    | Exists(Review.objects.filter(entry=OuterRef("pk")))
    | Exists(ShelfItem.objects.filter(entry=OuterRef("pk")))
)

SORTS = {
    "recent": (_("Recent"), F("changed_at").desc()),
    "title": (_("Title"), F("book__title").asc()),
    "author": (_("Author"), F("book__byline").asc()),
    "rating": (_("Rating"), F("rating").desc(nulls_last=True)),
    "finished": (_("Finished"), F("finished_on").desc(nulls_last=True)),
}
SHELF_KEY = f"(?:{'|'.join(STANDARD_SHELVES)}|[0-9]{{1,18}})"
MAX_WORDS = 10


# Who may see an entry. `prefix` is the lookup from the filtered rows to it, such as "entry__".


def is_visible_to(viewer: Member | None, prefix: str = "") -> Q:
    if viewer is None:
        return _prefixed(prefix, PUBLIC)
    as_follower = SHARED_WITH_FOLLOWERS & is_followed_by(viewer)
    return _prefixed(prefix, (PUBLIC | Q(member=viewer) | as_follower) & is_not_blocked(viewer))


def is_listed_or_own(viewer: Member | None, prefix: str = "") -> Q:
    """An unlisted book is shown only to the member who shelved it."""
    return Q(book__is_listed=True) | (Q(**{f"{prefix}member": viewer}) if viewer else Q())


def is_followed_by(viewer: Member) -> Q:
    return Q(member__in=Follow.objects.filter(follower=viewer).values("followed"))


def is_not_blocked(viewer: Member) -> Q:
    blocked = Block.objects.filter(blocker=viewer).values("blocked")
    blockers = Block.objects.filter(blocked=viewer).values("blocker")
    return ~Q(member__in=blocked) & ~Q(member__in=blockers)


def _prefixed(prefix: str, rule: Q) -> Q:
    parts = [
        _prefixed(prefix, part) if isinstance(part, Q) else (prefix + part[0], part[1])
        for part in cast("list[Q | tuple[str, Any]]", rule.children)
    ]
    return Q(*parts, _connector=rule.connector, _negated=rule.negated)


def entries_shown_to(viewer: Member | None) -> QuerySet[Entry]:
    """For lists of books. A blank entry is shown only to its owner."""
    has_content = (Q(member=viewer) | NOT_BLANK) if viewer else NOT_BLANK
    return Entry.objects.filter(is_visible_to(viewer), is_listed_or_own(viewer), has_content)


def entries_for_followers() -> QuerySet[Entry]:
    """As `entries_shown_to`, if the viewer is known to follow an active, confirmed owner."""
    # As a join, MySQL may start from the books rather than from one member's newest entries.
    is_listed = Exists(Book.objects.listed().filter(pk=OuterRef("book")))
    return Entry.objects.exclude(audience=Audience.ONLY_ME).filter(is_listed, NOT_BLANK)


# The audiences of shelves


def standard_audiences(member: Member) -> dict[str, str]:
    """By key, with Everyone for a shelf that was never set."""
    chosen = member.standard_shelves.values_list("key", "audience")
    return defaultdict(lambda: Audience.EVERYONE.value, chosen)


def default_audience(member: Member) -> str:
    """The audience that a new entry starts with."""
    return standard_audiences(member)["all"]


def narrowest_shelf(entry: Entry, shelves: Iterable[Shelf]) -> tuple[str, str]:
    """The name and audience of the most private of `shelves` and the entry's standard shelves."""
    limits = [("", Audience.EVERYONE.value), *((shelf.name, shelf.audience) for shelf in shelves)]
    for key, audience in standard_audiences(entry.member).items():
        is_liked = key == "liked" and entry.is_liked
        if key == entry.status or is_liked or (key == "reviewed" and hasattr(entry, "review")):
            limits.append((str(STANDARD_SHELVES[key][0]), audience))
    return max(limits, key=lambda limit: Audience.values.index(limit[1]))


# One member's shelves


@dataclass(frozen=True)
class Tab:
    key: str  # A key of `STANDARD_SHELVES`, or the id of one of the member's own shelves.
    name: str
    count: int
    audience: str | None  # None for anyone but the owner.


def standard_tabs(owner: Member, viewer: Member | None) -> list[Tab]:
    shown = entries_shown_to(viewer).filter(member=owner)
    counts = shown.aggregate(
        **{key: Count("pk", filter=rule or None) for key, (_name, rule) in STANDARD_SHELVES.items()}
    )
    chosen = standard_audiences(owner) if owner == viewer else None
    return [
        Tab(key, str(name), counts[key], None if chosen is None else chosen[key])
        for key, (name, _rule) in STANDARD_SHELVES.items()
    ]


def own_tabs(owner: Member, viewer: Member | None) -> list[Tab]:
    """Others see a shelf only if they may see a book on it."""
    shown = entries_shown_to(viewer).filter(member=owner)
    held = ShelfItem.objects.filter(entry__in=shown)
    counts = dict(held.values_list("shelf").annotate(Count("pk")))
    is_own = owner == viewer
    return [
        Tab(str(shelf.pk), shelf.name, counts.get(shelf.pk, 0), shelf.audience if is_own else None)
        for shelf in owner.shelves.order_by("key")
        if shelf.pk in counts or is_own
    ]


def on_shelf(key: str) -> Q:
    if not re.fullmatch(SHELF_KEY, key):
        raise Http404(_("There is no such shelf."))
    return STANDARD_SHELVES[key][1] if key in STANDARD_SHELVES else Q(shelves=int(key))


def shelf_entries(
    owner: Member, viewer: Member | None, shelf: str = "all", sort: str = "recent", words: str = ""
) -> QuerySet[Entry]:
    """`shelf` is the key of a `Tab`. Each of `words` is looked for in the title and the authors."""
    found = entries_shown_to(viewer).filter(on_shelf(shelf), member=owner)
    for word in tidy(words[:200]).split()[:MAX_WORDS]:
        found = found.filter(Q(book__title__icontains=word) | Q(book__byline__icontains=word))
    # Prefetching keeps long texts out of the join, where they would make MySQL sort on disk.
    shelves = Prefetch("shelves", Shelf.objects.order_by("key"))
    books = Prefetch("book", Book.objects.defer("description"))
    return found.prefetch_related(books, "review", shelves).order_by(SORTS[sort][1], "-pk")


def latest_books(owner: Member, viewer: Member | None, count: int) -> list[Book]:
    shown = entries_shown_to(viewer).filter(member=owner, book__is_listed=True)
    latest = shown.select_related("book").defer("book__description").order_by("-changed_at", "-pk")
    return [entry.book for entry in latest[:count]]


def book_to_shelve(member: Member, sku: str) -> Book:
    """A listed book, or one that the member shelved before it was unlisted."""
    book = book_or_404(Book.objects.all(), sku)
    if not book.is_listed and not member.entries.filter(book=book).exists():
        raise Http404(_("There is no such book."))
    return book
