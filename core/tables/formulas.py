"""Keeps a spreadsheet from running the text in a CSV file, in a way that can be undone."""

import re

# Text that already starts with apostrophes gets one more, so that removing one is always right.
_RISKY = re.compile(r"'*(?:[\t\r]|\s*[=+@＝＋＠－-])")


def defused(text: str) -> str:
    return f"'{text}" if _RISKY.match(text) else text


def restored(text: str) -> str:
    return text[1:] if text.startswith("'") and _RISKY.match(text) else text
