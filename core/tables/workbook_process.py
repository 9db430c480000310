"""A program that prints a workbook as JSON lines: each sheet's name, and then its rows.

An empty row is an empty line. It is a process of its own because a small workbook can make
calamine ask for gigabytes, and calamine aborts if it cannot have them.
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

from core.tables.cells import MAX_BYTES, MAX_LINES, MAX_ROW_LENGTH

MAX_UNPACKED_BYTES = 400 * 2**20
# Real workbooks shrink 5 to 50 times. A small one may shrink as well as it likes.
MAX_EXPANSION = 200
EXPANSION_ALLOWANCE = 10 * 2**20
# A workbook may use this many times its unpacked size, within these bounds.
MEMORY_PER_BYTE = 20
MIN_MEMORY_BYTES = 200 * 2**20
MAX_MEMORY_BYTES = 2 * 2**30
MAX_CELLS = 20_000_000
# Exit statuses.
LOCKED, TOO_LARGE = 10, 11

_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_ERROR = re.compile(rb'(<(?:\w+:)?c\s[^<>]*\bt=")e"')
_ODS_ERROR = b' office:string-value="" calcext:value-type="error"'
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
            if row.count("") == len(row):
                sys.stdout.write("\n")
                continue
            line = json.dumps(row, default=_as_text, ensure_ascii=False, separators=(",", ":"))
            # One shared string may fill any number of cells.
            if (printed := printed + len(line)) > MAX_BYTES or len(line) > MAX_ROW_LENGTH:
                raise MemoryError
            print(line)


def _as_text(moment: date | time | timedelta) -> str:
    return str(moment).removesuffix(" 00:00:00")


def _with_errors_as_text(path: Path) -> BytesIO:
    """calamine gives #N/A as an empty cell, which would empty a field instead of being reported."""
    size = path.stat().st_size
    if not is_zipfile(path):
        _limit_memory(size)
        # Given bytes and not a name, calamine reports a password as an unknown format.
        if _ENCRYPTED in (data := path.read_bytes()):
            raise PasswordError
        return BytesIO(data)
    copy = BytesIO()
    with ZipFile(path) as original, ZipFile(copy, "w") as changed:
        parts = [part for part in original.infolist() if "/media/" not in part.filename]
        unpacked = sum(part.file_size for part in parts)
        if unpacked > min(MAX_UNPACKED_BYTES, max(EXPANSION_ALLOWANCE, MAX_EXPANSION * size)):
            raise MemoryError
        _limit_memory(unpacked)
        for part in parts:
            with original.open(part) as file:
                data = file.read(part.file_size)  # No more than it declared.
            if b't="e"' in data:
                data = _ERROR.sub(rb'\1str"', data)
            if b"<f>" in data:
                data = _UNCALCULATED.sub(rb'\1 t="str"><v>#VALUE!</v></c>', data)
            changed.writestr(part.filename, data.replace(_ODS_ERROR, b""))
    copy.seek(0)
    return copy


def _limit_memory(unpacked: int) -> None:
    limit = min(MAX_MEMORY_BYTES, max(MIN_MEMORY_BYTES, MEMORY_PER_BYTE * unpacked))
    with suppress(ValueError):  # A lower limit is set already.
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _limit_memory(MAX_UNPACKED_BYTES)  # Until its size is known.
    try:
        print_sheets(Path(sys.argv[1]))
    except PasswordError:
        sys.exit(LOCKED)
    except MemoryError:
        sys.exit(TOO_LARGE)
    except CalamineError as error:
        sys.exit(TOO_LARGE if "limit exceeded" in str(error) else 1)
