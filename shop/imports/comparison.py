"""Keeps only what the owner changed in each row, so that an old file undoes nothing newer."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from django.db.models import Sum
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.text import digest
from shop.catalogue.edits import NAME_FIELDS, Edit, adjusted_stock
from shop.catalogue.models import MAX_STOCK, AppliedEdit, Edition, Format, FormerSku
from shop.catalogue.stock import lock_editions
from shop.imports.marks import COLUMN, Cells, Mark, fingerprint
from shop.imports.rows import FileProfile
from shop.orders.models import OrderLine, Status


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
    notes: list[str] = field(default_factory=list)
    replaces_stock: bool = False
    # Explains a new stock figure that differs from the one in the cell.
    stock_note: str = ""
    is_merged: bool = False  # Its book was merged into that of `edit.work`.
    # These are recorded under the row's mark, so that the same edit is not applied again.
    applied: Cells | None = None


class Comparer:
    """Compares one batch with the stored books, and locks them unless it is a dry run."""

    def __init__(
        self, skus: list[str], profile: FileProfile, *, uploaded_at: datetime | None, dry_run: bool
    ) -> None:
        self._profile = profile
        ids = list(Edition.objects.filter(sku__in=skus).values_list("pk", flat=True))
        stored = Edition.objects.in_bulk(ids) if dry_run else lock_editions(ids)
        self._editions = {edition.sku: edition for edition in stored.values()}
        self._delivered: dict[str, int] = {}  # The stock after the rows so far, by SKU.
        self._applied: dict[tuple[int, str], Cells] = {}
        self._deleted: dict[str, datetime] = {}
        if profile.has_marks:
            applied = AppliedEdit.objects.filter(edition__in=ids).values_list(
                "edition", "key", "cells"
            )
            self._applied = {(edition, key): cells for edition, key, cells in applied}
        if profile.has_marks or profile.is_unmarked_export:
            deleted = FormerSku.objects.filter(sku__in=skus, edition=None)
            self._deleted = dict(deleted.values_list("sku", "ended_at"))
        self._ever_ordered = _copies_ordered(ids) if profile.is_unmarked_export else {}
        self._just_ordered = _copies_ordered(ids, since=uploaded_at) if uploaded_at else {}

    def is_stored(self, sku: str) -> bool:
        return sku in self._editions

    def resolve(self, edit: Edit, marked: MarkedRow | None, *, is_count: bool) -> Resolution:
        """Raises `Invalid` for a row to skip. With `is_count`, an export's stock is taken as is."""
        resolution = self._resolve(edit, marked)
        if marked and is_count and "stock" in edit.values:
            count = self._whole_row(edit, self._editions.get(edit.sku))
            resolution.edit.values["stock"] = count.edit.values["stock"]
            resolution.replaces_stock, resolution.stock_note = count.replaces_stock, ""
        return resolution

    def _resolve(self, edit: Edit, marked: MarkedRow | None) -> Resolution:
        edition = self._editions.get(edit.sku)
        self._refuse_deleted(edit.sku, edition, marked.mark if marked else None)
        if not marked:
            return self._whole_row(edit, edition)
        mark, applied = (
            marked.mark,
            self._applied.get((edition.pk, marked.key)) if edition else None,
        )
        if edition and mark and mark.edition == fingerprint(edition.pk, edition.added_at):
            return self._edited_cells(edit, edition, marked.cells, mark.cells, applied or {})
        if edition and applied is not None:
            return self._edited_cells(edit, edition, marked.cells, {}, applied)
        if edition and not (mark and mark.sku == edit.sku):
            raise Invalid(
                _(
                    "Its %(column)s is damaged, or is another book's. "
                    "Export again, or empty that cell to apply the whole row."
                )
                % {"column": COLUMN}
            )
        # The row was copied for a new book, or comes from another shop.
        resolution = self._whole_row(edit, edition)
        resolution.applied = marked.cells
        return resolution

    def resolve_delivery(self, edit: Edit) -> Resolution:
        """The row's quantity is added to the stock. An edition may be on several rows."""
        stored = self._editions.get(edit.sku)
        before = self._delivered.get(edit.sku, stored.stock if stored else 0)
        after = self._delivered[edit.sku] = min(before + edit.values.get("stock", 0), MAX_STOCK)
        return Resolution(replace(edit, values=edit.values | {"stock": after}))

    def resolve_withdrawal(self, edit: Edit, reason: str) -> Resolution:
        """What a supplier no longer has, the shop may still have on its shelves."""
        if not (edition := self._editions.get(edit.sku)):
            raise Invalid(reason)
        if edition.stock:
            note = _("It stays on sale, since you have copies.")
            return Resolution(Edit(edit.sku), notes=[f"{reason} {note}"])
        waiting = _("It has been pre-ordered: cancel those orders.") if edition.preordered else ""
        notes = [f"{reason} {waiting}"] if waiting else []
        return Resolution(Edit(edit.sku, {"price": None}), notes=notes)

    def applied_before(self, edition: Edition, key: str) -> Cells | None:
        return self._applied.get((edition.pk, key))

    def _refuse_deleted(self, sku: str, edition: Edition | None, mark: Mark | None) -> None:
        if not (deleted_at := self._deleted.get(sku)):
            return
        if mark and mark.exported_at < deleted_at:
            reason = _("“%(sku)s” has been deleted. To add it again, empty its %(column)s cell.")
        elif self._profile.is_unmarked_export and not edition:
            reason = _(
                "“%(sku)s” has been deleted. To add it again, add an empty column %(column)s."
            )
        else:
            return
        raise Invalid(reason % {"sku": sku, "column": COLUMN})

    def _edited_cells(
        self, edit: Edit, edition: Edition, now: Cells, exported: Cells, applied: Cells
    ) -> Resolution:
        seen = exported | applied
        edited = {name for name, cell in now.items() if cell != seen.get(name)}
        # A cell that is back as exported may come from an unedited copy of the file, so it does
        # not undo the edit that was imported.
        unedited = {name for name in edited if now[name] == exported.get(name)}
        edited -= unedited
        values = {name: value for name, value in edit.values.items() if name in {*edited, "sku"}}
        names = {name: getattr(edit, name) for name in edited.intersection(NAME_FIELDS)}
        work = edit.work if "work_key" in edited else ""
        resolution = Resolution(Edit(edit.sku, values, **names, work=work))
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
                values["stock"] = adjusted_stock(edition.stock, new, seen)
                if values["stock"] != new:
                    note = _("the stock cell went from %(old)d to %(new)d, so %(by)+d")
                    resolution.stock_note = note % {"old": old, "new": new, "by": new - old}
        if edited:
            resolution.applied = seen | {name: now[name] for name in edited}
        return resolution

    def _whole_row(self, edit: Edit, edition: Edition | None) -> Resolution:
        values = dict(edit.values)
        resolution = Resolution(replace(edit, values=values))
        if (figure := values.get("stock")) is None:
            return resolution
        values["imported_stock"] = figure
        if not edition:
            return resolution
        values["stock"] = max(0, figure - self._just_ordered.get(edition.pk, 0))
        if values["stock"] != edition.stock and self._may_be_stale(figure, edition):
            del values["stock"]
            reason = _(
                "The stock of “%(sku)s” stays %(stock)d, since %(figure)d may be from before its "
                "latest sales or changes. To set it, import only the columns sku and stock."
            )
            resolution.warnings = [
                reason % {"sku": edition.sku, "stock": edition.stock, "figure": figure}
            ]
            return resolution
        resolution.replaces_stock = values["stock"] != edition.stock
        if edition.exported_stock not in (None, figure):
            values["exported_stock"] = None  # Otherwise no later file could set that figure.
        return resolution

    def _may_be_stale(self, figure: int, edition: Edition) -> bool:
        if self._profile.is_stock_list:
            return False
        if known := {edition.imported_stock, edition.exported_stock} - {None}:
            return figure in known
        # No figure was recorded, so this may be an old export without marks, and the copies
        # that it adds may have been sold since.
        rise: int = figure - edition.stock
        return 0 < rise <= self._ever_ordered.get(edition.pk, 0)


def record_applied_edits(applied: list[AppliedEdit]) -> None:
    """One without cells only deletes the record that it replaces."""
    if applied:
        earlier = AppliedEdit.objects.filter(edition__in=[edit.edition_id for edit in applied])
        replaced = {(edit.edition_id, edit.key) for edit in applied}
        rows = earlier.values_list("pk", "edition", "key")
        earlier.filter(pk__in=[pk for pk, *row in rows if tuple(row) in replaced]).delete()
        AppliedEdit.objects.bulk_create(edit for edit in applied if edit.cells is not None)


def _copies_ordered(ids: list[int], since: datetime | None = None) -> dict[int, int]:
    lines = OrderLine.objects.filter(edition__in=ids, format=Format.PRINT).order_by()
    lines = lines.exclude(order__status=Status.CANCELLED)
    lines = lines.filter(order__placed_at__gte=since) if since else lines
    return dict(lines.values_list("edition").annotate(Sum("quantity")))
