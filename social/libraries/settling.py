"""What becomes of one row: it is shelved, or it waits for its member or for the shop."""

from enum import StrEnum

from django.utils.translation import gettext as _

from core.errors import Refusal
from shop.catalogue.models import Book
from social.libraries import merging
from social.libraries.matching import Match
from social.libraries.models import LibraryRow, State


class Outcome(StrEnum):
    """Named as the counters of a `LibraryImport`."""

    SHELVED = "shelved"
    UNCHANGED = "unchanged"
    LEFT = "left"


def settle(row: LibraryRow, match: Match) -> tuple[Outcome, str]:
    """Also says what was left out, if anything. The caller holds the member's lock."""
    if row.state == State.QUEUED:
        _replace_earlier(row)
    sure = row.chosen_id or (None if match.book in row.rejected else match.book)
    if book := Book.objects.listed().filter(pk=sure).defer("description").first() if sure else None:
        try:
            outcome = Outcome.SHELVED if shelve(row, book) else Outcome.UNCHANGED
        except Refusal as refusal:
            keep_waiting(row, [book.pk])
            return Outcome.LEFT, str(refusal)
        is_kept = row.state == State.CHOSEN and row.review
        remark = _("You have a review of this book, so the imported one is kept aside.")
        return outcome, remark if is_kept else ""
    keep_waiting(row, [pk for pk in match.candidates if pk not in row.rejected])
    return Outcome.LEFT, ""


def shelve(row: LibraryRow, book: Book) -> bool:
    """Whether the shelves changed. A review that finds its place taken stays in the row."""
    kept = row.review if merging.has_other_review(row, book) else ""
    is_changed = merging.merge(row, book)
    if row.chosen_id or kept:
        row.state, row.chosen, row.review = State.CHOSEN, book, kept
        row.shelves, row.candidates = [], []
        row.save()
    else:
        row.delete()
    return is_changed


def keep_waiting(row: LibraryRow, candidates: list[int]) -> None:
    state = State.DOUBTFUL if candidates else State.MISSING
    if (row.state, row.candidates) != (state, candidates):
        row.state, row.candidates = state, candidates
        row.save()


def _replace_earlier(row: LibraryRow) -> None:
    """The same row from an earlier file hands over what its member said of it."""
    same = LibraryRow.objects.filter(member=row.member, key=row.key).exclude(state=State.QUEUED)
    for earlier in same:
        row.rejected = earlier.rejected
        if earlier.state == State.CHOSEN and earlier.review and not row.review:
            row.review, row.has_spoilers = earlier.review, earlier.has_spoilers
        # Taking a picked book off the shelves is how a wrong pick is undone.
        if earlier.chosen_id and row.member.entries.filter(book=earlier.chosen_id).exists():
            row.chosen_id = earlier.chosen_id
        earlier.delete()
