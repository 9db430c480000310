"""What text files and workbooks share: size limits, numbers, and escaping formulas."""

import re

MAX_BYTES = 200 * 1024 * 1024
MAX_LINES = 3_000_000
MAX_COLUMNS = 1000
MAX_ROW_LENGTH = 1_000_000


class Number(str):
    """A workbook's number, whose point is certainly a decimal point."""


# Text that already starts with apostrophes gets one more, so that removing one is always right.
_RISKY = re.compile(r"'*(?:[\t\r]|\s*[=+@＝＋＠－-])")


def escape_formula(text: str) -> str:
    """Keeps a spreadsheet from running text in a CSV file. `unescape_formula` undoes it."""
    return f"'{text}" if _RISKY.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _RISKY.match(text) else text
