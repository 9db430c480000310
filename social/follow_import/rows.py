"""Reads a file of who follows whom."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from typing import NamedTuple

from dateutil import parser  # type: ignore[import-untyped]
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.queries import is_username
from core.errors import Invalid
from core.tables.cells import Number
from core.tables.reader import Row
from shop.imports.cells import is_blank, plain_text, read_number, read_sku

COLUMNS = {
    "follower": [
        *("follower", "followerusername", "followername", "followerid", "source", "sourceid"),
        *("src", "from", "fromuser", "fromnodeid", "member", "username", "user", "userid"),
    ],
    "followed": [
        *("followed", "followedusername", "followedname", "followedid", "followee", "followeeid"),
        *("following", "followingid", "follows", "target", "targetid", "dst", "to", "touser"),
        *("tonodeid", "friend", "friendid"),
    ],
    "weight": ["weight", "strength", "rating", "score", "count"],
    "since": [
        *("since", "followedat", "followedon", "createdat", "created", "timestamp", "datetime"),
        *("date", "time"),
    ],
}
HEAVIEST = 1_000_000
EARLIEST = datetime(1970, 1, 2, tzinfo=UTC)
# Seconds or milliseconds since 1970.
UNIX_TIME = re.compile(r"(\d{9,10})(?:[.,]\d+|\d{3})?")
AS_PROGRAMS_WRITE = re.compile(r"\d+(\.\d+)?([eE][+-]?\d+)?", re.ASCII)
# 1.200 or 1,200: a fraction or thousands, as the file's other weights show.
EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# Its mark can only be a decimal one: 1,5 or 1.200,75 or 0,125.
FRACTION = re.compile(r"[\d.,'’ ]*([.,])(?:\d\d?|\d{4,})|(?:0?|\d{4,})([.,])\d{3}")
YEAR_LAST = re.compile(r"(\d\d?)[./-](\d\d?)[./-]\d\d(\d\d)?\b")


class Wanted(NamedTuple):
    line: int
    follower: str
    followed: str
    weight: float
    since: datetime


class RowReader:
    """`day_first` says how to read 01/02/2024; without it such dates are refused."""

    def __init__(self, rows: Iterable[Row], *, day_first: bool | None = None) -> None:
        self._rows, self._day_first = rows, day_first
        # A row with no time takes the one before it, so as not to look newer than all the rest.
        self._now = self._last_time = timezone.now()
        self._username: Callable[[str], str] = lru_cache(maxsize=200_000)(_username)
        self._weight: Callable[[str], float] = lru_cache(4096, typed=True)(self._read_weight)

    def read(self, row: Row) -> Wanted:
        if row.problem:
            raise Invalid(row.problem)
        follower = self._username(row.cells.get("follower", ""))
        followed = self._username(row.cells.get("followed", ""))
        if follower.lower() == followed.lower():
            raise Invalid(_("A member cannot follow themselves."))
        weight = self._weight(row.cells.get("weight", ""))
        if not is_blank(cell := row.cells.get("since", "")):
            self._last_time = self._time(cell)
        return Wanted(row.line, follower, followed, weight, self._last_time)

    def _read_weight(self, cell: str) -> float:
        weight = 1.0 if is_blank(cell) else self._number(cell)
        if not 0 < weight <= HEAVIEST:
            raise Invalid(
                _("The weight %(cell)r is not above 0 and at most %(limit)s.")
                % {"cell": cell[:40], "limit": f"{HEAVIEST:,}"}
            )
        return weight

    def _number(self, cell: str) -> float:
        text = plain_text(cell)
        if isinstance(cell, Number):
            return float(text)
        if EITHER.fullmatch(text) and "," in self._decimal_marks:
            if "." in self._decimal_marks:
                return float(read_number(text, groups_only=False))  # Which refuses it.
            return float(text.replace(".", "").replace(",", "."))
        if AS_PROGRAMS_WRITE.fullmatch(text):
            return float(text)
        return float(read_number(text, groups_only=False))

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """It reads the whole file once more, so only a weight in doubt asks."""
        cells = (row.cells.get("weight", "") for row in self._rows)
        typed = (cell[:40] for cell in cells if not isinstance(cell, Number))
        return {found[1] or found[2] for found in map(FRACTION.fullmatch, typed) if found}

    def _time(self, cell: str) -> datetime:
        try:
            moment = self._parsed(cell)
        except (ValueError, OverflowError) as error:
            problem = _("%(cell)r is not a date. Write it as 2024-02-01T18:30:00Z.")
            raise Invalid(problem % {"cell": cell[:40]}) from error
        if timezone.is_naive(moment):
            moment = timezone.make_aware(moment)
        # A day's grace, for a file from another time zone.
        if not EARLIEST <= moment <= self._now + timedelta(days=1):
            raise Invalid(_("%(cell)r is in the future, or before 1970.") % {"cell": cell[:40]})
        return min(moment, self._now)

    def _parsed(self, cell: str) -> datetime:
        if unix := UNIX_TIME.fullmatch(cell):
            return datetime.fromtimestamp(int(unix[1]), UTC)
        try:
            return datetime.fromisoformat(cell)
        except ValueError:
            text = plain_text(cell)
        year_last = YEAR_LAST.search(text) if not text[:4].isdigit() else None
        if year_last and self._day_first is None:
            raise Invalid(
                _("For dates such as %(cell)r, add --day-first or --month-first.")
                % {"cell": cell[:40]}
            )
        # The parser fills in what is missing, so two defaults show whether anything was.
        one, other = (
            parser.parse(text, default=default, dayfirst=bool(year_last and self._day_first))
            for default in map(datetime.fromisoformat, ("2000-01-01", "2004-03-02"))
        )
        if one != other:
            raise ValueError(text)
        moment: datetime = one
        return moment


def _username(cell: str) -> str:
    if not (name := read_sku(cell).removeprefix("@")):
        raise Invalid(_("It needs both a follower and a followed member."))
    if not is_username(name):
        raise Invalid(_("%(name)r cannot be a username.") % {"name": name[:60]})
    return name
