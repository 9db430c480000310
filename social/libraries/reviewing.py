"""What a member says of a row that could not be matched for sure."""

from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.db import atomic_write
from core.errors import Conflict
from shop.catalogue.models import Book
from social.libraries import settling
from social.libraries.models import KEPT_REVIEW, WAITING, LibraryRow, State
from social.shelves import shelving
from social.shelves.models import Audience, Review


@atomic_write
def choose(member: Member, pk: int, book: Book) -> bool:
    """Whether the row's review is kept aside, since the book has another."""
    lock_members(member)
    row = member.library_rows.filter(pk=pk, state=State.CHOSEN, chosen=book).first()
    if row is None:
        row = _locked(member, pk)
        row.chosen = book
        settling.shelve(row, book)
    return bool(row.review)


@atomic_write
def add_kept_review(member: Member, pk: int) -> None:
    """To the end of the member's review of the book."""
    lock_members(member)
    row = member.library_rows.filter(KEPT_REVIEW, pk=pk).first()
    if row and row.chosen:
        held = Review.objects.filter(entry__member=member, book=row.chosen).first()
        if not member.entries.filter(book=row.chosen).exists():  # Taken off the shelves since.
            shelving.change_entry(member, row.chosen, audience=Audience.ONLY_ME)
        text = f"{held.text}\n\n{row.review}" if held else row.review
        shelving.write_review(member, row.chosen, text, has_spoilers=row.has_spoilers or None)
        discard(member, pk)


@atomic_write
def reject_candidates(member: Member, pk: int) -> None:
    """The row goes on waiting for the shop, and these books are not offered for it again."""
    row = _locked(member, pk)
    row.rejected = [*row.rejected, *row.candidates]
    settling.keep_waiting(row, [])


@atomic_write
def discard(member: Member, pk: int) -> None:
    """A waiting row, or the review that a shelved one kept."""
    lock_members(member)
    member.library_rows.filter(pk=pk, state__in=WAITING).delete()
    member.library_rows.filter(KEPT_REVIEW, pk=pk).update(review="")


@atomic_write
def discard_all(member: Member) -> None:
    """With the choices that were remembered, but not the reviews that were kept aside."""
    lock_members(member)
    member.library_rows.exclude(state=State.QUEUED).exclude(KEPT_REVIEW).delete()


def _locked(member: Member, pk: int) -> LibraryRow:
    lock_members(member)
    if not (row := member.library_rows.filter(pk=pk, state__in=WAITING).first()):
        raise Conflict(_("That row is no longer waiting."))
    return row
