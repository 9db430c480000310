"""The stock ledger. An edition's stock changes only together with a movement that explains it."""

from collections.abc import Collection, Sequence

from django.utils.translation import gettext as _

from accounts.models import Member
from core.batches import batched
from core.cache.topics import of_book
from core.cache.writes import expiring_only
from core.db import atomic_write
from core.errors import Conflict, Invalid
from core.text import digest, tidy
from shop.catalogue import bulk, signals
from shop.catalogue.models import MAX_STOCK, AppliedEdit, Book, Edition, Reason, StockMovement
from shop.catalogue.summary import refresh_summaries


def lock_editions(ids: Collection[int]) -> dict[int, Edition]:
    """Locks their books in id order, and reads the editions afresh. Deleted ones are left out.

    The web, the counter, the admin and imports all take this lock.
    """
    found: dict[int, Edition] = {}
    batches = [Edition.objects.filter(pk__in=batch) for batch in batched(ids, 900)]
    book_ids = {pk for batch in batches for pk in batch.values_list("book", flat=True)}
    for books in batched(sorted(book_ids), 900):
        list(Book.objects.filter(pk__in=books).order_by("pk").select_for_update().values("pk"))
    for batch in batches:
        # The editions are locked too, since a merge may just have given one to another book.
        locked = batch.select_related("book").defer("book__description").select_for_update()
        found |= {edition.pk: edition for edition in locked}
    return found


def move_stock(movements: Sequence[StockMovement]) -> None:
    """Applies unsaved movements, whose editions come from `lock_editions`."""
    for movement in movements:
        edition = movement.edition
        if edition.stock + movement.change < 0:
            raise Conflict(
                _("“%(title)s” has only %(stock)d in stock.")
                % {"title": edition, "stock": edition.stock}
            )
        if edition.stock + movement.change > MAX_STOCK:
            raise Invalid(_("An edition's stock can be at most %s.") % f"{MAX_STOCK:,}")
        edition.stock += movement.change
    editions = {movement.edition for movement in movements}
    with expiring_only(*(of_book(edition.book.sku) for edition in editions)):
        bulk.update_columns((edition, ["stock"]) for edition in editions)
    add_to_ledger(movements)
    refresh_summaries({edition.book_id for edition in editions})


def add_to_ledger(movements: Sequence[StockMovement]) -> None:
    """For `move_stock` and `save_books`, once they have written each edition's new stock."""
    bulk.insert_rows([movement for movement in movements if movement.change])
    awaited = {m.edition for m in movements if m.change > 0 and m.edition.preordered}
    if awaited:
        signals.preorders_arrived.send(Edition, editions=awaited)


@atomic_write
def adjust_stock(
    edition: Edition, change: int, reason: str, *, key: str, by: Member, note: str = ""
) -> Edition:
    """Adds or takes off copies. The same key again changes nothing."""
    if not (locked := lock_editions([edition.pk]).get(edition.pk)):
        raise Conflict(_("This edition has been deleted."))
    if locked.is_ebook:
        raise Invalid(_("An e-book has no stock."))
    if (reason == Reason.DELIVERY and change < 0) or (reason == Reason.DAMAGE and change > 0):
        raise Invalid(_("A delivery adds copies, and damage takes them off."))
    edits, key = AppliedEdit.objects, digest(f"{by.pk}\n{key}")
    if edits.get_or_create(edition=locked, key=key, defaults={"cells": {}})[1]:
        move_stock(
            [StockMovement(edition=locked, change=change, reason=reason, by=by, note=tidy(note))]
        )
    return locked
