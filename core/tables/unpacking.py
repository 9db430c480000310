"""A program that prints a workbook as JSON lines: each sheet's name, and then its rows.

It is a process of its own because a small workbook can make calamine ask for gigabytes, and
calamine aborts if it cannot have them.
"""

import json
import re
import resource
import sys
from contextlib import suppress
from datetime import date, time, timedelta
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from python_calamine import (
    CalamineError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
    load_workbook,
)

from core.tables.grids import MAX_BYTES, MAX_LINES

MAX_UNPACKED_BYTES = 400 * 2**20
MAX_MEMORY_BYTES = 2 * 2**30
MAX_CELLS = 20_000_000
# Exit statuses.
LOCKED, TOO_LARGE = 10, 11

_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_ERROR = re.compile(rb'(<(?:\w+:)?c\s[^<>]*\bt=")e"')
_UNCALCULATED = re.compile(
    rb'(<c r="\w+")(?![^<>]*t="str")[^<>]*><f>[^<]*</f>(<v ?/>|<v></v>)?</c>'
)


def print_sheets(path: Path) -> None:
    workbook = load_workbook(_with_errors_as_text(path))
    cells = printed = 0
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
            continue
        sheet = workbook.get_sheet_by_name(about.name)
        last_row, last_column = sheet.end or (0, 0)
        cells += (last_row + 1) * (last_column + 1)
        if cells > MAX_CELLS or last_row >= MAX_LINES:
            raise MemoryError
        print(json.dumps(about.name))
        for row in sheet.iter_rows() if sheet.end else ():
            line = json.dumps(row, default=_as_text, ensure_ascii=False, separators=(",", ":"))
            # One shared string may fill any number of cells.
            if (printed := printed + len(line)) > MAX_BYTES:
                raise MemoryError
            print(line)


def _as_text(moment: date | time | timedelta) -> str:
    return str(moment).removesuffix(" 00:00:00")


def _with_errors_as_text(path: Path) -> BytesIO:
    """calamine gives #N/A as an empty cell, which would empty a field instead of being reported."""
    if not is_zipfile(path):
        # Given bytes and not a name, calamine reports a password as an unknown format.
        if _ENCRYPTED in (data := path.read_bytes()):
            raise PasswordError
        return BytesIO(data)
    copy = BytesIO()
    with ZipFile(path) as original, ZipFile(copy, "w") as changed:
        parts = [part for part in original.infolist() if "/media/" not in part.filename]
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise MemoryError
        for part in parts:
            with original.open(part) as file:
                data = file.read(part.file_size)  # No more than it declared.
            if b't="e"' in data:
                data = _ERROR.sub(rb'\1str"', data)
            if b"<f>" in data:
                data = _UNCALCULATED.sub(rb'\1 t="str"><v>#VALUE!</v></c>', data)
            changed.writestr(part.filename, data)
    copy.seek(0)
    return copy


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # A lower limit is set already.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    try:
        print_sheets(Path(sys.argv[1]))
    except PasswordError:
        sys.exit(LOCKED)
    except MemoryError:
        sys.exit(TOO_LARGE)
    except CalamineError as error:
        sys.exit(TOO_LARGE if "limit exceeded" in str(error) else 1)
