"""Shelves one row of a library, or leaves it waiting.

A row only adds to what the member has done here. The caller holds the member's lock.
"""

from collections.abc import Mapping
from datetime import datetime, time
from enum import Enum, auto

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Member
from core.db import atomic_write
from core.errors import Refusal
from shop.catalogue.models import Book
from social.imports.matching import Match
from social.imports.models import LibraryRow, RowState
from social.reviews.services import write_review
from social.shelves.models import Audience, Entry, Review, Status, is_narrower, narrowest
from social.shelves.queries import default_audience
from social.shelves.services import EntryChanges, change_entry, clean_shelf_name, create_shelf

STATUS_ORDER = ["", Status.WANTED, Status.READING, Status.READ]


class Outcome(Enum):
    SHELVED = auto()
    UNCHANGED = auto()
    WAITING = auto()


def process_row(row: LibraryRow, match: Match) -> tuple[Outcome, str]:
    """Returns the outcome, and a warning for the member if something was left out."""
    if row.state == RowState.QUEUED:
        _replace_earlier(row)
    book_id = row.chosen_id or (None if match.book in row.rejected else match.book)
    if book_id and (book := Book.objects.listed().filter(pk=book_id).defer("description").first()):
        try:
            outcome = Outcome.SHELVED if shelve_row(row, book) else Outcome.UNCHANGED
        except Refusal as refusal:
            keep_waiting(row, [book.pk])
            return Outcome.WAITING, str(refusal)
        is_kept = row.state == RowState.CHOSEN and row.review
        warning = _(
            "You have a review of this book, so the imported one is kept as a second review."
        )
        return outcome, warning if is_kept else ""
    keep_waiting(row, [pk for pk in match.candidates if pk not in row.rejected])
    return Outcome.WAITING, ""


def shelve_row(row: LibraryRow, book: Book) -> bool:
    """Returns whether the shelves changed. A second review of the book stays in the row."""
    second_review = row.review if _has_other_review(row, book) else ""
    is_changed = _merge_into_entry(row, book)
    if row.chosen_id or second_review:
        row.state, row.chosen, row.review = RowState.CHOSEN, book, second_review
        row.shelves, row.candidates = [], []
        row.save()
    else:
        row.delete()
    return is_changed


def keep_waiting(row: LibraryRow, candidates: list[int]) -> None:
    state = RowState.UNDECIDED if candidates else RowState.MISSING
    if (row.state, row.candidates) != (state, candidates):
        row.state, row.candidates = state, candidates
        row.save()


def _replace_earlier(row: LibraryRow) -> None:
    """Deletes the same row of an earlier file, and takes over the member's choices about it."""
    same = LibraryRow.objects.filter(member=row.member, key=row.key).exclude(state=RowState.QUEUED)
    for earlier in same:
        row.rejected = earlier.rejected
        if earlier.state == RowState.CHOSEN and earlier.review and not row.review:
            row.review, row.has_spoilers = earlier.review, earlier.has_spoilers
        # Taking a picked book off the shelves is how a wrong pick is undone.
        if earlier.chosen_id and row.member.entries.filter(book=earlier.chosen_id).exists():
            row.chosen_id = earlier.chosen_id
        earlier.delete()


@atomic_write
def _merge_into_entry(row: LibraryRow, book: Book) -> bool:
    """Returns whether anything changed."""
    existing = row.member.entries.filter(book=book).select_related("review").first()
    entry = existing or Entry()
    changes = _additions(row, entry)
    adds_review = bool(row.review) and not hasattr(entry, "review")
    # One audience holds for a whole entry, so neither part may be shown more widely than chosen.
    if not existing:
        changes["audience"] = narrowest(row.audience, default_audience(row.member))
    elif is_narrower(row.audience, than=existing.own_audience):
        changes["audience"] = narrowest(row.audience, existing.audience)
    if not (changes or adds_review):
        return False
    if "shelves" in changes and row.audience != Audience.EVERYONE:
        make_missing_shelves(row.member, dict.fromkeys(row.shelves, row.audience))
    at = timezone.make_aware(datetime.combine(row.dated, time.min))
    change_entry(row.member, book, at=max(at, existing.changed_at) if existing else at, **changes)
    if adds_review:
        write_review(row.member, book, row.review, has_spoilers=row.has_spoilers, at=at)
    return True


def make_missing_shelves(member: Member, wanted: Mapping[str, str]) -> None:
    """`wanted` gives each name its audience. A shelf that exists keeps its own."""
    keys = set(member.shelves.values_list("key", flat=True))
    for name, audience in wanted.items():
        if clean_shelf_name(name)[0] not in keys:
            create_shelf(member, name, audience)


def _has_other_review(row: LibraryRow, book: Book) -> bool:
    """A book has one review, though a library may hold two editions of it."""
    existing = Review.objects.filter(entry__member=row.member_id, book=book)
    return bool(row.review) and any(not _includes(review.text, row.review) for review in existing)


def _includes(review: str, part: str) -> bool:
    """As whole paragraphs, which is how a second review is appended."""
    return f"\n\n{part}\n\n" in f"\n\n{review}\n\n"


def _additions(row: LibraryRow, entry: Entry) -> EntryChanges:
    changes: EntryChanges = {}
    if _advances_status(row, entry):
        changes["status"] = row.status
    if row.is_liked and not entry.is_liked:
        changes["is_liked"] = True
    if row.rating and not entry.rating:
        changes["rating"] = row.rating
    if row.finished_on and (not entry.finished_on or entry.finished_on < row.finished_on):
        changes["finished_on"] = row.finished_on
    if row.shelves:
        existing = dict(entry.shelves.values_list("key", "name")) if entry.pk else {}
        if new := [name for name in row.shelves if clean_shelf_name(name)[0] not in existing]:
            changes["shelves"] = [*existing.values(), *new]
    return changes


def _advances_status(row: LibraryRow, entry: Entry) -> bool:
    if STATUS_ORDER.index(row.status) <= STATUS_ORDER.index(entry.status):
        return False
    # An earlier reading does not finish a book that the member is reading again.
    is_rereading = entry.status == Status.READING or (entry.status and entry.finished_on)
    return not is_rereading or row.dated >= timezone.localdate(entry.changed_at)
