"""Puts a row on its member's shelves, without undoing what they have done here."""

from collections.abc import Mapping
from datetime import datetime, time

from django.utils import timezone

from accounts.models import Member
from core.db import atomic_write
from shop.catalogue.models import Book
from social.libraries.models import LibraryRow
from social.shelves import audiences, shelving
from social.shelves.models import Audience, Entry, Review, Status, is_narrower, narrowest

PROGRESS = ["", Status.WANTED, Status.READING, Status.READ]


@atomic_write
def merge(row: LibraryRow, book: Book) -> bool:
    """Whether anything changed. The caller holds the member's lock."""
    held = row.member.entries.filter(book=book).select_related("review").first()
    entry = held or Entry()
    changes = _additions(row, entry)
    brings_review = bool(row.review) and not hasattr(entry, "review")
    # One audience holds for a whole entry, so neither part may be shown more widely than chosen.
    if not held:
        changes["audience"] = narrowest(row.audience, audiences.of_new_books(row.member))
    elif is_narrower(row.audience, than=held.own_audience):
        changes["audience"] = narrowest(row.audience, held.audience)
    if not (changes or brings_review):
        return False
    if "shelves" in changes and row.audience != Audience.EVERYONE:
        make_missing_shelves(row.member, dict.fromkeys(row.shelves, row.audience))
    at = timezone.make_aware(datetime.combine(row.dated, time.min))
    shelving.change_entry(row.member, book, at=max(at, held.changed_at) if held else at, **changes)
    if brings_review:
        shelving.write_review(row.member, book, row.review, has_spoilers=row.has_spoilers, at=at)
    return True


def make_missing_shelves(member: Member, wanted: Mapping[str, str]) -> None:
    """`wanted` gives each name its audience. A shelf that exists keeps its own."""
    keys = set(member.shelves.values_list("key", flat=True))
    for name, audience in wanted.items():
        if shelving.shelf_name(name)[0] not in keys:
            shelving.make_shelf(member, name, audience)


def has_other_review(row: LibraryRow, book: Book) -> bool:
    """A book has one review, though a library may hold two editions of it."""
    held = Review.objects.filter(entry__member=row.member_id, book=book)
    return bool(row.review) and any(not _includes(review.text, row.review) for review in held)


def _includes(review: str, part: str) -> bool:
    """As whole paragraphs, which is how a kept review is added."""
    return f"\n\n{part}\n\n" in f"\n\n{review}\n\n"


def _additions(row: LibraryRow, entry: Entry) -> shelving.Changes:
    changes: shelving.Changes = {}
    if _moves_on(row, entry):
        changes["status"] = row.status
    if row.is_liked and not entry.is_liked:
        changes["is_liked"] = True
    if row.rating and not entry.rating:
        changes["rating"] = row.rating
    if row.finished_on and (not entry.finished_on or entry.finished_on < row.finished_on):
        changes["finished_on"] = row.finished_on
    if row.shelves:
        held = dict(entry.shelves.values_list("key", "name")) if entry.pk else {}
        if new := [name for name in row.shelves if shelving.shelf_name(name)[0] not in held]:
            changes["shelves"] = [*held.values(), *new]
    return changes


def _moves_on(row: LibraryRow, entry: Entry) -> bool:
    if PROGRESS.index(row.status) <= PROGRESS.index(entry.status):
        return False
    # A book taken up again here is not finished by the record of an earlier reading.
    is_taken_up = entry.status == Status.READING or (entry.status and entry.finished_on)
    return not is_taken_up or row.dated >= timezone.localdate(entry.changed_at)
