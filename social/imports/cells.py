"""Parses the dates, ratings and reviews of an export, also after a spreadsheet has saved it."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from html import unescape
from typing import NamedTuple

from dateutil import parser  # type: ignore[import-untyped]
from django.utils import timezone
from django.utils.translation import gettext as _

from core.errors import Invalid
from shop.imports.cells import BadCell, plain_text
from social.shelves.services import EARLIEST_FINISH, RATINGS

YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.] ?(\d\d?)(?:[-/.] ?(\d\d?))?|(\d\d)(\d\d))?(?:\.?[ T].*)?")
YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?:,? .*)?")
SPREADSHEET_EPOCH = date(1899, 12, 30)

# Only tags that these sites write are taken for tags, so "<3" and "<sigh>" stay as typed.
_ATTRIBUTES = r"""(?:\s+[\w-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*\s*/?>"""
SPOILER = re.compile(r"<spoiler\b|\[spoiler\]|class=.spoiler|\(view spoiler\)", re.IGNORECASE)
BREAK = re.compile(r"<br\s*/?>\r?\n?|</(?:li|div)>", re.IGNORECASE)
PARAGRAPH = re.compile(rf"</?(?:p|blockquote|pre|h[1-6]|[ou]l){_ATTRIBUTES}", re.IGNORECASE)
INLINE = re.compile(
    rf"</?(?:[abisu]|em|strong|strike|del|span|div|li|img|su[bp]|spoiler){_ATTRIBUTES}"
    r"|<!--block-->|\[/?spoiler\]",
    re.IGNORECASE,
)
# Goodreads' own links: [b:Dune|234225|Dune|Frank Herbert|...].
REFERENCE = re.compile(r"\[(?:b|book|a|author):([^|\[\]]*)(?:\|[^\[\]]*)?\]")
ENTITY = re.compile(r"&#?\w{1,10};")


# Dates


class Day(NamedTuple):
    earliest: date
    is_exact: bool = True  # StoryGraph allows a month or a year alone.


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """Whether 01/02/2024 is in February. None unless the file's other dates show it."""
    pairs = [(int(found[1]), int(found[2])) for found in map(YEAR_LAST.fullmatch, cells) if found]
    orders = {first > 12 for first, second in pairs if (first > 12) != (second > 12)}
    return orders.pop() if len(orders) == 1 else None


def read_day(cell: str, day_first: bool | None) -> Day:
    try:
        day = _parse_day(cell[:60], day_first)
    except (ValueError, OverflowError):
        raise BadCell(_("“%(cell)s” is not a date.") % {"cell": cell[:40]}) from None
    if not EARLIEST_FINISH <= day.earliest <= timezone.localdate() + timedelta(days=1):
        raise BadCell(_("The date %(cell)s is not between 1900 and today.") % {"cell": cell[:40]})
    return day


def _parse_day(cell: str, day_first: bool | None) -> Day:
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


def last_finish(readings: str) -> str:
    """From "2019/03/01-2019/03/20, 2025/12/02-": the ends of the readings that have one."""
    return max(re.findall(r"(?<![\d/])\d{4}(?:/\d\d){0,2}(?=\s*(?:,|$))", readings), default="")


# Ratings and reviews


def read_rating(cell: str) -> Decimal | None:
    text = plain_text(cell).replace(",", ".")
    if re.fullmatch(r"0*\.?0*", text):  # Goodreads writes 0 for none.
        return None
    if re.fullmatch(r"\d*\.?\d+", text) and Decimal(text) in RATINGS:
        return Decimal(text)
    raise Invalid(_("“%(cell)s” is not a rating of up to 5 stars.") % {"cell": cell[:40]})


def html_to_text(markup: str) -> str:
    """An exported review is HTML, and a review here is plain text."""
    text = INLINE.sub("", PARAGRAPH.sub("\n\n", BREAK.sub("\n", markup)))
    text = ENTITY.sub(lambda found: unescape(found[0]), REFERENCE.sub(r"\1", text))
    return re.sub(r"\n{3,}", "\n\n", text.replace("\xa0", " ")).strip()


def marks_spoilers(markup: str) -> bool:
    return bool(SPOILER.search(markup))
