"""What the owner is shown of how a file was read: its columns and its first rows."""

from itertools import islice
from typing import Any

from shop.catalogue.edits import Edit
from shop.imports import marks
from shop.imports.columns import COLUMNS
from shop.imports.readers.base import Catalogue
from shop.imports.readers.tables import PlainTable
from shop.imports.remarks import shorten

ROWS_SHOWN = 8


def describe_file(file: Catalogue) -> dict[str, Any]:
    described: dict[str, Any] = {
        "kind": str(file.kind),
        "is_feed": file.is_feed,
        "notes": file.notes,
        "has_marks": marks.COLUMN in file.headings,
        "has_stock": "stock" in file.headings,
    }
    if isinstance(file, PlainTable):
        table = file.table
        described |= {
            "columns": table.fields(),
            "samples": {label: shorten(cell) for label, cell in table.samples.items()},
            "choices": sorted({*COLUMNS, *table.headings}),
            "ignored": [heading[:100] for heading in table.ignored],
            "sheet": table.sheet,
            "sheets": table.sheets,
            "guessed_encoding": table.guessed_encoding,
        }
    return described


def first_rows(edits: dict[int, Edit]) -> dict[str, Any]:
    """The values as they were parsed, not the text of the cells, so that a misreading shows."""
    rows = {line: _cells_of(edit) for line, edit in islice(edits.items(), ROWS_SHOWN)}
    fields = list(dict.fromkeys(field for row in rows.values() for field in row))
    return {
        "fields": fields,
        "rows": [[line, *(row.get(field, "") for field in fields)] for line, row in rows.items()],
    }


def _cells_of(edit: Edit) -> dict[str, str]:
    cells = {"sku": edit.sku, "title": edit.values.get("title")}
    # Price and stock come early, since they matter most and a wide table scrolls.
    cells |= {field: edit.values[field] for field in ("price", "stock") if field in edit.values}
    for field in ("authors", "series", "publisher", "tags"):
        if (names := getattr(edit, field)) is not None:
            cells[field] = " · ".join(names.values())
    cells |= edit.values
    if "work_key" in cells:
        cells["work"] = cells.pop("work_key")
    if "is_listed" in cells:
        cells["listed"] = cells.pop("is_listed")
    return {field: shorten(value) for field, value in cells.items()}
