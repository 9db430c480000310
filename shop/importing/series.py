"""A series and a book's number in it, where a file writes them as one."""

import re
from decimal import Decimal

from shop.catalogue.names import Names, read_name

# A boxed set, #1-3, belongs to the series but has no one place in it.
_NUMBERED = re.compile(r"(.*?[^\s,]),? ?# ?(\d{1,5}(?:\.\d\d?)?)( ?[-–,&] ?[\d#., -]+)?")
_LAST_BRACKETS = re.compile(r"\S ?\(([^()]{1,200})\)$")


def split_series(text: str) -> tuple[Names, Decimal | None] | None:
    """From "Discworld #3" or "Discworld, #3". Of several series, the first is taken."""
    if match := _NUMBERED.fullmatch(text.partition(";")[0][:250].strip()):
        return read_name(match[1]), None if match[3] else Decimal(match[2])
    return None


def series_in_title(title: str) -> tuple[Names, Decimal | None] | None:
    """From "Mort (Discworld, #4)", as Goodreads writes titles."""
    match = _LAST_BRACKETS.search(title) if "#" in title else None
    return split_series(match[1]) if match else None
