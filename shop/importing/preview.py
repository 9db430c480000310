"""How a file was understood, for its owner to look over before anything is saved."""

from itertools import islice
from typing import Any

from django.utils.text import Truncator

from core.tables.reader import Table
from shop.catalogue.changes import Change, Edit
from shop.importing import marks

ROWS_SHOWN = 8
CHARACTERS_SHOWN = 60
HEADINGS = {"byline": "authors", "is_listed": "listed"}


def describe(table: Table) -> dict[str, Any]:
    return {
        "columns": [[heading[:100], field] for field, heading in table.headings.items()],
        "ignored": [heading[:100] for heading in table.ignored],
        "has_marks": marks.COLUMN in table.headings,
        "sheet": table.sheet,
        "sheets": table.sheets,
        "guessed_encoding": table.guessed_encoding,
    }


def first_rows(edits: dict[int, Edit]) -> dict[str, Any]:
    """As they were read rather than as they were written, so that a misreading shows."""
    rows = {line: _shown(edit) for line, edit in islice(edits.items(), ROWS_SHOWN)}
    fields = list(dict.fromkeys(field for row in rows.values() for field in row))
    return {
        "fields": fields,
        "rows": [[line, *(row.get(field, "") for field in fields)] for line, row in rows.items()],
    }


def _shown(edit: Edit) -> dict[str, str]:
    cells = {"sku": edit.sku, "title": edit.values.get("title")}
    # Early, since these matter most and a wide table scrolls.
    cells |= {field: edit.values[field] for field in ("price", "stock") if field in edit.values}
    for field in ("authors", "series", "publisher", "tags"):
        if (names := getattr(edit, field)) is not None:
            cells[field] = " · ".join(names.values())
    cells |= edit.values
    if "is_listed" in cells:
        cells["listed"] = cells.pop("is_listed")
    return {field: _short(value) for field, value in cells.items()}


def differences(change: Change) -> str:
    """Each old value beside the new one; nothing if the book stays as it is."""
    said = []
    for name, old in change.before.items():
        if name in ("series", "publisher"):
            new = "".join(getattr(change, name).values())
        else:
            new = getattr(change.book, name)
        if name not in ("imported_stock", "exported_stock"):
            said.append(f"{HEADINGS.get(name, name)} {_short(old) or '–'} → {_short(new) or '–'}")
    if change.authors is not None and "byline" not in change.before:
        said.append(f"authors → {_short('; '.join(change.authors.values()))}")
    tags = [*(f"+{slug}" for slug in change.added_tags), *(f"−{s}" for s in change.removed_tags)]
    return "; ".join([*said, f"tags {_short(' '.join(tags))}"] if tags else said)


def _short(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = "" if value is None else str(value)
    return Truncator(text).chars(CHARACTERS_SHOWN) if len(text) > CHARACTERS_SHOWN else text
