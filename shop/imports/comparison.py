"""Keeps only what the owner changed in each row, so that an old file undoes nothing newer."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from django.db.models import Sum
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import digest
from shop.catalogue.edits import NAME_FIELDS, Edit, adjusted_stock
from shop.catalogue.models import AppliedEdit, Book, Format, FormerSku
from shop.imports.marks import COLUMN, Cells, Mark, book_fingerprint
from shop.imports.rows import FileProfile
from shop.orders.models import OrderLine, Status

BOOK_COLUMNS = ("pk", "sku", "added_at", "stock", "imported_stock", "exported_stock")


@dataclass
class MarkedRow:
    """A row whose `export_mark` cell is not empty."""

    text: str
    mark: Mark | None  # None if it is damaged.
    cells: Cells  # Of the row as it is now.

    @property
    def key(self) -> str:
        return digest(self.text)


@dataclass
class Resolution:
    """The part of a row that is to be saved."""

    edit: Edit
    warnings: list[str] = field(default_factory=list)
    replaces_stock: bool = False
    # Explains a new stock figure that differs from the one in the cell.
    stock_note: str = ""
    # These are recorded under the row's mark, so that the same edit is not applied again.
    applied: Cells | None = None


class Comparer:
    """Compares one batch with the stored books, and locks them unless it is a dry run."""

    def __init__(
        self, skus: list[str], profile: FileProfile, *, uploaded_at: datetime | None, dry_run: bool
    ) -> None:
        self._profile = profile
        ids = list(Book.objects.filter(sku__in=skus).values_list("pk", flat=True))
        books = Book.objects.filter(pk__in=ids).order_by("pk")
        rows = (books if dry_run else books.select_for_update()).values_list(
            *BOOK_COLUMNS, named=True
        )
        self._books: dict[str, Any] = {row[1]: row for row in rows}
        self._applied: dict[tuple[int, str], Cells] = {}
        self._deleted: dict[str, datetime] = {}
        if profile.has_marks:
            applied = AppliedEdit.objects.filter(book__in=ids).values_list("book", "key", "cells")
            self._applied = {(book, key): cells for book, key, cells in applied}
        if profile.has_marks or profile.is_unmarked_export:
            deleted = FormerSku.objects.filter(sku__in=skus, book=None)
            self._deleted = dict(deleted.values_list("sku", "ended_at"))
        self._ever_ordered = _copies_ordered(ids) if profile.is_unmarked_export else {}
        self._just_ordered = _copies_ordered(ids, since=uploaded_at) if uploaded_at else {}

    def resolve(self, edit: Edit, marked: MarkedRow | None) -> Resolution:
        """Raises `Invalid` for a row to skip."""
        book = self._books.get(edit.sku)
        self._refuse_deleted(edit.sku, book, marked.mark if marked else None)
        if not marked:
            return self._whole_row(edit, book)
        mark, applied = marked.mark, self._applied.get((book.pk, marked.key)) if book else None
        if book and mark and mark.book == book_fingerprint(book.pk, book.added_at):
            return self._edited_cells(edit, book, marked.cells, mark.cells, applied or {})
        if applied is not None:
            return self._edited_cells(edit, book, marked.cells, {}, applied)
        if book and not (mark and mark.sku == edit.sku):
            raise Invalid(
                _(
                    "Its %(column)s is damaged, or is another book's. "
                    "Export again, or empty that cell to apply the whole row."
                )
                % {"column": COLUMN}
            )
        # The row was copied for a new book, or comes from another shop.
        resolution = self._whole_row(edit, book)
        resolution.applied = marked.cells
        return resolution

    def _refuse_deleted(self, sku: str, book: Any, mark: Mark | None) -> None:
        if not (deleted_at := self._deleted.get(sku)):
            return
        if mark and mark.exported_at < deleted_at:
            reason = _("%(sku)s has been deleted. To add it again, empty its %(column)s cell.")
        elif self._profile.is_unmarked_export and not book:
            reason = _("%(sku)s has been deleted. To add it again, add an empty column %(column)s.")
        else:
            return
        raise Invalid(reason % {"sku": sku, "column": COLUMN})

    def _edited_cells(
        self, edit: Edit, book: Any, now: Cells, exported: Cells, applied: Cells
    ) -> Resolution:
        seen = exported | applied
        edited = {name for name, cell in now.items() if cell != seen.get(name)}
        # A cell that is back as exported may come from an unedited copy of the file, so it does
        # not undo the edit that was imported.
        unedited = {name for name in edited if now[name] == exported.get(name)}
        edited -= unedited
        values = {name: value for name, value in edit.values.items() if name in {*edited, "sku"}}
        names = {name: getattr(edit, name) for name in edited.intersection(NAME_FIELDS)}
        resolution = Resolution(Edit(edit.sku, values, **names))
        resolution.warnings = [
            _(
                "The %(column)s cell is as it was exported, but an earlier import of this file "
                "changed it. That change stays. To take it back, edit a new export."
            )
            % {"column": name.removeprefix("is_")}
            for name in sorted(unedited)
        ]
        if "stock" in edited:
            values["imported_stock"] = now["stock"]
            if "stock" in seen:
                old, new = seen["stock"], now["stock"]
                values["stock"] = adjusted_stock(book.stock, new, seen)
                if values["stock"] != new:
                    note = _("the stock cell went from %(old)d to %(new)d, so %(by)+d")
                    resolution.stock_note = note % {"old": old, "new": new, "by": new - old}
        if edited:
            resolution.applied = seen | {name: now[name] for name in edited}
        return resolution

    def _whole_row(self, edit: Edit, book: Any) -> Resolution:
        values = dict(edit.values)
        resolution = Resolution(replace(edit, values=values))
        if (figure := values.get("stock")) is None:
            return resolution
        values["imported_stock"] = figure
        if not book:
            return resolution
        values["stock"] = max(0, figure - self._just_ordered.get(book.pk, 0))
        if values["stock"] != book.stock and self._may_be_stale(figure, book):
            del values["stock"]
            reason = _(
                "The stock of %(sku)s stays %(stock)d, since %(figure)d may be from before its "
                "latest sales or changes. To set it, import only the columns sku and stock."
            )
            resolution.warnings = [
                reason % {"sku": book.sku, "stock": book.stock, "figure": figure}
            ]
            return resolution
        resolution.replaces_stock = values["stock"] != book.stock
        if book.exported_stock not in (None, figure):
            values["exported_stock"] = None  # Otherwise no later file could set that figure.
        return resolution

    def _may_be_stale(self, figure: int, book: Any) -> bool:
        if self._profile.is_stock_list:
            return False
        if known := {book.imported_stock, book.exported_stock} - {None}:
            return figure in known
        # No figure was recorded, so this may be an old export without marks, and the copies
        # that it adds may have been sold since.
        rise: int = figure - book.stock
        return 0 < rise <= self._ever_ordered.get(book.pk, 0)


def record_applied_edits(applied: list[AppliedEdit]) -> None:
    if applied:
        earlier = AppliedEdit.objects.filter(book__in=[edit.book_id for edit in applied])
        replaced = {(edit.book_id, edit.key) for edit in applied}
        rows = earlier.values_list("pk", "book", "key")
        earlier.filter(pk__in=[pk for pk, *row in rows if tuple(row) in replaced]).delete()
        AppliedEdit.objects.bulk_create(applied)


def _copies_ordered(ids: list[int], since: datetime | None = None) -> dict[int, int]:
    lines = OrderLine.objects.filter(book__in=ids, format=Format.PRINT).order_by()
    lines = lines.exclude(order__status=Status.CANCELLED)
    lines = lines.filter(order__placed_at__gte=since) if since else lines
    return dict(lines.values_list("book").annotate(Sum("quantity")))
