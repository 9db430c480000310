"""Reads a library's export into rows that are yet to be saved."""

from itertools import islice
from pathlib import Path

from django.utils.translation import gettext as _

from core.errors import Invalid
from core.tables.reader import Table
from core.tables.workbooks import is_workbook
from core.text import caseless
from social.libraries.export_rows import COLUMNS, Export, RowReader
from social.libraries.models import MAX_BYTES, MAX_ROWS
from social.libraries.own_export import OwnRowReader, is_own_export

MAX_LINES = 400_000  # A review may take many.


def read_export(path: Path, name: str, *, with_reviews: bool = True) -> Export:
    table = _open(path, name)
    lines = list(islice(table, MAX_ROWS + 1))
    if len(lines) > MAX_ROWS:
        raise Invalid(_("A file holds at most %(limit)s books.") % {"limit": f"{MAX_ROWS:,}"})
    reader = (OwnRowReader if is_own_export(table) else RowReader)(table, lines, with_reviews)
    for line in lines:
        reader.take(line)
    export = reader.export
    if not export.rows:
        reasons = [f"{number}: {text}" for number, text in export.remarks[:1]]
        raise Invalid(" ".join([_("%(file)s holds no books.") % {"file": name}, *reasons]))
    return export


def _open(path: Path, name: str) -> Table:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES or max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise Invalid(
            _("A file holds at most %(size)d MB and %(lines)s lines. Split it into parts.")
            % {"size": MAX_BYTES // 2**20, "lines": f"{MAX_LINES:,}"}
        )
    if is_workbook(data):  # A small one can unpack to more than a web process should hold.
        raise Invalid(_("This is a workbook or an archive. Send the export as a CSV file."))
    table = Table(path, COLUMNS, name=name)
    # Any table may have a column called Status, and mean something else by it.
    is_stranger = caseless(table.headings.get("status", "")) == "status" and not is_own_export(
        table
    )
    if is_stranger or not {"title", "status"} <= table.headings.keys():
        raise Invalid(
            _(
                "%(file)s is not a Goodreads or StoryGraph export: it needs the column Title, "
                "and Exclusive Shelf or Read Status."
            )
            % {"file": name}
        )
    return table
