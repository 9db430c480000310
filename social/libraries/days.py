"""Dates as an export has them, or as a spreadsheet saved them again."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from dateutil import parser  # type: ignore[import-untyped]
from django.utils import timezone
from django.utils.translation import gettext as _

from shop.imports.cells import BadCell
from social.shelves.shelving import EARLIEST_FINISH

YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.] ?(\d\d?)(?:[-/.] ?(\d\d?))?|(\d\d)(\d\d))?(?:\.?[ T].*)?")
YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?:,? .*)?")
SPREADSHEET_EPOCH = date(1899, 12, 30)
# What comes without a date is given an old one, so that feeds do not tell it as news.
UNDATED_AGE = timedelta(days=365)


class Day(NamedTuple):
    earliest: date
    is_exact: bool = True  # StoryGraph allows a month or a year alone.


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """Whether 01/02/2024 is in February. None unless the file's other dates settle it."""
    pairs = [(int(found[1]), int(found[2])) for found in map(YEAR_LAST.fullmatch, cells) if found]
    orders = {first > 12 for first, second in pairs if (first > 12) != (second > 12)}
    return orders.pop() if len(orders) == 1 else None


def read_day(cell: str, day_first: bool | None) -> Day:
    try:
        day = _read(cell[:60], day_first)
    except (ValueError, OverflowError):
        raise BadCell(_("“%(cell)s” is not a date.") % {"cell": cell[:40]}) from None
    if not EARLIEST_FINISH <= day.earliest <= timezone.localdate() + timedelta(days=1):
        raise BadCell(_("The date %(cell)s is not between 1900 and today.") % {"cell": cell[:40]})
    return day


def _read(cell: str, day_first: bool | None) -> Day:
    if found := YEAR_FIRST.fullmatch(cell):
        month, day = found[2] or found[4], found[3] or found[5]
        return Day(date(int(found[1]), int(month or 1), int(day or 1)), is_exact=bool(day))
    if re.fullmatch(r"\d{5}(\.\d+)?", cell):
        return Day(SPREADSHEET_EPOCH + timedelta(days=int(cell[:5])))
    if found := YEAR_LAST.fullmatch(cell):
        first, second = int(found[1]), int(found[2])
        if day_first is None and first != second and max(first, second) <= 12:
            raise BadCell(
                _("%(cell)s could be either of two days. Write dates as 2024/12/31.")
                % {"cell": cell}
            )
        return Day(parser.parse(cell, dayfirst=bool(day_first), ignoretz=True).date())
    # Whatever the cell leaves out differs between the two readings.
    one, other = (
        parser.parse(cell, default=default, ignoretz=True).date()
        for default in (datetime(1, 1, 1, tzinfo=UTC), datetime(5, 3, 2, tzinfo=UTC))
    )
    if one.year != other.year:
        raise ValueError(cell)
    return Day(one, is_exact=one == other)
