"""Places as they are shown and resumed, in the book as it is now."""

from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import F, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from accounts.models import Member
from core.db import sum_of
from shop.orders.access import open_ebooks
from shop.publishing import paragraphs
from shop.publishing.models import Chapter
from shop.reading import passages
from shop.reading.access import Access
from shop.reading.models import Place


class Spot(NamedTuple):
    chapter: Chapter
    paragraph: int = 1


def of(member: Member, book_ids: Iterable[int]) -> dict[int, Place]:
    """By book, for those that the member has begun; in one query."""
    return {place.book_id: place for place in _measured(member).filter(book__in=book_ids)}


def to_continue(member: Member, most: int) -> list[Place]:
    """The latest first. A serial comes back when it has a new chapter."""
    if not Place.objects.filter(member=member).exists():  # The query below is slow to compile.
        return []
    may_open = Q(book__is_listed=True) | Q(book__in=open_ebooks(member).values("book"))
    more_to_read = Q(words_after__gt=0) | Q(share__lt=1, finished_at=None)
    places = _measured(member).filter(may_open, more_to_read, book__has_chapters=True)
    return list(places.order_by("-read_at")[:most])


def _measured(member: Member) -> QuerySet[Place]:
    def words(side: str) -> Coalesce:
        chapters = Chapter.objects.published().filter(edition=OuterRef("book"))
        return sum_of(chapters.filter(**{f"position__{side}": OuterRef("here")}), F("words"))

    places = Place.objects.filter(member=member).select_related("book", "chapter")
    return (
        places.defer("passage", "book__description", "chapter__html", "chapter__markdown")
        .annotate(here=Coalesce("chapter__position", "position"))
        .annotate(words_before=words("lt"), words_after=words("gt"))  # type: ignore[no-redef]
    )


def kept(access: Access) -> Place | None:
    if access.member is None:
        return None
    return next(iter(Place.objects.filter(member=access.member, book=access.edition.pk)), None)


def paragraph_in(chapter: Chapter, place: Place) -> int:
    """The place's paragraph in its own chapter, which may have been corrected since."""
    if place.chapter_changed_at == chapter.changed_at or not place.passage:
        return place.paragraph
    return passages.find(place.passage, paragraphs.texts(chapter.html), place.paragraph).paragraph


def locate(access: Access, place: Place) -> Spot | None:
    """None only if the book has no published chapter left."""
    listed = access.listed_chapters().without_text()
    if chapter := listed.filter(pk=place.chapter_id or 0).first():
        return Spot(chapter, paragraph_in(chapter, place))
    # Its chapter is gone. The text may have moved into a neighbour; if not, go on from the gap.
    nearby = [
        *listed.filter(position__gte=place.position)[:2],
        *listed.filter(position__lt=place.position).reverse()[:1],
    ]
    best, spot = 1.0, Spot(nearby[0]) if nearby else None
    for chapter in filter(access.may_read, nearby if place.passage else []):
        match = passages.find(place.passage, paragraphs.texts(chapter.html), place.paragraph)
        if match.likeness > best:
            best, spot = match.likeness, Spot(chapter, match.paragraph)
    return spot


def resume(access: Access, place: Place) -> Spot | None:
    """As `locate`, but whoever had caught up with a serial goes on to its new chapter."""
    spot = locate(access, place)
    if spot and place.share == 1 and spot.chapter.pk == place.chapter_id:
        later = access.listed_chapters().filter(position__gt=spot.chapter.position)
        following = later.without_text().first()
        if following and following.publish_at and following.publish_at > place.read_at:
            return Spot(following)
    return spot
