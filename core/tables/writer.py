"""Writes a table a row at a time, as CSV, TSV or xlsx. No cell of it runs as a formula."""

import codecs
import csv
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from django.http import FileResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from xlsxwriter import Workbook

from core.errors import Invalid
from core.files import written_by
from core.tables.cells import escape_formula

Cell = str | int | Decimal | date | datetime | None

CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
FORMATS = list(CONTENT_TYPES)
SHEET_ROWS = 1_048_576
SHEET_CELL_LENGTH = 32_767


def write_table(
    file: BinaryIO,
    format: str,
    header: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    *,
    byte_order_mark: bool = True,
    temp_folder: Path | None = None,
) -> None:
    """Times are written in the shop's zone. Leave the byte order mark out only for programs."""
    if format not in FORMATS:
        raise Invalid(_("Choose one of these formats: %(all)s.") % {"all": ", ".join(FORMATS)})
    if format == "xlsx":
        _write_workbook(file, header, rows, temp_folder)
        return
    if byte_order_mark:  # Without it, Excel assumes the computer's code page.
        file.write(codecs.BOM_UTF8)
    write_rows(file, chain([header], rows), delimiter="\t" if format == "tsv" else ",")


def write_rows(file: BinaryIO, rows: Iterable[Iterable[Cell]], delimiter: str = ",") -> None:
    """Adds rows to a table that `write_table` began. Half a surrogate pair becomes "?"."""
    writer = csv.writer(codecs.getwriter("utf-8")(file, "replace"), delimiter=delimiter)
    writer.writerows(map(as_text, row) for row in rows)


def as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return escape_formula(cell)
    if isinstance(cell, datetime):
        return _local(cell).isoformat(" ", "seconds")
    if isinstance(cell, Decimal):
        return f"{cell:f}"
    return "" if cell is None else str(cell)


def _local(moment: datetime) -> datetime:
    return timezone.make_naive(moment) if timezone.is_aware(moment) else moment


def _write_workbook(
    file: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[Cell]], temp_folder: Path | None
) -> None:
    with (
        TemporaryDirectory(dir=temp_folder) as folder,
        Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as workbook,
    ):
        sheet, bold = workbook.add_worksheet(), workbook.add_format({"bold": True})
        day = workbook.add_format({"num_format": "yyyy-mm-dd"})
        moment = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm"})
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(header) - 1, 18)
        for column, heading in enumerate(header):
            sheet.write_string(0, column, heading, bold)
        for row, cells in enumerate(rows, start=1):
            if row >= SHEET_ROWS:
                raise Invalid(_("There are more rows than a workbook holds. Choose CSV."))
            for column, cell in enumerate(cells):
                if isinstance(cell, str):
                    _write_text(sheet, row, column, cell)
                elif isinstance(cell, datetime):
                    sheet.write_datetime(row, column, _local(cell), moment)
                elif isinstance(cell, date):
                    sheet.write_datetime(row, column, cell, day)
                elif cell is not None:
                    sheet.write_number(row, column, cell)


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if len(text) > SHEET_CELL_LENGTH:
        raise Invalid(
            _("The text “%(start)s…” is longer than a workbook's cell holds. Choose CSV.")
            % {"start": text[:30]}
        )
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and copy it into the file unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    elif text:
        sheet.write_string(row, column, text)


def table_response(
    filename_stem: str, format: str, header: Sequence[str], rows: Iterable[Sequence[Cell]]
) -> FileResponse:
    return FileResponse(
        written_by(lambda file: write_table(file, format, header, rows)),
        as_attachment=True,
        filename=f"{filename_stem}.{format}",
        content_type=CONTENT_TYPES[format],
    )
