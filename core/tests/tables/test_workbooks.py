import struct
from datetime import date
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest

from core.errors import Invalid
from core.tables.reader import Table

COLUMNS = {name: [name] for name in ("title", "isbn", "price", "date", "listed")}


@pytest.fixture
def save(tmp_path):
    def save_sheets(edit=lambda workbook: None, **sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            for row in rows:
                sheet.append(row)
        edit(workbook)
        workbook.save(path := tmp_path / "wrongly-named.csv")
        return path

    return save_sheets


def test_cells_read_as_they_show_and_rows_keep_their_numbers(save):
    rows = [
        [],
        [None, "Spring list"],
        [None, "Title", "ISBN", "Price", "Date", "Listed"],
        [None, 1984, 9780306406157.0, 0.1 + 0.2, date(2006, 9, 16), True],
        [],
        [None, " Kim ", None, "#N/A", "=TODAY()"],
    ]
    table = Table(save(Books=rows), COLUMNS)
    assert {row.line: list(row.cells.values()) for row in table} == {
        4: ["1984", "9780306406157", "0.3", "2006-09-16", "TRUE"],
        6: ["Kim", "", "#N/A", "#VALUE!", ""],
    }


def test_the_visible_sheet_with_the_most_known_columns_is_read_unless_one_is_named(save):
    path = save(
        lambda workbook: setattr(workbook["Old"], "sheet_state", "hidden"),
        Notes=[["title"], ["Read me"]],
        Empty=[],
        Old=[["title", "price", "isbn"], ["Stale", 1]],
        Books=[["title", "price"], ["Kim", 5]],
    )
    table = Table(path, COLUMNS)
    assert (table.sheet, table.sheets) == ("Books", ["Notes", "Books"])
    assert [row.cells for row in Table(path, COLUMNS, sheet="Notes")] == [{"title": "Read me"}]
    with pytest.raises(Invalid, match="no sheet called"):
        Table(path, COLUMNS, sheet="Absent")


@pytest.mark.parametrize(
    ("text", "marks"),
    [("Kim", ""), ("#N/A", ' office:string-value="" calcext:value-type="error"')],
)
def test_an_opendocument_spreadsheet_is_read_with_its_errors(tmp_path, text, marks):
    cell = '<table:table-cell office:value-type="string"{}><text:p>{}</text:p></table:table-cell>'
    cells = [cell.format("", "title"), cell.format(marks, text)]
    rows = "".join(f"<table:table-row>{each}</table:table-row>" for each in cells)
    with ZipFile(path := tmp_path / "books.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f'<table:table table:name="A">{rows}</table:table>')
    assert [row.cells for row in Table(path, COLUMNS)] == [{"title": text}]


@pytest.mark.parametrize("far_cell", ["XFD1048576", "AZ500000"])
def test_a_huge_sparse_sheet_is_refused(save, far_cell):
    path = save(lambda workbook: workbook["A"].__setitem__(far_cell, 1), A=[["title"], ["Kim"]])
    with pytest.raises(Invalid, match="too large"):
        Table(path, COLUMNS)


def test_a_workbook_that_would_unpack_past_the_limit_is_refused(save):
    path = save(A=[["title"], ["Kim"]])
    with ZipFile(path, "a", ZIP_DEFLATED) as file:
        file.writestr("xl/padding.xml", " ")
        file.getinfo("xl/padding.xml").file_size = 2**30
    with pytest.raises(Invalid, match="too large"):
        Table(path, COLUMNS)


def test_a_cut_off_workbook_is_refused(save):
    path = save(A=[["title"], ["Kim"]])
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(Invalid, match="damaged"):
        Table(path, COLUMNS)


def test_a_workbook_with_a_password_says_so(tmp_path):
    """Excel wraps such a workbook in a compound file, as a stream called EncryptedPackage."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF

    def entry(name, kind, child):
        name = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBB3I36xIQ", name, len(name), kind, 1, free, free, child, end, 0)

    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x9I109I", 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, end, 0, end, 0, 0, *[free] * 108
    )
    sectors = struct.pack("<128I", 0xFFFFFFFD, end, *[free] * 126)
    directory = entry("Root Entry", 5, 1) + entry("EncryptedPackage", 2, free)
    (path := tmp_path / "locked.xlsx").write_bytes(header + sectors + directory.ljust(512, b"\0"))
    with pytest.raises(Invalid, match="protected by a password"):
        Table(path, COLUMNS)
