import csv
from datetime import UTC, date, datetime
from decimal import Decimal
from io import BytesIO

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import Invalid
from core.tables.cells import escape_formula, unescape_formula
from core.tables.writer import table_response, write_table

FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1", " =1", "＝1", "{=1}", "<r><f>1</f></r>"]
VALUES = [-700, Decimal("1E+1"), date(2006, 9, 16), datetime(2006, 9, 16, 20, tzinfo=UTC), None]


def download(format, rows):
    return b"".join(table_response("table", format, ["heading"], rows))


@pytest.mark.parametrize(("format", "separator"), [("csv", ","), ("tsv", "\t")])
def test_text_files_mark_formulas_as_text_and_leave_numbers_alone(format, separator, settings):
    settings.TIME_ZONE = "Asia/Seoul"
    lines = download(format, [FORMULAS, VALUES]).decode("utf-8-sig").splitlines()
    _header, formulas, values = csv.reader(lines, delimiter=separator)
    assert formulas == [f"'{text}" for text in FORMULAS[:7]] + FORMULAS[7:]
    assert values == ["-700", "10", "2006-09-16", "2006-09-17 05:00:00", ""]


def test_the_byte_order_mark_can_be_left_out():
    write_table(file := BytesIO(), "csv", ["heading"], [], byte_order_mark=False)
    assert file.getvalue() == b"heading\r\n"
    assert download("csv", []) == b"\xef\xbb\xbfheading\r\n"


def test_a_workbook_holds_text_as_text_and_numbers_as_numbers():
    sheet = openpyxl.load_workbook(BytesIO(download("xlsx", [FORMULAS, VALUES]))).active
    assert [(cell.data_type, cell.value) for cell in sheet[2]] == [("s", t) for t in FORMULAS]
    assert [cell.data_type for cell in sheet[3][:4]] == ["n", "n", "d", "d"]


def test_text_too_long_for_a_workbook_is_refused_and_never_cut():
    with pytest.raises(Invalid, match="Choose CSV"):
        download("xlsx", [["x" * 32_768]])


@given(st.text("'=-+@ \ta"))
def test_defusing_can_be_undone(text):
    assert unescape_formula(escape_formula(text)) == text
