"""Tells a calendar, which has no end, from dated posts."""

import re
from collections.abc import Collection

from analytics.sessionizer.crawling.addresses import page_name

_MONTH = r"(?<!\d)(?:19|20)\d\d[/_-](?:0?[1-9]|1[0-2])(?!\d)"
_IS_DATED = re.compile(rf"{_MONTH}|[?&](?:year|month|week|day|date)=", re.I)
_DATE = re.compile(
    rf"{_MONTH}(?:[/_-]\d\d?(?!\d))?|[?&](?:year|month|week|day|date|[ymwd])=[^&]*", re.I
)


class Dates:
    """A calendar has the same address for date after date. A post has a name of its own."""

    def __init__(self, keep_query: Collection[str]) -> None:
        self._keep_query = keep_query
        self._first_dates: dict[str, str] = {}  # By what is left of a page without its date.

    def steps(self, source: str, target: str, so_far: int) -> int:
        """The calendar steps in a row, once the link from `source` to `target` is followed."""
        if not (_IS_DATED.search(target) and _IS_DATED.search(source)):
            return 0
        (date_left, _), (date, first_date) = self._note(source), self._note(target)
        return so_far + (date not in (date_left, first_date))

    def _note(self, address: str) -> tuple[str, str]:
        date = "".join(_DATE.findall(address))
        undated = _DATE.sub("", page_name(address, self._keep_query))
        return date, self._first_dates.setdefault(undated, date)
