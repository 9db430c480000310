"""Imports a file of who follows whom, a batch at a time. Nobody is notified."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from typing import NamedTuple

from dateutil import parser  # type: ignore[import-untyped]
from django.db import connection
from django.db.models.constants import OnConflict
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.queries import is_username
from accounts.services import get_or_create_members
from core import db
from core.batches import batched
from core.db import after_commit, atomic_write
from core.errors import Invalid
from core.tables.cells import Number
from core.tables.reader import Row
from shop.imports.cells import is_blank, plain_text, read_number, read_sku
from social.graph.edges import build_nearest, forget_edges
from social.graph.models import Follow, FollowRequest
from social.graph.popularity import forget_popularity
from social.graph.strength import strength_of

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
MAX_WEIGHT = 1_000_000
EARLIEST = datetime(1970, 1, 2, tzinfo=UTC)
# Seconds or milliseconds since 1970.
UNIX_TIME = re.compile(r"(\d{9,10})(?:[.,]\d+|\d{3})?")
PLAIN_NUMBER = re.compile(r"\d+(\.\d+)?([eE][+-]?\d+)?", re.ASCII)
# 1.200 or 1,200: a fraction or thousands, as the file's other weights show.
AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# Its mark can only be a decimal one: 1,5 or 1.200,75 or 0,125.
FRACTION = re.compile(r"[\d.,'’ ]*([.,])(?:\d\d?|\d{4,})|(?:0?|\d{4,})([.,])\d{3}")
YEAR_LAST = re.compile(r"(\d\d?)[./-](\d\d?)[./-]\d\d(\d\d)?\b")

BATCH_SIZE = 5000
MAX_CACHED_NAMES = 500_000
INSERT = """{insert} social_follow
    (follower_id, followed_id, weight, since, active_at, strength, first_strength)
    VALUES (%s, %s, %s, %s, %s, %s, %s)"""

Pair = tuple[int, int]


class FollowRow(NamedTuple):
    line: int
    follower: str
    followed: str
    weight: float
    since: datetime


@dataclass
class Counts:
    added: int = 0
    requested: int = 0
    unchanged: int = 0
    skipped: int = 0


def import_follows(
    rows: Iterable[Row],
    *,
    day_first: bool | None = None,
    skip: Callable[[int, str], object],
    show_progress: Callable[[int], object] = bool,
) -> Counts:
    """A follow that exists is left as it is. Following a private member makes a request.

    `rows` may be read twice, so pass a `Table` or a list.
    """
    reader, counts = RowReader(rows, day_first=day_first), Counts()
    ids: dict[str, int] = {}
    touched: set[int] = set()
    try:
        for batch in batched(rows, BATCH_SIZE):
            parsed, problems = _parse_batch(batch, reader)
            if len(ids) > MAX_CACHED_NAMES:
                ids.clear()
            names = (name for one in parsed for name in (one.follower, one.followed))
            ids |= get_or_create_members(name for name in names if name.lower() not in ids)
            pairs = [
                ((ids[one.follower.lower()], ids[one.followed.lower()]), one) for one in parsed
            ]
            touched.update(pk for pair, _one in pairs for pk in pair)
            added, requested, refused = _save_batch(pairs)
            for line, reason in sorted(problems + refused):
                skip(line, reason)
            counts.added += added
            counts.requested += requested
            counts.unchanged += len(pairs) - added - requested - len(refused)
            counts.skipped += len(problems) + len(refused)
            show_progress(batch[-1].line)
    finally:
        # Once, since most members appear in many batches.
        after_commit(forget_edges, list(touched))
        after_commit(forget_popularity)
    after_commit(build_nearest, sorted(touched))
    return counts


class RowReader:
    """`day_first` says how to read 01/02/2024; without it such dates are refused."""

    def __init__(self, rows: Iterable[Row], *, day_first: bool | None = None) -> None:
        self._rows, self._day_first = rows, day_first
        # A row with no time takes the one before it, so as not to look newer than all the rest.
        self._now = self._last_time = timezone.now()
        self._username: Callable[[str], str] = lru_cache(maxsize=200_000)(_username)
        self._weight: Callable[[str], float] = lru_cache(4096, typed=True)(self._read_weight)

    def read(self, row: Row) -> FollowRow:
        if row.problem:
            raise Invalid(row.problem)
        follower = self._username(row.cells.get("follower", ""))
        followed = self._username(row.cells.get("followed", ""))
        if follower.lower() == followed.lower():
            raise Invalid(_("A member cannot follow themselves."))
        weight = self._weight(row.cells.get("weight", ""))
        if not is_blank(cell := row.cells.get("since", "")):
            self._last_time = self._time(cell)
        return FollowRow(row.line, follower, followed, weight, self._last_time)

    def _read_weight(self, cell: str) -> float:
        weight = 1.0 if is_blank(cell) else self._number(cell)
        if not 0 < weight <= MAX_WEIGHT:
            raise Invalid(
                _("The weight %(cell)r is not above 0 and at most %(limit)s.")
                % {"cell": cell[:40], "limit": f"{MAX_WEIGHT:,}"}
            )
        return weight

    def _number(self, cell: str) -> float:
        text = plain_text(cell)
        if isinstance(cell, Number):
            return float(text)
        if AMBIGUOUS_NUMBER.fullmatch(text) and "," in self._decimal_marks:
            if "." in self._decimal_marks:
                return float(read_number(text, groups_only=False))  # Which refuses it.
            return float(text.replace(".", "").replace(",", "."))
        if PLAIN_NUMBER.fullmatch(text):
            return float(text)
        return float(read_number(text, groups_only=False))

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """It reads the whole file once more, so it is used only for an ambiguous weight."""
        cells = (row.cells.get("weight", "") for row in self._rows)
        typed = (cell[:40] for cell in cells if not isinstance(cell, Number))
        return {found[1] or found[2] for found in map(FRACTION.fullmatch, typed) if found}

    def _time(self, cell: str) -> datetime:
        try:
            moment = self._parse_time(cell)
        except (ValueError, OverflowError) as error:
            problem = _("%(cell)r is not a date. Write it as 2024-02-01T18:30:00Z.")
            raise Invalid(problem % {"cell": cell[:40]}) from error
        if timezone.is_naive(moment):
            moment = timezone.make_aware(moment)
        # A day's grace, for a file from another time zone.
        if not EARLIEST <= moment <= self._now + timedelta(days=1):
            raise Invalid(_("%(cell)r is in the future, or before 1970.") % {"cell": cell[:40]})
        return min(moment, self._now)

    def _parse_time(self, cell: str) -> datetime:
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


def _parse_batch(
    rows: list[Row], reader: RowReader
) -> tuple[list[FollowRow], list[tuple[int, str]]]:
    parsed, problems = [], []
    for row in rows:
        try:
            parsed.append(reader.read(row))
        except Invalid as problem:
            problems.append((row.line, str(problem)))
    return parsed, problems


@atomic_write
def _save_batch(pairs: Sequence[tuple[Pair, FollowRow]]) -> tuple[int, int, list[tuple[int, str]]]:
    """Returns how many follows and requests are new, and the lines that were refused."""
    if not pairs:
        return 0, 0, []
    id_list = ",".join(map(str, sorted({pk for pair, _one in pairs for pk in pair})))
    # The locks of `follow_member`, so that no block slips in between the check and the insert.
    members = f"SELECT id, is_private FROM accounts_member WHERE id IN ({id_list}) ORDER BY id"
    is_private = dict(db.fetch(db.for_update(members)))
    blocks = db.fetch(
        f"SELECT blocker_id, blocked_id FROM social_block WHERE blocker_id IN ({id_list})"
    )
    blocked_pairs = {*blocks, *((blocked, blocker) for blocker, blocked in blocks)}
    follows: dict[Pair, FollowRow] = {}
    requests: dict[Pair, FollowRow] = {}
    refused = []
    for pair, one in pairs:
        if pair in blocked_pairs:
            refused.append((one.line, _("One of these members has blocked the other.")))
        elif not (pair[0] in is_private and pair[1] in is_private):
            refused.append((one.line, _("One of these members has just been deleted.")))
        else:
            (requests if is_private[pair[1]] else follows).setdefault(pair, one)
    pending = db.fetch(
        "SELECT follower_id, followed_id, id FROM social_followrequest "
        f"WHERE follower_id IN ({id_list})"
    )
    # Left from when the member was private.
    FollowRequest.objects.filter(pk__in=[row[2] for row in pending if row[:2] in follows]).delete()
    for row in pending:
        requests.pop(row[:2], None)
    return _insert_follows(follows), _insert_requests(requests), refused


def _insert_follows(follows: dict[Pair, FollowRow]) -> int:
    if not follows:
        return 0
    rows = []
    for pair, one in follows.items():
        at = connection.ops.adapt_datetimefield_value(one.since)
        strength = strength_of(one.weight, one.since)
        rows.append((*pair, one.weight, at, at, strength, strength))
    insert = connection.ops.insert_statement(on_conflict=OnConflict.IGNORE)
    with connection.cursor() as cursor:  # The ORM takes several times as long.
        cursor.executemany(INSERT.format(insert=insert), rows)
        return int(cursor.rowcount)


def _insert_requests(requests: dict[Pair, FollowRow]) -> int:
    if not requests:
        return 0
    followers, followed = zip(*requests, strict=True)
    existing = Follow.objects.filter(follower__in=set(followers), followed__in=set(followed))
    new = requests.keys() - set(existing.values_list("follower_id", "followed_id"))
    FollowRequest.objects.bulk_create(
        FollowRequest(follower_id=pair[0], followed_id=pair[1], since=one.since)
        for pair, one in requests.items()
        if pair in new
    )
    return len(new)
