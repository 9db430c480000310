"""What the owner is shown of a file: its columns, its first rows and the changes it makes."""

from itertools import islice
from typing import Any

from django.utils.text import Truncator

from core.tables.reader import Table
from shop.catalogue.edits import Change, Edit
from shop.imports import marks

ROWS_SHOWN = 8
CHARACTERS_SHOWN = 60
HEADINGS = {"byline": "authors", "is_listed": "listed", "is_signed": "signed"}
NOT_SHOWN = {"imported_stock", "exported_stock", "work_key", "has_own_sku"}


def describe_file(table: Table) -> dict[str, Any]:
    return {
        "columns": [[heading[:100], field] for field, heading in table.headings.items()],
        "ignored": [heading[:100] for heading in table.ignored],
        "has_marks": marks.COLUMN in table.headings,
        "has_stock": "stock" in table.headings,
        "sheet": table.sheet,
        "sheets": table.sheets,
        "guessed_encoding": table.guessed_encoding,
    }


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
    return {field: _shorten(value) for field, value in cells.items()}


def describe_change(change: Change) -> str:
    """Each old value beside the new one. It is empty if the book does not change."""
    differences = {}
    for name, old in change.before.items():
        is_label = name in ("series", "publisher")
        new = "".join(getattr(change, name).values()) if is_label else getattr(change.book, name)
        differences[name] = old, new
    for each in change.editions:
        is_own = each.edition is change.edition
        for name in each.before if is_own else each.before.keys() & {"price"}:
            differences[name if is_own else "ebook_price"] = each.before[name], each.after[name]
    parts = [
        f"{HEADINGS.get(name, name)} {_shorten(old) or '–'} → {_shorten(new) or '–'}"
        for name, (old, new) in differences.items()
        if name not in NOT_SHOWN
    ]
    if change.authors is not None and "byline" not in change.before:
        parts.append(f"authors → {_shorten('; '.join(change.authors.values()))}")
    tags = [*(f"+{slug}" for slug in change.added_tags), *(f"−{s}" for s in change.removed_tags)]
    return "; ".join([*parts, f"tags {_shorten(' '.join(tags))}"] if tags else parts)


def _shorten(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = "" if value is None else str(value)
    return Truncator(text).chars(CHARACTERS_SHOWN) if len(text) > CHARACTERS_SHOWN else text
