"""Keeps members' shelves and reviews whole when books are merged or split."""

from typing import Any

from core.text import digest
from shop.catalogue.models import Book
from shop.merges.models import Merge
from social.shelves.models import Entry, Review, Shelf, Status, narrowest
from social.shelves.services import limit_audiences

BETWEEN_REVIEWS = "\n\n"
FURTHEST_LAST = ["", *Status.values]


def join_entries(merge: Merge, kept: Book, **signal: Any) -> None:
    """A member who has both books gets one entry, as private as the more private of the two."""
    entries = Entry.objects.select_for_update()
    doubled = entries.filter(book=merge.book, member__entries__book=kept)
    merge.notes["entries"] = notes = []
    for other in doubled:
        entry = entries.get(book=kept, member=other.member_id)
        before: dict[str, Any] = {"own": _marks(entry), "other": _marks(other)}
        entry.status = max(entry.status, other.status, key=FURTHEST_LAST.index)
        entry.is_liked |= other.is_liked
        entry.rating = entry.rating or other.rating
        entry.finished_on = entry.finished_on or other.finished_on
        entry.audience = narrowest(entry.audience, other.audience)
        entry.own_audience = narrowest(entry.own_audience, other.own_audience)
        before["items"] = list(other.items.values("shelf", "position", "note"))
        held = list(entry.shelves.values_list("pk", flat=True))
        other.items.exclude(shelf__in=held).update(entry=entry)
        before["joined"] = _marks(entry)
        entry.before_merges = (entry.before_merges or {}) | {str(merge.book_id): before}
        entry.save()
        notes.append({"entry": entry.pk, **_join_reviews(entry, other)})
        other.delete()


def _marks(entry: Entry) -> dict[str, Any]:
    """As JSON. Audiences are left out, so that a split makes nothing more public."""
    values = {name: getattr(entry, name) for name in ("status", "is_liked")}
    values |= {
        name: (old := getattr(entry, name)) and str(old) for name in ("rating", "finished_on")
    }
    return values | {"shelves": sorted(entry.shelves.values_list("pk", flat=True))}


def _restore(entry: Entry, marks: dict[str, Any]) -> None:
    for name in marks.keys() - {"shelves"}:
        setattr(entry, name, marks[name])
    entry.save()
    entry.shelves.set(Shelf.objects.filter(pk__in=marks["shelves"]))
    limit_audiences(entry.member, Entry.objects.filter(pk=entry.pk))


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
    """A member who had both books has both again, each with its own marks and review.

    Whatever they changed since the merge counts for the kept book.
    """
    book = merge.book
    for note in merge.notes.get("entries", []):
        # It may be another book's by now, if it came to `kept` in a merge that was split first.
        entry = Entry.objects.filter(pk=note["entry"]).exclude(member__entries__book=book).first()
        if not (entry and entry.before_merges):
            continue
        before, now = entry.before_merges.pop(str(book.pk)), _marks(entry)
        review = Review.objects.filter(entry=entry).first()
        unchanged = {name for name in now if now[name] == before["joined"][name]}
        _restore(entry, now | {name: before["own"][name] for name in unchanged})
        entry.pk, entry.book, entry.before_merges = None, book, None
        _restore(entry, before["other"])
        for item in before.get("items", []):
            entry.items.filter(shelf=item.pop("shelf")).update(**item)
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
