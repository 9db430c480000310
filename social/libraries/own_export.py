"""Reads the rows of this site's own export, or those of another Bookhall's."""

from django.utils import timezone
from django.utils.translation import gettext as _

from core.errors import Invalid
from core.tables.reader import Row, Table
from shop.imports.cells import YES
from social.libraries import days
from social.libraries.export_rows import RowReader
from social.libraries.models import LibraryRow
from social.shelves import exporting, shelving
from social.shelves.models import Audience, Status


def is_own_export(table: Table) -> bool:
    return {"sku", "audience"} <= table.headings.keys()


class OwnRowReader(RowReader):
    statuses = {status.value: status for status in Status}

    def _row(self, line: Row) -> LibraryRow:
        row = super()._row(line)
        row.sku, row.audience = line.cells.get("sku", "")[:64], line.cells.get("audience", "")
        if row.audience not in Audience.values:  # A guess could show a private book.
            raise Invalid(_("An audience is one of: %s.") % ", ".join(Audience.values))
        row.is_liked = line.cells.get("liked", "").lower() in YES
        return row

    def _review(self, row: LibraryRow, cells: dict[str, str]) -> None:
        row.review = shelving.review_text(cells["review"])
        row.has_spoilers = cells["spoiler"].lower() in YES

    def _shelf_names(self, cells: dict[str, str]) -> list[str]:
        return exporting.shelves_in(cells["shelves"])

    def _date(self, row: LibraryRow, cells: dict[str, str]) -> None:
        row.dated = timezone.localdate() - days.UNDATED_AGE
        for field, column in (("dated", "added"), ("finished_on", "read")):
            if cells[column]:
                with self._optional(row):
                    setattr(row, field, days.read_day(cells[column], self.day_first).earliest)
