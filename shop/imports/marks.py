"""The `export_mark` cell: checksums of what a row held when exported, so that edits can be found.

The mark is in the row itself, and is made from values rather than their spelling. So it survives
sorting, deleted rows and columns, and a spreadsheet's way of writing numbers.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any
from zlib import crc32

from core.text import tidy, tidy_lines
from shop.catalogue.edits import NAME_FIELDS, Edit

COLUMN = "export_mark"
# In the order of their checksums. Do not change it: exported files depend on it.
VALUES = (
    *("title", "isbn", "year", "language", "series_position"),
    *("price", "ebook_price", "is_listed", "description"),
)
# The marks of files that were exported before there were editions end without these.
EDITION_VALUES = (
    *("work_key", "format", "condition", "note", "is_signed", "sale_price", "sale_from"),
    *("sale_until", "weight", "pages", "release_date", "preorder_limit"),
)
FIELDS = (*VALUES, *NAME_FIELDS, *EDITION_VALUES)
_MARK = re.compile(
    r"m1\.(\w{6})\.((\d{1,17})\.(\w{6})\.(\w{3})\.(\d{1,10})\.(\w{78}|\w{150})\.(.+))"
)
_EPOCH, _TICK = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)

# A checksum for each field, except that the stock is the figure itself.
Cells = dict[str, Any]


@dataclass(frozen=True)
class Mark:
    sku: str
    edition: str  # See `fingerprint`.
    exported_at: datetime
    currency: str
    cells: Cells

    def __str__(self) -> str:
        time, sums = (self.exported_at - _EPOCH) // _TICK, "".join(self.cells[f] for f in FIELDS)
        text = f"{time}.{self.edition}.{self.currency}.{self.cells['stock']}.{sums}.{self.sku}"
        return f"m1.{_checksum(text)}.{text}"


def read_mark(cell: str) -> Mark | None:
    """None if the cell is empty or damaged."""
    if not (match := _MARK.fullmatch(cell)) or match[1] != _checksum(match[2]):
        return None
    time, edition, currency, stock, sums, sku = match.groups()[2:]
    cells: Cells = {
        field: sums[at * 6 : at * 6 + 6] for at, field in enumerate(FIELDS[: len(sums) // 6])
    }
    return Mark(sku, edition, _EPOCH + int(time) * _TICK, currency, cells | {"stock": int(stock)})


def fingerprint(pk: int, added_at: datetime) -> str:
    """Tells an edition from one with its SKU in another shop. A restored backup keeps it."""
    return _checksum(f"{pk} {int(added_at.timestamp())}")


def cell_checksums(edit: Edit) -> Cells:
    values = edit.values
    cells: Cells = {
        field: _checksum(_plain(values[field]))
        for field in (*VALUES, *EDITION_VALUES)
        if field in values
    }
    for field in NAME_FIELDS:
        if (names := getattr(edit, field)) is not None:
            listed = sorted(names) if field == "tags" else names.values()
            cells[field] = _checksum(tidy(";".join(listed)))
    return cells | ({"stock": values["stock"]} if "stock" in values else {})


def _plain(value: Any) -> str:
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    return "" if value is None else tidy_lines(str(value))


def _checksum(text: str) -> str:
    return f"{crc32(text.encode()) & 0xFFFFFF:06x}"
