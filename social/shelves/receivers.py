"""Keeps members' shelves and reviews whole when books are merged or split."""

from typing import Any

from core.text import digest
from shop.catalogue.models import Book
from shop.merges.models import Merge
from social.shelves.models import Entry, Review, Status, narrowest

BETWEEN_REVIEWS = "\n\n"
FURTHEST_LAST = ["", *Status.values]


def join_entries(merge: Merge, kept: Book, **signal: Any) -> None:
    """A member who has both books gets one entry, as private as the more private of the two."""
    entries = Entry.objects.select_for_update()
    doubled = entries.filter(book=merge.book, member__entries__book=kept)
    merge.notes["entries"] = notes = []
    for other in doubled:
        entry = entries.get(book=kept, member=other.member_id)
        entry.status = max(entry.status, other.status, key=FURTHEST_LAST.index)
        entry.is_liked |= other.is_liked
        entry.rating = entry.rating or other.rating
        entry.finished_on = entry.finished_on or other.finished_on
        entry.audience = narrowest(entry.audience, other.audience)
        entry.own_audience = narrowest(entry.own_audience, other.own_audience)
        entry.save()
        entry.shelves.add(*other.shelves.all())
        notes.append({"entry": entry.pk, **_join_reviews(entry, other)})
        other.delete()


def _join_reviews(entry: Entry, other: Entry) -> dict[str, Any]:
    if not (second := Review.objects.filter(entry=other).first()):
        return {}
    if not (first := Review.objects.filter(entry=entry).first()):
        Review.objects.filter(pk=second.pk).update(entry=entry)
        return {"review": second.pk}
    cut = len(first.text)
    if second.text != first.text:
        first.text += BETWEEN_REVIEWS + second.text
    first.has_spoilers |= second.has_spoilers
    first.save()
    likers = list(first.likes.values_list("member", flat=True))
    second.likes.exclude(member__in=likers).update(review=first)
    return {"cut": cut, "digest": digest(first.text)}


def part_entries(merge: Merge, kept: Book, **signal: Any) -> None:
    """A member who had both books has both again, each with its own review."""
    book = merge.book
    for note in merge.notes.get("entries", []):
        if not (entry := Entry.objects.filter(pk=note["entry"], book=kept).first()):
            continue
        shelves, review = list(entry.shelves.all()), Review.objects.filter(entry=entry).first()
        entry.pk, entry.book = None, book
        entry.save(force_insert=True)
        entry.shelves.set(shelves)
        if review and review.pk == note.get("review"):
            Review.objects.filter(pk=review.pk).update(entry=entry)
        elif review and digest(review.text) == note.get("digest"):  # It is not rewritten since.
            first, second = (
                review.text[: note["cut"]],
                review.text[note["cut"] :].removeprefix(BETWEEN_REVIEWS),
            )
            Review.objects.filter(pk=review.pk).update(text=first)
            review.pk, review.entry, review.text = None, entry, second or first
            review.save(force_insert=True)
    # A review repeats its entry's book, also if it was written after the merge.
    Review.objects.filter(entry__book=book).update(book=book)
