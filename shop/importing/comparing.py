"""Keeps of each row what its owner changed, so that an old file undoes nothing newer."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from django.db.models import Sum
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import digest
from shop.catalogue.changes import NAMES, Edit
from shop.catalogue.models import AppliedEdit, Book, Format, FormerSku
from shop.catalogue.stock import moved
from shop.importing.marks import COLUMN, Cells, Mark, identity
from shop.importing.survey import Survey
from shop.orders.models import OrderLine, Status

BOOK_COLUMNS = ("pk", "sku", "added_at", "stock", "imported_stock", "exported_stock")


@dataclass
class Marked:
    """A row that has something in its mark's column."""

    text: str
    mark: Mark | None  # None if it is damaged.
    cells: Cells  # As they are now.

    @property
    def key(self) -> str:
        return digest(self.text)


@dataclass
class Verdict:
    edit: Edit
    warnings: list[str] = field(default_factory=list)
    replaces_stock: bool = False
    # Why the stock becomes another figure than the one in its cell.
    stock_note: str = ""
    # To remember under the row's mark, so that the same edit is not applied again.
    applied: Cells | None = None


class Comparer:
    """For one batch. Unless it is a dry run, it locks the books until they are saved."""

    def __init__(
        self, skus: list[str], survey: Survey, *, uploaded_at: datetime | None, dry_run: bool
    ) -> None:
        self._survey = survey
        ids = list(Book.objects.filter(sku__in=skus).values_list("pk", flat=True))
        books = Book.objects.filter(pk__in=ids).order_by("pk")
        rows = (books if dry_run else books.select_for_update()).values_list(
            *BOOK_COLUMNS, named=True
        )
        self._books: dict[str, Any] = {row[1]: row for row in rows}
        self._applied: dict[tuple[int, str], Cells] = {}
        self._deleted: dict[str, datetime] = {}
        if survey.has_marks:
            applied = AppliedEdit.objects.filter(book__in=ids).values_list("book", "key", "cells")
            self._applied = {(book, key): cells for book, key, cells in applied}
        if survey.has_marks or survey.is_unmarked_export:
            deleted = FormerSku.objects.filter(sku__in=skus, book=None)
            self._deleted = dict(deleted.values_list("sku", "ended_at"))
        self._ever_ordered = _copies_ordered(ids) if survey.is_unmarked_export else {}
        self._just_ordered = _copies_ordered(ids, since=uploaded_at) if uploaded_at else {}

    def judge(self, edit: Edit, marked: Marked | None) -> Verdict:
        """Raises `Invalid` for a row to skip."""
        book = self._books.get(edit.sku)
        self._refuse_deleted(edit.sku, book, marked.mark if marked else None)
        if not marked:
            return self._whole(edit, book)
        mark, applied = marked.mark, self._applied.get((book.pk, marked.key)) if book else None
        if book and mark and mark.book == identity(book.pk, book.added_at):
            return self._edited(edit, book, marked.cells, mark.cells, applied or {})
        if applied is not None:
            return self._edited(edit, book, marked.cells, {}, applied)
        if book and not (mark and mark.sku == edit.sku):
            raise Invalid(
                _(
                    "Its %(column)s is damaged, or is another book's. "
                    "Export again, or empty that cell to apply the whole row."
                )
                % {"column": COLUMN}
            )
        # A row that was copied for a new book, or that comes from another shop.
        verdict = self._whole(edit, book)
        verdict.applied = marked.cells
        return verdict

    def _refuse_deleted(self, sku: str, book: Any, mark: Mark | None) -> None:
        if not (deleted_at := self._deleted.get(sku)):
            return
        if mark and mark.exported_at < deleted_at:
            reason = _("%(sku)s has been deleted. To add it again, empty its %(column)s cell.")
        elif self._survey.is_unmarked_export and not book:
            reason = _("%(sku)s has been deleted. To add it again, add an empty column %(column)s.")
        else:
            return
        raise Invalid(reason % {"sku": sku, "column": COLUMN})

    def _edited(
        self, edit: Edit, book: Any, now: Cells, exported: Cells, applied: Cells
    ) -> Verdict:
        seen = exported | applied
        edited = {name for name, cell in now.items() if cell != seen.get(name)}
        # This may be an unedited copy of the file, and no wish to take the edit back.
        unedited = {name for name in edited if now[name] == exported.get(name)}
        edited -= unedited
        values = {name: value for name, value in edit.values.items() if name in {*edited, "sku"}}
        names = {name: getattr(edit, name) for name in edited.intersection(NAMES)}
        verdict = Verdict(Edit(edit.sku, values, **names))
        verdict.warnings = [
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
                values["stock"] = moved(book.stock, new, seen)
                if values["stock"] != new:
                    said = _("the stock cell went from %(old)d to %(new)d, so %(by)+d")
                    verdict.stock_note = said % {"old": old, "new": new, "by": new - old}
        if edited:
            verdict.applied = seen | {name: now[name] for name in edited}
        return verdict

    def _whole(self, edit: Edit, book: Any) -> Verdict:
        values = dict(edit.values)
        verdict = Verdict(replace(edit, values=values))
        if (figure := values.get("stock")) is None:
            return verdict
        values["imported_stock"] = figure
        if not book:
            return verdict
        values["stock"] = max(0, figure - self._just_ordered.get(book.pk, 0))
        if values["stock"] != book.stock and self._may_be_stale(figure, book):
            del values["stock"]
            reason = _(
                "The stock of %(sku)s stays %(stock)d, since %(figure)d may be from before its "
                "latest sales or changes. To set it, import only the columns sku and stock."
            )
            verdict.warnings = [reason % {"sku": book.sku, "stock": book.stock, "figure": figure}]
            return verdict
        verdict.replaces_stock = values["stock"] != book.stock
        if book.exported_stock not in (None, figure):
            values["exported_stock"] = None  # Or no later file could set that figure.
        return verdict

    def _may_be_stale(self, figure: int, book: Any) -> bool:
        if self._survey.is_stock_list:
            return False
        if known := {book.imported_stock, book.exported_stock} - {None}:
            return figure in known
        # An export from before marks, of which nothing was recorded.
        rise: int = figure - book.stock
        return 0 < rise <= self._ever_ordered.get(book.pk, 0)


def remember(applied: list[AppliedEdit]) -> None:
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
