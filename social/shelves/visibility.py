"""Who may see an entry. Whatever shows one member's books to another asks here."""

from typing import Any, cast

from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.models import Member
from shop.catalogue.models import Book
from social.models import Block, Follow
from social.shelves.models import Audience, Entry, Review, ReviewLike

# What an unconfirmed or deactivated member has done is shown to nobody else, and never counted.
COUNTS = Q(member__is_active=True, member__is_confirmed=True)
# A private member's "everyone" is their followers.
PUBLIC = Q(audience=Audience.EVERYONE, member__is_private=False) & COUNTS
# What a follower sees of the members they follow.
SHARED = ~Q(audience=Audience.ONLY_ME) & COUNTS
# An entry without any of these only remembers a choice of audience, or has lost its one shelf.
SAYS_SOMETHING = (
    ~Q(status="")
    | Q(is_liked=True)
    | Q(rating__isnull=False)
    | Q(finished_on__isnull=False)
    | Exists(Review.objects.filter(entry=OuterRef("pk")))
    | Exists(Entry.shelves.through.objects.filter(entry=OuterRef("pk")))
)


def visible_to(viewer: Member | None) -> QuerySet[Entry]:
    return Entry.objects.filter(_may_see(viewer))


def shown_to(viewer: Member | None) -> QuerySet[Entry]:
    """For lists that name their books. An unlisted book or a blank entry is its reader's alone."""
    is_told = (Q(member=viewer) | SAYS_SOMETHING) if viewer else SAYS_SOMETHING
    return visible_to(viewer).filter(_is_named(viewer), is_told)


def shared_with_followers() -> QuerySet[Entry]:
    """`shown_to`, for a caller who knows that the viewer follows their owner, who `COUNTS`."""
    # As a join, MySQL may start from the books rather than from one member's newest entries.
    is_listed = Exists(Book.objects.listed().filter(pk=OuterRef("book")))
    return Entry.objects.exclude(audience=Audience.ONLY_ME).filter(is_listed, SAYS_SOMETHING)


def reviews_for(viewer: Member | None) -> QuerySet[Review]:
    return Review.objects.filter(_may_see(viewer, "entry__"), _is_named(viewer, "entry__"))


def likes_for(viewer: Member | None) -> QuerySet[ReviewLike]:
    """A private member's like shows to their followers, and to the author whom it was meant for."""
    likes = ReviewLike.objects.filter(is_withdrawn=False)
    is_open = Q(member__is_private=False)
    if viewer is None:
        return likes.filter(COUNTS, is_open)
    is_known = Q(member__in=_followed(viewer)) | Q(review__entry__member=viewer)
    return likes.filter(
        Q(member=viewer) | (COUNTS & (is_open | is_known)), _is_not_estranged(viewer)
    )


def _may_see(viewer: Member | None, entry: str = "") -> Q:
    """`entry` is the way to the entry from the rows that are filtered."""
    public = _through(entry, PUBLIC)
    if viewer is None:
        return public
    as_follower = _through(entry, SHARED & Q(member__in=_followed(viewer)))
    own = _through(entry, Q(member=viewer))
    return (public | own | as_follower) & _through(entry, _is_not_estranged(viewer))


def _is_named(viewer: Member | None, entry: str = "") -> Q:
    return Q(book__is_listed=True) | (_through(entry, Q(member=viewer)) if viewer else Q())


def _followed(viewer: Member) -> QuerySet[Follow, Any]:
    return Follow.objects.filter(follower=viewer).values("followed")


def _is_not_estranged(viewer: Member) -> Q:
    blocked = Block.objects.filter(blocker=viewer).values("blocked")
    blockers = Block.objects.filter(blocked=viewer).values("blocker")
    return ~Q(member__in=blocked) & ~Q(member__in=blockers)


def _through(way: str, rule: Q) -> Q:
    parts = [
        _through(way, part) if isinstance(part, Q) else (way + part[0], part[1])
        for part in cast("list[Q | tuple[str, Any]]", rule.children)
    ]
    return Q(*parts, _connector=rule.connector, _negated=rule.negated)
